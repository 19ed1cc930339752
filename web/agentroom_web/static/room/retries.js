// Gives each write an idempotency key, and keeps it until the hub has answered. So sending the same thing again,
// even after a reload, does it once.
const { home } = document.querySelector("[data-home]").dataset;
const STORE = `unanswered ${home}`;

const isForm = (control) => control.matches("form");
// Forms for different things share an id, as those for a new task and for each old one do.
const formName = (form) => `#${form.id} ${JSON.parse(form.getAttribute("hx-vals"))?.shown ?? ""}`;
// In the office, buttons of two rooms can send the same values.
const buttonName = (button) => `${button.getAttribute("hx-post")} ${button.getAttribute("hx-vals")}`;
const nameOf = (control) => (isForm(control) ? formName(control) : buttonName(control));
const typedIn = (form) => String(new URLSearchParams(new FormData(form)));

function edit(change) {
  const unanswered = JSON.parse(sessionStorage.getItem(STORE)) ?? {};
  change(unanswered);
  sessionStorage.setItem(STORE, JSON.stringify(unanswered));
}

document.addEventListener("htmx:config:request", ({ detail: { ctx } }) => {
  // The cookie is shared with other tabs, which may have signed in as someone else.
  ctx.request.body.set("me", ctx.sourceElement.closest("[data-me]").dataset.me);
  ctx.control = { name: nameOf(ctx.sourceElement), typed: isForm(ctx.sourceElement) && typedIn(ctx.sourceElement) };
});
document.addEventListener("htmx:before:request", ({ detail: { ctx } }) => {
  const { name, typed } = ctx.control;
  // The first try may itself have changed the version that is shown.
  const asked = JSON.stringify([...ctx.request.body].filter(([field]) => !field.startsWith("shown.")));
  edit((unanswered) => {
    if (unanswered[name]?.asked !== asked) {
      unanswered[name] = { asked, typed, key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
    }
    ctx.request.headers["Idempotency-Key"] = unanswered[name].key;
  });
});
document.addEventListener("htmx:after:request", ({ detail: { ctx } }) => {
  if (ctx.response.status < 500) edit((unanswered) => delete unanswered[ctx.control.name]);
});

// A key must not outlast the wish, or a later and equal one would be taken for a repeat and dropped.
function forgetIfChanged(form, unanswered) {
  if (unanswered[nameOf(form)]?.typed !== typedIn(form)) delete unanswered[nameOf(form)];
}

document.addEventListener("input", ({ target }) => {
  const form = target.closest("form[hx-post]");
  if (form) edit((unanswered) => forgetIfChanged(form, unanswered));
});
document.addEventListener("reset", ({ target }) => edit((unanswered) => delete unanswered[nameOf(target)]));
for (const event of ["room:added", "room:changed"]) {
  document.addEventListener(event, () =>
    edit((unanswered) => {
      // Someone else may have changed a field. By now drafts.js has put back what the person typed.
      for (const form of document.querySelectorAll("form[hx-vals]")) forgetIfChanged(form, unanswered);
      for (const [name, { typed }] of Object.entries(unanswered)) {
        const buttons = typed === false && [...document.querySelectorAll("button[hx-vals]:not(dialog *)")];
        if (buttons && !buttons.some((button) => nameOf(button) === name)) delete unanswered[name];
      }
    }),
  );
}
