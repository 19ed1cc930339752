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
let updates = 0;
let place, newest, refill, loading, exhausted, marked, pastIsStale;

const shown = () => [...list.children].filter((entry) => entry.offsetHeight);
// A fold belongs to the event before it, so a list always starts with an event.
const firstSeq = (html) => Number(html.match(/ id="event-(\d+)"/)?.[1]);
const seqOf = (entry) => Number(entry.id.replace("event-", "")) || seqOf(entry.previousElementSibling);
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
  if (past.hidden) past.replaceChildren();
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

// An update that overtakes the answer may be for one of its entries, which would then stay out of date.
async function request(path, query, tries = 3) {
  const [address, seen] = [`${room.dataset.home}/${path}?${new URLSearchParams(query)}`, updates];
  const response = await fetch(address, { headers: { "HX-Request": "true" } }).catch(() => null);
  return updates !== seen && tries > 1 ? request(path, query, tries - 1) : response;
}

async function earlier(before) {
  const response = await request("earlier", { before, topic: feed.dataset.topic });
  return response?.ok ? response.text().then((html) => html.trim(), () => null) : null;
}

async function excerpt(path, at) {
  const response = await request(path, { at });
  return response?.ok ? response.json().catch(() => null) : null;
}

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
  const added = document.createElement("template");
  added.innerHTML = html;
  past.append(added.content);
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
  if (list === feed || belowTheScreen() > NEAR) return false;
  const later = await excerpt("later", from);
  if (later && list === past && from === pastEnd) {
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
  const response = await request("around", { at: seq });
  const text = await response?.text().catch(() => null);
  if (jump !== jumps) return;
  if (!text) return document.dispatchEvent(new Event("room:unreachable"));
  if (!response.ok) return void (document.getElementById("toast").innerHTML = text);
  const found = JSON.parse(text);
  filters.elements.topic.value = "";
  applyFilters();
  past.replaceChildren();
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
  const jump = jumps;
  const found = place && (await excerpt("around", place.seq));
  if (!found || jump !== jumps || list === feed) return;
  notePlace();
  const hadFocus = document.activeElement.id === marked;
  const opened = [...past.querySelectorAll("li:has(> [open])")].map((entry) => entry.id);
  past.replaceChildren();
  extendPast(found);
  for (const id of opened) document.querySelector(`#${id} > details`)?.toggleAttribute("open", true);
  if (hadFocus) document.getElementById(marked)?.focus({ preventScroll: true });
  keepPlace();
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
  if (!detail.message.data.includes('hx-target="#feed"')) return;
  if (list === feed) detail.waitUntil(bridge(detail.message.data));
  else pastIsStale = true;
});
document.addEventListener("room:changed", () => {
  updates++;
  if (refill && list === feed) prepend(refill);
  if (pastIsStale) renewPast();
  refill = pastIsStale = null;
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
