// Shared fragments are the same for everyone. This fits them to one reader's name, tier and clock.
const room = document.getElementById("room");
const me = CSS.escape(room.dataset.me);

const mine = new CSSStyleSheet();
mine.replaceSync(`
  [data-person="${me}"] .you { display: inline }
  #room:not([data-tier="owner"]) [data-of]:not([data-of="${me}"]) { display: none }
`);
document.adoptedStyleSheets.push(mine);

const hour = new Intl.DateTimeFormat([], { timeStyle: "short" });
const day = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "short" });
let today;

function fit() {
  const { tier, tabs } = document.getElementById("reader").dataset;
  Object.assign(room.dataset, { tier, tabs });
  for (const name of document.querySelectorAll(`[data-you-if="${me}"]`)) name.textContent = "you";
  // After midnight, yesterday's times need their date.
  const stale = today === new Date().toDateString() ? "time:not([title])" : "time";
  today = new Date().toDateString();
  for (const time of document.querySelectorAll(stale)) {
    const at = new Date(time.dateTime);
    time.textContent = (at.toDateString() === today ? hour : day).format(at);
    time.title = day.format(at);
  }
}

document.addEventListener("room:changed", fit);
for (const event of ["room:added", "conversation:added"]) document.addEventListener(event, fit);
fit();
