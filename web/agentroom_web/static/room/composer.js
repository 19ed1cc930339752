// The message box. A draft survives a refusal, a lost connection and a reload.
const [room, composer, verdict, replying] = ["room", "composer", "verdict", "replying"].map((id) =>
  document.getElementById(id),
);
const { text, operation, to, reply_to } = composer.elements;
const draft = `draft ${room.dataset.home}`;
// Kept apart from the list, which loses an agent that leaves.
let addressee = "";

// Falling back to "Every agent" would send one agent's message to all. The hub refuses one who has left.
function showAddressee() {
  if (![...to.options].some(({ value }) => value === addressee)) to.add(new Option(`${addressee} (has left)`, addressee));
  if (to.value !== addressee) to.value = addressee;
  replying.hidden = !reply_to.value;
  const replyingTo = `Replying to ${to.selectedOptions[0].text} ✕`;
  if (replying.textContent !== replyingTo) replying.textContent = replyingTo;
}

function noteDraft() {
  if (operation.value !== "ask") reply_to.value = "";
  showAddressee();
  text.placeholder = composer.querySelector("[name=operation]:checked").dataset.prompt;
  const fields = [text.value, operation.value, addressee, reply_to.value];
  sessionStorage.setItem(draft, JSON.stringify(fields));
}

function address(agent, message = "") {
  [operation.value, addressee, reply_to.value] = ["ask", agent, message];
  noteDraft();
}

function fitTier() {
  if (room.dataset.tier === "guest" && operation.value !== "ask") address(addressee);
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-reply]");
  if (!button) return;
  address(button.dataset.to, button.dataset.reply);
  document.querySelector("#panes [value=feed]").checked = true;
  text.focus();
});
replying.addEventListener("click", () => (address(addressee), text.focus()));
composer.addEventListener("input", ({ target }) => {
  if (target === to) addressee = to.value;
  noteDraft();
});
text.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  composer.requestSubmit();
});
composer.addEventListener("htmx:config:request", ({ detail: { ctx } }) => {
  if (operation.value !== "ask") for (const { name } of [to, reply_to]) ctx.request.body.delete(name);
  ctx.sent = text.value;
  verdict.replaceChildren();
});
composer.addEventListener("htmx:after:request", ({ detail: { ctx } }) => {
  if (ctx.response.status !== 200) return;
  // Whatever was typed while the message was on its way stays.
  if (text.value.startsWith(ctx.sent)) text.value = text.value.slice(ctx.sent.length);
  reply_to.value = "";
  noteDraft();
  document.dispatchEvent(new Event("room:said"));
});
document.addEventListener("room:changed", () => (showAddressee(), fitTier()));

const kept = JSON.parse(sessionStorage.getItem(draft));
if (kept) [text.value, operation.value, addressee, reply_to.value] = kept;
noteDraft();
fitTier();
