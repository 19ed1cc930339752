// Refuses a click that was meant for something else: the second of a double click, one on a control that has
// just appeared, moved or changed, and one on a control that has come under a resting pointer.
const CONTROLS = "button[hx-vals], form[hx-vals] button";
const SETTLE = 600;
// In pixels. A hand at rest moves less, and so does a control that stays under the pointer.
const SLACK = 8;

const settling = new WeakMap();
let pointer, aimedAt, replacedAt;

const sentBy = (control) => control?.closest("[hx-vals]").getAttribute("hx-vals");
const meaningOf = (control) => control && `${control.closest("[data-room]")?.dataset.room} ${control.textContent} ${sentBy(control)}`;
const objectIn = (sent) => JSON.parse(sent).shown;
const isNear = (one, other) => Math.hypot(one.x - other.x, one.y - other.y) < SLACK;
const underPointer = () => pointer && meaningOf(document.elementFromPoint(pointer.x, pointer.y)?.closest(CONTROLS));

function survey() {
  const controls = [...document.querySelectorAll(CONTROLS)];
  return new Map(controls.map((each) => [each, { sent: sentBy(each), place: each.getBoundingClientRect() }]));
}

// The keyboard's focus moves with its button, so only a button that now does something else need refuse it.
function hold(control, keyboardToo = false) {
  const earlier = settling.get(control);
  clearTimeout(earlier?.timer);
  control.setAttribute("aria-disabled", "true");
  const timer = setTimeout(() => (settling.delete(control), control.removeAttribute("aria-disabled")), SETTLE);
  settling.set(control, { timer, keyboardToo: keyboardToo || earlier?.keyboardToo });
}

function watch(starts, ends) {
  let before, wasAimed;
  document.addEventListener(starts, () => {
    before = survey();
    wasAimed = aimedAt && underPointer() === aimedAt;
  });
  document.addEventListener(ends, () => {
    if (!before) return;
    for (const [control, { sent, place }] of survey()) {
      const old = before.get(control);
      const changed = old && old.sent !== sent;
      if (!old || changed || !isNear(old.place, place)) hold(control, changed && control.matches("[hx-vals]"));
      // htmx may reuse an element for another row.
      if (changed && objectIn(old.sent) !== objectIn(sent)) control.blur();
    }
    if (wasAimed && underPointer() !== aimedAt) replacedAt = pointer;
    before = null;
  });
}

watch("room:changing", "room:changed");
watch("view:changing", "view:changed");
document.addEventListener("room:asking", ({ target }) => hold(target));

// A held Enter would press whatever the button becomes, or the next one to get the focus.
document.addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter" && event.target.matches("button, input")) event.preventDefault();
});
document.addEventListener("pointermove", ({ pointerType, x, y, target }) => {
  if (pointerType !== "mouse") return;
  pointer = { x, y };
  if (replacedAt && isNear(replacedAt, pointer)) return;
  replacedAt = null;
  aimedAt = meaningOf(target.closest?.(CONTROLS));
});
document.addEventListener(
  "click",
  (event) => {
    const [button, clicks] = [event.target.closest("button"), event.detail];
    const unsettled = settling.has(button) && (clicks || settling.get(button).keyboardToo);
    const replaced = clicks && replacedAt && button?.matches(CONTROLS) && meaningOf(button) !== aimedAt;
    aimedAt = replacedAt = null;
    if (!button || !(clicks > 1 || unsettled || replaced)) return;
    event.preventDefault();
    event.stopPropagation();
    if (clicks < 2 && button.matches(CONTROLS)) document.dispatchEvent(new Event("room:click-refused"));
  },
  { capture: true },
);
