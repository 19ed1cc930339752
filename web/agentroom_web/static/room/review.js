// Fills the views of a change and of a base branch from a runner: the diff, a page at a time, and test logs.
const view = document.getElementById("view");
const { home, me } = document.getElementById("room").dataset;
// In pixels, as in review.css.
const LINE_HEIGHT = 21;
// The most lines that one answer has.
const PAGE_LINES = 600;
const started = new WeakSet();
let diff;

// Gives the answer's elements, or throws what to tell the person.
async function fetchPart(address) {
  const response = await fetch(address, { headers: { "HX-Request": "true" } }).catch(() => null);
  const text = await response?.text().catch(() => null);
  const { body } = new DOMParser().parseFromString(text ?? "", "text/html");
  if (response?.ok && text) return body;
  throw new Error(body.querySelector(".refusal")?.textContent ?? "The hub did not answer.");
}

const element = (tag, className, textContent) => Object.assign(document.createElement(tag), { className, textContent });

// Gives nothing if it fails, and then `box` says why and offers `retry`.
async function fetchFor(box, address, retry) {
  box.replaceChildren(element("p", "empty", "Asking a runner…"));
  try {
    return await fetchPart(address);
  } catch ({ message }) {
    const again = Object.assign(element("button", "small", "Ask again"), { onclick: retry });
    box.firstElementChild.replaceChildren(message, " ", again);
  }
}

async function showLog(log) {
  const box = log.querySelector(".output");
  const found = await fetchFor(box, log.dataset.address, () => showLog(log));
  if (!found) return;
  box.replaceChildren(...found.children);
  box.scrollTop = box.scrollHeight;
}

class Diff {
  #state = "unread";
  #base;
  // The places for more lines that are in or near sight.
  #near = new Set();
  #isPaging = false;

  constructor(box) {
    this.box = box;
    this.change = box.closest("#change").dataset;
    this.files = box.querySelector(".files");
    this.foldAll = box.querySelector(".fold-all");
    this.watcher = new IntersectionObserver((entries) => this.#follow(entries), { root: box.closest(".body"), rootMargin: "0px 0px 1200px" });
    this.foldAll.addEventListener("click", () => this.#foldOrUnfold());
    this.files.addEventListener("click", ({ target }) => target.matches(".unread button") && this.#page(target.parentElement));
    this.#offerLastLook();
  }

  // Called after each refresh of the view. The diff itself is read once.
  update() {
    const hasRunner = "hasRunner" in this.change;
    if (this.#state === "unread" && hasRunner) this.#read();
    else if (this.#state === "failed" && !hasRunner) this.#waitForRunner();
    else if (this.#state === "read" && "isOpen" in this.change && this.#base !== this.change.base) this.#checkConflictsAgain();
  }

  #waitForRunner() {
    this.#state = "unread";
    this.files.replaceChildren();
  }

  async #read() {
    [this.#state, this.#base] = ["reading", this.change.base];
    const found = await fetchFor(this.files, this.box.dataset.address, () => this.#read());
    this.#state = found ? "read" : "failed";
    if (!found || !this.box.isConnected) return;
    this.#showConflicts(found.querySelector(".conflict-check"));
    this.files.replaceChildren(...found.children);
    this.foldAll.hidden = this.files.childElementCount < 2;
    this.#rememberLook();
    this.#added(this.files);
  }

  #showConflicts(check) {
    const slot = this.box.querySelector(".conflicts");
    check.remove();
    check.querySelector(".branch").textContent = slot.dataset.branch;
    slot.replaceChildren(check);
  }

  async #checkConflictsAgain() {
    const base = (this.#base = this.change.base);
    const slot = this.box.querySelector(".conflicts");
    slot.replaceChildren(element("span", "quiet", `conflicts with ${slot.dataset.branch}: unknown`));
    const found = await fetchPart(this.box.dataset.address).catch(() => null);
    if (found && base === this.#base) this.#showConflicts(found.querySelector(".conflict-check"));
  }

  #added(within) {
    // The browser lays out only the pages that are in sight, and takes this for the height of the others.
    for (const { style, dataset } of within.querySelectorAll("[data-count]:not([style])")) {
      style.setProperty("--height", `${Math.min(dataset.count, PAGE_LINES) * LINE_HEIGHT}px`);
    }
    for (const place of within.querySelectorAll(".unread")) this.watcher.observe(place);
    within.dispatchEvent(new Event("diff:added", { bubbles: true }));
  }

  // One page at a time, so that scrolling past many files does not ask the runner for them all.
  async #follow(entries) {
    for (const { target, isIntersecting } of entries) this.#near[isIntersecting ? "add" : "delete"](target);
    if (this.#isPaging) return;
    this.#isPaging = true;
    for (const place of this.#near) {
      if (place.isConnected && place.closest("details").open) await this.#page(place);
    }
    this.#isPaging = false;
  }

  async #page(place) {
    if (place.ariaBusy) return;
    const [file, status] = [place.closest(".file"), place.querySelector("[role=status]")];
    [place.ariaBusy, status.textContent] = ["true", "Asking a runner…"];
    const address = `${this.box.dataset.address}&path=${file.dataset.path}&offset=${place.dataset.offset}`;
    const found = await fetchPart(address).catch(({ message }) => void (status.textContent = message));
    place.ariaBusy = null;
    if (!found) return;
    const [hadFocus, firstLine] = [place.contains(document.activeElement), found.querySelector(".lines button")];
    this.watcher.unobserve(place);
    this.#near.delete(place);
    place.replaceWith(...found.children);
    this.#added(file);
    if (hadFocus) firstLine?.focus();
  }

  #foldOrUnfold() {
    const open = this.foldAll.textContent === "Unfold all";
    for (const file of this.files.querySelectorAll(".file")) file.open = open;
    this.foldAll.textContent = open ? "Fold all" : "Unfold all";
  }

  get #looksKey() {
    return `looked ${home} ${me} ${this.change.id}`;
  }

  get #looks() {
    return localStorage.getItem(this.#looksKey)?.split(" ") ?? [];
  }

  #rememberLook() {
    if (!("isOpen" in this.change)) return localStorage.removeItem(this.#looksKey);
    localStorage.setItem(this.#looksKey, [...new Set([...this.#looks, this.change.commit])].join(" "));
  }

  #offerLastLook() {
    const link = this.box.querySelector(".last-look");
    const seen = [...this.#looks, ...link.dataset.reviewed.split(" ")];
    const last = link.dataset.earlier.split(" ").findLast((commit) => commit && seen.includes(commit));
    if (!link.hidden || !last) return;
    link.search = new URLSearchParams({ commit: this.change.commit, since: last });
    link.hidden = false;
  }
}

function start() {
  for (const log of view.querySelectorAll(".log[open]")) {
    if (!started.has(log)) showLog(log);
    started.add(log);
  }
  const box = view.querySelector(".changed-files");
  if (box !== diff?.box) {
    diff?.watcher.disconnect();
    diff = box && new Diff(box);
  }
  diff?.update();
}

view.addEventListener("toggle", ({ target }) => target.matches(".log") && start(), { capture: true });
document.addEventListener("room:added", start);
start();
