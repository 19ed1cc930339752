// What every control shares: asking first, showing the hub's answer, and copying from it.
const [toast, answer, handout, confirm, question] = ["toast", "answer", "handout", "confirm", "question"].map((id) =>
  document.getElementById(id),
);
let fading;

const UNREACHABLE = "The hub did not answer, so this may or may not have been done. It is safe to try again.";

function refuse(target, textContent) {
  target.replaceChildren(Object.assign(document.createElement("p"), { className: "refusal", role: "alert", textContent }));
}

const slotOf = (form, name) => form?.isConnected && form.querySelector(`.problem[data-for="${CSS.escape(name)}"]`);
// A refusal goes to the form's own place for it, and never to the dialog that is for results.
const placeFor = ({ request, target }) => slotOf(request.form, "") || (target === answer ? toast : target);

function clearProblems(within) {
  for (const slot of within.querySelectorAll(".problem")) slot.replaceChildren();
  for (const field of within.querySelectorAll("[aria-invalid]")) {
    for (const name of ["aria-invalid", "aria-describedby"]) field.removeAttribute(name);
  }
}

function placeRefusal(ctx) {
  const { form } = ctx.request;
  const { field, version } = new DOMParser().parseFromString(ctx.text, "text/html").querySelector(".refusal")?.dataset ?? {};
  const slot = field && slotOf(form, field);
  // After a conflict, the next live update may take the form away.
  ctx.target = slot || (ctx.response.status === 409 && slotOf(form, "") ? toast : placeFor(ctx));
  if (!slot) return;
  const input = form.querySelector(`[name="${CSS.escape(field)}"]`);
  input.closest("details")?.setAttribute("open", "");
  // The id is on what the slot holds, since htmx would replace a slot that had one.
  const id = `${form.id}-${field}-problem`;
  ctx.text = ctx.text.replace("<p ", `<p id="${id}" `);
  input.setAttribute("aria-invalid", "true");
  input.setAttribute("aria-describedby", id);
  input.focus();
  form.dispatchEvent(new CustomEvent("form:refused", { bubbles: true, detail: { field, version } }));
}

document.addEventListener("htmx:before:request", ({ detail: { ctx } }) => {
  toast.replaceChildren();
  if (ctx.request.form) clearProblems(ctx.request.form);
});
document.addEventListener("htmx:after:request", ({ detail: { ctx } }) => ctx.response.status >= 400 && placeRefusal(ctx));
document.addEventListener("htmx:finally:request", ({ detail: { ctx } }) => {
  if (ctx.request.form?.isConnected) ctx.request.form.querySelector(".refusal")?.scrollIntoView({ block: "nearest" });
});
// With no box ticked the hub would make its own choice. Enter in a field also clicks the form's button.
document.addEventListener("click", ({ target }) => {
  for (const group of target.form?.querySelectorAll("[data-needs-one]") ?? []) {
    const boxes = [...group.querySelectorAll("input")];
    const isEmpty = !boxes.some((box) => box.checked);
    boxes.forEach((box, place) => box.setCustomValidity(isEmpty && !place ? "Choose at least one." : ""));
  }
});
document.addEventListener("reset", ({ target }) => clearProblems(target));
document.addEventListener("htmx:error", ({ detail: { ctx } }) => ctx?.request && refuse(placeFor(ctx), UNREACHABLE));
document.addEventListener("htmx:before:response", (event) => {
  // These come from a proxy, whose error page has no place in ours.
  const { ctx } = event.detail;
  if (ctx.response.status < 502 || ctx.response.headers.has("Content-Security-Policy")) return;
  event.preventDefault();
  refuse(placeFor(ctx), UNREACHABLE);
});
document.addEventListener("room:unreachable", () => refuse(toast, "The hub did not answer. Try again in a moment."));
document.addEventListener("room:click-refused", () => refuse(toast, "That had just changed or moved, so nothing was done. Read it, and press again."));

document.addEventListener("htmx:confirm", (event) => {
  event.preventDefault();
  const { ctx, issueRequest, dropRequest } = event.detail;
  question.textContent = ctx.confirm;
  const yes = confirm.querySelector("[value=yes]");
  yes.textContent = (ctx.request.submitter ?? ctx.sourceElement).textContent;
  confirm.returnValue = "";
  confirm.onclose = () => (confirm.returnValue ? issueRequest() : dropRequest());
  confirm.showModal();
  yes.dispatchEvent(new Event("room:asking", { bubbles: true }));
});

new MutationObserver(() => {
  clearTimeout(fading);
  fading = setTimeout(() => toast.replaceChildren(), toast.querySelector(".refusal") ? 12_000 : 3000);
}).observe(toast, { childList: true });
toast.addEventListener("click", () => toast.replaceChildren());

new MutationObserver(() => answer.hasChildNodes() && handout.showModal()).observe(answer, { childList: true });
handout.addEventListener("close", () => handout.open || answer.replaceChildren());
answer.addEventListener("click", ({ target }) => {
  if (!target.matches("[data-copy]")) return;
  // Unlike the clipboard API, this also works on a hub that is reached over plain HTTP.
  getSelection().selectAllChildren(target.previousElementSibling);
  if (document.execCommand("copy")) target.textContent = "Copied";
});
