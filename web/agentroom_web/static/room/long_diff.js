// Takes the lines of a long diff out of the document while they are far from sight. Every live update walks the
// whole document, and would stall on tens of thousands of lines.
const view = document.getElementById("view");
// A shorter diff stays whole, for the browser's search and for screen readers.
const MOST_LINES = 3000;
// For each page of lines that is out of the document, its rows.
const putAway = new WeakMap();
let body, watcher;
// Each page of lines that is in the document, and whether it is near sight.
let present = new Map();

function bringBack(page) {
  page.append(putAway.get(page));
  putAway.delete(page);
  page.dispatchEvent(new Event("diff:added", { bubbles: true }));
}

function takeOut(page) {
  // A folded file has no height to measure, and keeps its estimate.
  if (page.checkVisibility()) page.style.setProperty("--height", `${page.getBoundingClientRect().height}px`);
  const rows = new DocumentFragment();
  rows.append(...page.childNodes);
  putAway.set(page, rows);
  present.delete(page);
}

function follow(entries) {
  for (const { target, isIntersecting } of entries) {
    if (isIntersecting && putAway.has(target)) bringBack(target);
    if (!putAway.has(target)) present.set(target, isIntersecting);
  }
  let lines = [...present.keys()].reduce((sum, page) => sum + page.childElementCount, 0);
  for (const [page, isNear] of present) {
    if (lines <= MOST_LINES) break;
    if (isNear || page.matches(":focus-within") || page.querySelector(".remark")) continue;
    lines -= page.childElementCount;
    takeOut(page);
  }
}

view.addEventListener("diff:added", ({ target }) => {
  if (body !== target.closest(".body")) {
    watcher?.disconnect();
    [body, present] = [target.closest(".body"), new Map()];
    watcher = new IntersectionObserver(follow, { root: body, rootMargin: "2000px 0px" });
  }
  for (const page of target.querySelectorAll(".lines")) watcher.observe(page);
});
