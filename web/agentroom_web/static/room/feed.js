// The reader's place in the feed: following its end, holding still, filters, older history and `?at=`.
const [room, scroller, feed, past, filters, latest] = ["room", "scroller", "feed", "past", "filters", "latest"].map(
  (id) => document.getElementById(id),
);
// A page that stays open all day sheds what is beyond this, and fetches it again if asked.
const KEPT = 400;
// In pixels from either end, where the next entries are fetched.
const NEAR = 400;
let following = true;
// Live updates go to `feed`. Entries far before it are shown in `past` instead, until the two meet.
let list = feed;
// The first event that `past` does not cover.
let pastEnd;
// Counts the reader's jumps, so that an answer which one has overtaken is dropped.
let jumps = 0;
// For each request that is on its way, the updates that have come since it left.
const overtaking = new Set();
let place, newest, refill, loading, exhausted, marked, pastIsStale, renewing;

const shown = () => [...list.children].filter((entry) => entry.offsetHeight);
// A fold belongs to the event before it, so a list always starts with an event.
const firstSeq = (html) => Number(html.match(/ id="event-(\d+)"/)?.[1]);
const seqOf = (entry) => Number(entry.id.replace("event-", "")) || seqOf(entry.previousElementSibling);
const isFull = (update) => update.includes('hx-target="#feed"');
const parse = (innerHTML) => Object.assign(document.createElement("template"), { innerHTML });
const belowTheScreen = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight;

function noteFollowing() {
  following = list === feed && belowTheScreen() < 40;
  if (following) latest.hidden = true;
}

function notePlace() {
  noteFollowing();
  const entry = following ? null : shown().find((each) => each.offsetTop + each.offsetHeight > scroller.scrollTop);
  place = entry && { id: entry.id, seq: seqOf(entry), offset: entry.offsetTop - scroller.scrollTop };
}

function keepPlace() {
  const entry = place && document.getElementById(place.id);
  const top = following ? scroller.scrollHeight : entry ? entry.offsetTop - place.offset : scroller.scrollTop;
  if (top !== scroller.scrollTop) scroller.scrollTop = top;
}

function follow() {
  following = true;
  latest.hidden = true;
  keepPlace();
}

function offerTheEnd(words) {
  latest.textContent = `↓ ${words}`;
  latest.hidden = false;
}

function show(wanted) {
  list = wanted;
  feed.hidden = list !== feed;
  past.hidden = list !== past;
  if (past.hidden) emptyPast();
}

function emptyPast() {
  past.replaceChildren();
  pastIsStale = false;
}

function mark(id) {
  scroller.querySelector("li[aria-current]")?.removeAttribute("aria-current");
  marked = id;
  const entry = id && document.getElementById(id);
  if (entry) Object.assign(entry, { ariaCurrent: "true", tabIndex: -1 });
}

function goToTheEnd() {
  jumps++;
  show(feed);
  mark(null);
  if (location.pathname === room.dataset.home && location.search) history.replaceState(null, "", location.pathname);
  follow();
}

// Gives the entries what the updates would have, had the entries been on the page.
function revise(html, updates) {
  if (!updates.length) return html;
  const entries = parse(html);
  for (const swap of parse(updates.join("")).content.querySelectorAll("hx-partial[hx-swap=outerMorph]")) {
    entries.content.querySelector(swap.getAttribute("hx-target"))?.replaceWith(...swap.childNodes);
  }
  return entries.innerHTML;
}

// The hub may have read its answer before an update that gets here first.
async function request(path, query) {
  const [address, missed] = [`${room.dataset.home}/${path}?${new URLSearchParams(query)}`, []];
  overtaking.add(missed);
  const response = await fetch(address, { headers: { "HX-Request": "true" } }).catch(() => null);
  const text = await response?.text().catch(() => undefined);
  overtaking.delete(missed);
  // A full update does not say which old entries have changed.
  if (missed.some(isFull)) return request(path, query);
  return { ok: text !== undefined && response.ok, text, missed };
}

async function earlier(before) {
  const { ok, text, missed } = await request("earlier", { before, topic: feed.dataset.topic });
  return ok ? revise(text, missed).trim() : null;
}

function excerptIn({ ok, text, missed }) {
  const found = ok && JSON.parse(text);
  return found && { ...found, html: revise(found.html, missed) };
}

const excerpt = (path, at) => request(path, { at }).then(excerptIn).catch(() => null);

function announce() {
  htmx.process(list);
  mark(marked);
  document.dispatchEvent(new Event("room:added"));
}

function prepend(html) {
  const first = list.firstElementChild;
  list.insertAdjacentHTML("afterbegin", html);
  // What came through a filter has gaps, so it goes when the filter does.
  for (let entry = first; feed.dataset.topic && (entry = entry.previousElementSibling); ) entry.dataset.sifted = "";
  announce();
}

// Adds to `past`, and joins it to `feed` once nothing lies between them.
function extendPast({ html, end }) {
  const start = seqOf(feed.firstElementChild);
  past.append(parse(html).content);
  pastEnd = end;
  const meets = end >= start;
  if (meets) feed.prepend(...[...past.children].filter((entry) => seqOf(entry) < start));
  show(meets ? feed : past);
  announce();
}

async function loadEarlier() {
  const start = () => `${list.firstElementChild.id} ${feed.dataset.topic}`;
  const from = start();
  if (exhausted === from || scroller.scrollTop > NEAR || from.startsWith("event-1 ")) return false;
  const html = await earlier(seqOf(list.firstElementChild));
  if (html === null) return false;
  if (start() === from && html) {
    notePlace();
    prepend(html);
    keepPlace();
  } else if (start() === from) exhausted = from;
  return true;
}

async function loadLater() {
  const from = pastEnd;
  // Stale entries must not join `feed`, where nothing would renew them.
  if (list === feed || pastIsStale || belowTheScreen() > NEAR) return false;
  const later = await excerpt("later", from);
  if (later && list === past && !pastIsStale && from === pastEnd) {
    notePlace();
    extendPast(later);
    keepPlace();
  }
  return Boolean(later);
}

async function loadMore() {
  if (loading) return;
  loading = true;
  while ((await loadEarlier()) || (await loadLater()));
  loading = false;
}

async function openAt(seq) {
  const jump = ++jumps;
  const answer = await request("around", { at: seq });
  if (jump !== jumps) return;
  if (!answer.text) return document.dispatchEvent(new Event("room:unreachable"));
  if (!answer.ok) return void (document.getElementById("toast").innerHTML = answer.text);
  const found = excerptIn(answer);
  filters.elements.topic.value = "";
  applyFilters();
  emptyPast();
  marked = found.sought;
  extendPast(found);
  const entry = document.getElementById(marked);
  if (!entry) return;
  entry.querySelector("details")?.toggleAttribute("open", true);
  scroller.scrollTop = entry.offsetTop - scroller.clientHeight / 4;
  entry.focus({ preventScroll: true });
  notePlace();
  if (!following) offerTheEnd("Back to the latest");
  loadMore();
}

// A full update follows a lost connection or someone's leaving, either of which may have changed old entries.
async function renewPast() {
  if (!pastIsStale || renewing || !place) return;
  const jump = jumps;
  renewing = true;
  const found = await excerpt("around", place.seq);
  renewing = false;
  // If it is still stale, the next update tries again.
  if (!found || jump !== jumps || !pastIsStale) return;
  notePlace();
  const hadFocus = document.activeElement.id === marked;
  const opened = [...past.querySelectorAll("li:has(> [open])")].map((entry) => entry.id);
  emptyPast();
  extendPast(found);
  for (const id of opened) document.querySelector(`#${id} > details`)?.toggleAttribute("open", true);
  if (hadFocus) document.getElementById(marked)?.focus({ preventScroll: true });
  keepPlace();
  loadMore();
}

// A full update holds only the latest entries. For a reader scrolled further back, fetch the gap first.
async function bridge(scene) {
  let pages = "";
  for (let seq = firstSeq(scene), page; place && seq > place.seq && (page = await earlier(seq)); seq = firstSeq(page)) {
    pages = page + pages;
    notePlace();
  }
  refill = pages;
}

function applyFilters() {
  const { topic, tools } = filters.elements;
  if (topic.value !== feed.dataset.topic) {
    for (const entry of feed.querySelectorAll("[data-sifted]")) entry.remove();
    show(feed);
    following = true;
  } else notePlace();
  Object.assign(feed.dataset, { topic: topic.value, tools: tools.checked });
  localStorage.tools = tools.checked;
  newest = shown().at(-1)?.id;
  keepPlace();
  loadMore();
}

document.addEventListener("room:changing", ({ detail }) => {
  notePlace();
  for (const missed of overtaking) missed.push(detail.message.data);
  if (!isFull(detail.message.data)) return;
  if (list === feed) detail.waitUntil(bridge(detail.message.data));
  else pastIsStale = true;
});
document.addEventListener("room:changed", () => {
  if (refill && list === feed) prepend(refill);
  refill = null;
  renewPast();
  while (following && feed.children.length > KEPT && scroller.scrollTop > 2000) {
    do feed.firstElementChild.remove();
    while (feed.firstElementChild.matches(".fold"));
  }
  const last = shown().at(-1)?.id;
  if (!following && last !== newest && latest.hidden) offerTheEnd("New below");
  newest = last;
  mark(marked);
  keepPlace();
  loadMore();
});
document.addEventListener("room:said", goToTheEnd);
document.addEventListener("feed:open", ({ detail }) => openAt(detail.seq));
document.addEventListener("feed:resized", () => following && follow());
latest.addEventListener("click", () => (goToTheEnd(), scroller.focus()));
filters.addEventListener("change", applyFilters);
scroller.addEventListener("scroll", () => (noteFollowing(), loadMore()));
new ResizeObserver(() => following && follow()).observe(scroller);

filters.elements.tools.checked = localStorage.tools !== "false";
applyFilters();
const at = location.pathname === room.dataset.home && new URLSearchParams(location.search).get("at");
if (at) openAt(at);
