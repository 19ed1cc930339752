// Fills an agent's view from its machine, and keeps it current for as long as it is open and in sight.
const view = document.getElementById("view");
// Older entries leave the page as new ones come, and can be fetched again.
const KEPT = 200;
const REST = 3000;
const followed = new WeakSet();

const pause = (time) => new Promise((resume) => setTimeout(resume, time));
const note = (textContent) => Object.assign(document.createElement("p"), { className: "empty", textContent });

// A browser has few connections to one host, and a hidden tab must not hold one.
async function inSight() {
  while (document.hidden) await new Promise((resume) => document.addEventListener("visibilitychange", resume, { once: true }));
}

// Gives the answer's elements, or throws what to tell the person.
async function fetchPart(address) {
  const response = await fetch(address, { headers: { "HX-Request": "true" } }).catch(() => null);
  const text = await response?.text().catch(() => null);
  const { body } = new DOMParser().parseFromString(text ?? "", "text/html");
  if (response?.ok && text) return body;
  throw new Error(body.querySelector(".refusal")?.textContent ?? "The hub did not answer. This goes on when it is back.");
}

class Conversation {
  #revision;
  #source;
  // The person has paged back so far that the latest entries have left the page.
  #inThePast = false;
  #height = 0;
  // Of its entries, before a change of width laid them out again.
  #contentHeight = 0;

  constructor(box) {
    this.box = box;
    [this.earlier, this.list, this.status, this.latest] = box.children;
    this.earlier.addEventListener("click", () => this.#showEarlier());
    this.latest.addEventListener("click", () => this.#showLatest().catch((error) => this.#tell(error.message)));
    // A permission prompt or a phone's keyboard takes room from below, which must not hide the end.
    new ResizeObserver(() => {
      if (this.#isAtEnd(Math.min(this.#contentHeight, box.scrollHeight))) box.scrollTop = box.scrollHeight;
      [this.#height, this.#contentHeight] = [box.clientHeight, box.scrollHeight];
    }).observe(box);
  }

  #isAtEnd(scrollHeight = this.box.scrollHeight) {
    const { scrollTop, clientHeight } = this.box;
    return scrollHeight - scrollTop - Math.max(clientHeight, this.#height) < 40;
  }

  async follow() {
    while (this.box.isConnected) {
      await inSight();
      try {
        await (this.#revision === undefined ? this.#showLatest() : this.#showNews());
        this.#tell(this.list.hasChildNodes() ? "" : "Nothing has been said yet.");
      } catch (error) {
        this.#tell(error.message);
        await pause(this.#revision === undefined ? REST / 3 : REST);
      }
    }
  }

  #tell(text) {
    this.status.hidden = !text;
    if (this.status.textContent !== text) this.status.textContent = text;
  }

  async #read(query = "") {
    return (await fetchPart(this.box.dataset.from + query)).firstElementChild;
  }

  async #showLatest() {
    const page = await this.#read();
    [this.#revision, this.#source, this.#inThePast] = [page.dataset.revision, page.dataset.source, false];
    this.list.replaceChildren(...page.children);
    [this.earlier.hidden, this.latest.hidden] = [!page.dataset.earlier, true];
    this.#added();
    this.box.scrollTop = this.box.scrollHeight;
  }

  async #showNews() {
    const page = await this.#read(`?since=${this.#revision}`);
    if (page.dataset.source !== this.#source) return this.#showLatest();
    this.#revision = page.dataset.revision;
    if (!page.children.length) return;
    const { box, list } = this;
    const atEnd = this.#isAtEnd();
    for (const entry of [...page.children]) this.#place(entry);
    if (list.children.length > (atEnd ? KEPT : 3 * KEPT)) {
      while (list.children.length > KEPT) list.firstElementChild.remove();
      this.earlier.hidden = false;
    }
    this.#added();
    if (atEnd) box.scrollTop = box.scrollHeight;
  }

  #place(entry) {
    const [id, shown] = [Number(entry.dataset.id), [...this.list.children]];
    const before = shown.findLast((each) => Number(each.dataset.id) <= id);
    if (before?.dataset.id === entry.dataset.id) {
      const details = entry.querySelector("details");
      if (details) details.open = before.querySelector("details").open;
      if (!entry.isEqualNode(before)) before.replaceWith(entry);
    } else if (before) {
      if (!this.#inThePast || before.nextElementSibling) before.after(entry);
    } else if (this.earlier.hidden) this.list.prepend(entry);
  }

  async #showEarlier() {
    const [{ box, list }, first] = [this, this.list.firstElementChild];
    const page = await this.#read(`?before=${first.dataset.id}`).catch((error) => this.#tell(error.message));
    if (!page || first.dataset.id !== list.firstElementChild.dataset.id) return;
    const [anchor, top] = [list.firstElementChild, list.firstElementChild.offsetTop - box.scrollTop];
    list.prepend(...page.children);
    this.earlier.hidden = !page.dataset.earlier;
    while (list.children.length > KEPT) {
      list.lastElementChild.remove();
      [this.#inThePast, this.latest.hidden] = [true, false];
    }
    this.#added();
    box.scrollTop = anchor.offsetTop - top;
  }

  #added() {
    this.#contentHeight = this.box.scrollHeight;
    document.dispatchEvent(new Event("conversation:added"));
  }
}

async function followUncommitted(box) {
  let shown;
  while (box.isConnected) {
    await inSight();
    const found = await fetchPart(box.dataset.from).catch(({ message }) => {
      const holder = document.createElement("div");
      holder.append(note(message));
      return holder;
    });
    if (found.innerHTML !== shown) {
      shown = found.innerHTML;
      const folded = [...box.querySelectorAll("details:not([open]) summary")].map((each) => each.textContent);
      for (const each of found.querySelectorAll("summary")) each.parentElement.open = !folded.includes(each.textContent);
      box.replaceChildren(...found.children);
    }
    await pause(REST);
  }
}

// The machine holds each call until the picture or the address has changed.
async function followBrowser(box) {
  let version = "";
  while (box.isConnected) {
    await inSight();
    try {
      const pages = (await fetchPart(`${box.dataset.from}?since=${version}`)).firstElementChild;
      if (pages.dataset.version === version) continue;
      version = pages.dataset.version;
      const figures = [...pages.children].map((each) => document.adoptNode(each));
      // An image that is not decoded yet would flash empty.
      await Promise.allSettled(figures.map((each) => each.querySelector("img")?.decode()));
      box.replaceChildren(...figures);
    } catch ({ message }) {
      version = "";
      box.replaceChildren(note(`Its browser cannot be shown. ${message}`));
      await pause(REST);
    }
  }
}

function start() {
  for (const box of view.querySelectorAll("[data-from]")) {
    if (followed.has(box)) continue;
    followed.add(box);
    if (box.matches(".conversation")) new Conversation(box).follow();
    else if (box.matches(".browser")) followBrowser(box);
    else followUncommitted(box);
  }
}

view.addEventListener("keydown", (event) => {
  if (!event.target.matches("[data-enter-sends]") || event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  event.target.form.requestSubmit();
});
document.addEventListener("room:added", start);
start();
