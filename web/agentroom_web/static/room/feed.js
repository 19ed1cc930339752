// The reader's place in the feed: following its end, holding still, filters and older history.
const [room, scroller, feed, filters, latest] = ["room", "scroller", "feed", "filters", "latest"].map((id) =>
  document.getElementById(id),
);
// A page that stays open all day sheds what is beyond this, and fetches it again if asked.
const KEPT = 400;
let following = true;
let place, newest, refill, loading, exhausted;

const shown = () => [...feed.children].filter((entry) => entry.offsetHeight);
// A run of tool calls belongs to the event before it, so the feed always starts with an event.
const firstSeq = (html) => Number(html.match(/ id="event-(\d+)"/)?.[1]);
const seqOf = (entry) => Number(entry.id.replace("event-", "")) || seqOf(entry.previousElementSibling);

function noteFollowing() {
  following = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 40;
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

async function earlier(before) {
  const query = new URLSearchParams({ before, topic: feed.dataset.topic });
  const response = await fetch(`${room.dataset.home}/earlier?${query}`).catch(() => null);
  return response?.ok ? (await response.text()).trim() : null;
}

function prepend(html) {
  const first = feed.firstElementChild;
  feed.insertAdjacentHTML("afterbegin", html);
  // What came through a filter has gaps, so it goes when the filter does.
  for (let entry = first; feed.dataset.topic && (entry = entry.previousElementSibling); ) entry.dataset.sifted = "";
  htmx.process(feed);
  document.dispatchEvent(new Event("room:added"));
}

async function loadEarlier() {
  const start = () => `${feed.firstElementChild.id} ${feed.dataset.topic}`;
  const from = start();
  if (loading || exhausted === from || scroller.scrollTop > 400 || from.startsWith("event-1 ")) return;
  loading = true;
  const html = await earlier(seqOf(feed.firstElementChild));
  loading = false;
  if (html === null) return;
  if (start() === from && html) {
    notePlace();
    prepend(html);
    keepPlace();
  } else if (start() === from) exhausted = from;
  loadEarlier();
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
    following = true;
  } else notePlace();
  Object.assign(feed.dataset, { topic: topic.value, tools: tools.checked });
  localStorage.tools = tools.checked;
  newest = shown().at(-1)?.id;
  keepPlace();
  loadEarlier();
}

document.addEventListener("room:changing", ({ detail }) => {
  notePlace();
  if (detail.message.data.includes('hx-target="#feed"')) detail.waitUntil(bridge(detail.message.data));
});
document.addEventListener("room:changed", () => {
  if (refill) prepend(refill);
  refill = "";
  while (following && feed.children.length > KEPT && scroller.scrollTop > 2000) {
    do feed.firstElementChild.remove();
    while (feed.firstElementChild.matches(".run"));
  }
  const last = shown().at(-1)?.id;
  if (!following && last !== newest) latest.hidden = false;
  newest = last;
  keepPlace();
  loadEarlier();
});
document.addEventListener("room:said", follow);
latest.addEventListener("click", () => (follow(), scroller.focus()));
filters.addEventListener("change", applyFilters);
scroller.addEventListener("scroll", () => (noteFollowing(), loadEarlier()));
new ResizeObserver(() => following && follow()).observe(scroller);

filters.elements.tools.checked = localStorage.tools !== "false";
applyFilters();
