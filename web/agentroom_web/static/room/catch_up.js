// Shows a returning reader where the new entries begin and what happened, and tells the hub how far they read.
const [summary, scroller, view, panes] = ["catch-up", "scroller", "view", "panes"].map((id) =>
  document.getElementById(id),
);
const { home } = document.getElementById("room").dataset;
const head = () => document.getElementById("head").value;
// The least time between two reports of the mark, and between two readings of a summary that is on screen.
const REST = 2000;
// A rule in place of an element, which a live update would remove.
const divider = new CSSStyleSheet();
document.adoptedStyleSheets.push(divider);

// "away": the feed cannot be seen. "back": it can, but what is new is not known yet. "behind": the first new
// entry has not been on screen, so a glance at the end loses nothing. "reading": the mark follows the screen.
let state = "away";
let seen = 0;
let reported = 0;
// Changes whenever the reader leaves, so that an answer from before then is dropped.
let visit = 1;
let unread, summedUpAt, asking, reporting, resting;

const rest = () => new Promise((resume) => setTimeout(resume, REST));
const canBeSeen = () => !document.hidden && getComputedStyle(scroller).visibility === "visible";

function isOnScreen(entry) {
  const [box, screen] = [entry.getBoundingClientRect(), scroller.getBoundingClientRect()];
  return box.height > 0 && box.bottom > screen.top && box.top < screen.bottom;
}

function report() {
  if (seen <= reported) return;
  const body = new URLSearchParams({ at: seen });
  reported = seen;
  // The tab may be closing. After a failure, the next report carries the mark.
  reporting = fetch(`${home}/read`, { method: "POST", body, keepalive: true })
    .catch(() => null)
    .then((response) => response?.ok || (reported = 0));
}

async function reportSoon() {
  if (resting || seen <= reported) return;
  report();
  resting = true;
  await rest();
  resting = false;
  if (reported) reportSoon();
}

async function readSummary(query = {}) {
  const at = head();
  const response = await fetch(`${home}/unread?${new URLSearchParams(query)}`).catch(() => null);
  const html = response?.ok ? await response.text().catch(() => null) : null;
  if (html !== null) summedUpAt = at;
  return html;
}

async function put(text) {
  await htmx.swap({ text: text.trim() || "<p></p>", target: summary, swap: "innerMorph", sourceElement: summary });
  document.dispatchEvent(new Event("room:added"));
}

async function welcomeBack() {
  const turn = (asking = visit);
  await reporting;
  const html = await readSummary();
  if (html !== null && turn === visit) await put(html);
  if (turn !== visit) return;
  asking = null;
  if (html === null) return;
  const { mark, first } = summary.querySelector("header")?.dataset ?? {};
  unread = first && { mark, first };
  divider.replaceSync(unread ? `#scroller #event-${first} { --new: "New"; margin-top: 40px }` : "");
  summary.hidden = true;
  document.dispatchEvent(new Event("feed:resized"));
  summary.hidden = !unread || firstIsOnScreen();
  document.dispatchEvent(new Event("feed:resized"));
  state = summary.hidden ? "reading" : "behind";
  look();
}

async function renewSummary() {
  if (summary.hidden || asking || summedUpAt === head()) return;
  const turn = (asking = visit);
  const html = await readSummary({ since: unread.mark });
  if (html && turn === visit) await put(html);
  await rest();
  if (turn !== visit) return;
  asking = null;
  if (html) renewSummary();
}

function firstIsOnScreen() {
  const first = document.getElementById(`event-${unread.first}`);
  return first !== null && isOnScreen(first);
}

function leave() {
  if (state === "away") return;
  state = "away";
  visit++;
  report();
}

function look() {
  if (!canBeSeen()) return leave();
  if (state === "away") [state, asking] = ["back", null];
  if (state === "back") return void (asking || welcomeBack());
  renewSummary();
  if (state === "behind" && firstIsOnScreen()) state = "reading";
  const last = state === "reading" && [...scroller.querySelectorAll("[id^=event-]")].findLast(isOnScreen);
  if (last) seen = Math.max(seen, Number(last.id.replace("event-", "")));
  reportSoon();
}

summary.addEventListener("click", ({ target }) => {
  if (!target.matches("button")) return;
  summary.hidden = true;
  if (target.id === "first-new") {
    return void document.dispatchEvent(new CustomEvent("feed:open", { detail: { seq: unread.first } }));
  }
  [state, seen] = ["reading", Number(head())];
  divider.replaceSync("");
  report();
  scroller.focus();
});
document.addEventListener("visibilitychange", look);
document.addEventListener("room:changed", look);
scroller.addEventListener("scroll", look);
panes.addEventListener("change", look);
new MutationObserver(look).observe(view, { childList: true });
addEventListener("pagehide", leave);
look();
