// Opens the room's own addresses in place of the feed, and keeps the open one current.
const [view, scroller, toast] = ["view", "scroller", "toast"].map((id) => document.getElementById(id));
const { home } = document.getElementById("room").dataset;
const head = () => document.getElementById("head").value;
const here = () => location.pathname + location.search;
// Not `autofocus`, which htmx would focus again at each live update.
const firstField = () => view.querySelector("[data-first-focus]");
const REST = 500;
let readAt = head();
let latest = 0;
let opening = 0;
let showing = here();
let opener, refreshing;

async function read(address) {
  const [turn, at] = [++latest, head()];
  const response = await fetch(address, { headers: { "HX-Request": "true" } }).catch(() => null);
  const text = response && response.status < 500 && (await response.text().catch(() => null));
  if (turn !== latest) return { overtaken: true };
  if (text) readAt = at;
  return { text, ok: response?.ok };
}

async function put(text, target, swap) {
  await htmx.swap({ text, target, swap, sourceElement: target });
  document.dispatchEvent(new Event("room:added"));
}

async function open(address, { remember = true } = {}) {
  const closing = new URL(address, location).pathname === home;
  if (!closing) {
    const { text, ok, overtaken } = await read(address);
    if (overtaken) return;
    // Back and Forward have already changed the address, so the old view cannot stay under it.
    if (remember && !text) return document.dispatchEvent(new Event("room:unreachable"));
    if (remember && !ok) return put(text, toast, "innerHTML");
    if (!view.hasChildNodes()) opener = document.activeElement;
    await put(text || document.getElementById("unread-view").innerHTML, view, "innerHTML");
    if (!ok) readAt = null;
  }
  if (remember && new URL(address, location).href !== location.href) history.pushState(null, "", address);
  showing = here();
  document.querySelector("#panes [value=feed]").checked = true;
  if (closing) {
    latest++;
    view.replaceChildren();
    (opener?.checkVisibility() && opener !== document.body ? opener : scroller).focus({ preventScroll: true });
  } else (firstField() ?? view.querySelector("h2"))?.focus();
}

async function go(address, options) {
  opening++;
  await open(address, options).finally(() => opening--);
  markCurrent();
  // The room may have stirred while the view was on its way.
  refresh(true);
}

async function refresh(stirred = false) {
  const stale = readAt !== head() || (stirred && view.querySelector("[data-polls]"));
  if (!view.hasChildNodes() || opening || !stale) return;
  if (refreshing) return void (refreshing.again = true);
  refreshing = {};
  const { text, ok } = await read(view.querySelector("[data-refresh-from]")?.dataset.refreshFrom ?? showing);
  if (text) {
    document.dispatchEvent(new Event("view:changing"));
    await put(text, view, ok ? "innerMorph" : "innerHTML");
    document.dispatchEvent(new Event("view:changed"));
  }
  await new Promise((resume) => setTimeout(resume, REST));
  const { again } = refreshing;
  refreshing = null;
  if (again) refresh(true);
}

function markCurrent() {
  for (const link of document.querySelectorAll(".side a")) {
    link.ariaCurrent = link.pathname === location.pathname ? "page" : null;
  }
}

document.addEventListener("click", (event) => {
  const link = event.target.closest(`a[href="${home}"], a[href^="${home}/"]`);
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(link.href);
});
document.addEventListener("keydown", ({ key, target }) => {
  const busy = target.closest("dialog, .fields");
  if (key === "Escape" && view.hasChildNodes() && !busy) go(home);
});
document.addEventListener("htmx:config:request", ({ detail: { ctx } }) => (ctx.sentFrom = showing));
document.addEventListener("htmx:after:request", ({ detail: { ctx } }) => {
  const { then } = ctx.sourceElement.dataset;
  // The person may have gone elsewhere while the answer was on its way.
  if (then !== undefined && ctx.response.status === 200 && ctx.sentFrom === showing) {
    const { name = "", id } = new DOMParser().parseFromString(ctx.text, "text/html").querySelector(".done")?.dataset ?? {};
    // It is done, so its view goes even if the next cannot be read, and nobody is told to try again.
    history.pushState(null, "", home + then.replace("{name}", encodeURIComponent(name)).replace("{id}", id));
    return void go(location.href, { remember: false });
  }
  // The socket may be down, and a stale control should show what is true now.
  readAt = null;
  refresh();
});
// A filter asks again in place, so that its box keeps the focus.
view.addEventListener("input", ({ target: { form } }) => {
  if (form?.role !== "search") return;
  history.replaceState(null, "", `?${new URLSearchParams(new FormData(form))}`);
  showing = here();
  latest++;
  readAt = null;
  refresh();
});
view.addEventListener("submit", (event) => event.target.role === "search" && event.preventDefault());
document.addEventListener("room:said", () => {
  opener = document.activeElement;
  if (view.hasChildNodes()) go(home);
});
document.addEventListener("room:changed", () => (markCurrent(), refresh(true)));
addEventListener("popstate", () => here() === showing || go(location.href, { remember: false }));
markCurrent();
firstField()?.focus();
