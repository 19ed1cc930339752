// Comments on a diff's lines: the reader's drafts, which go with their review, and those of earlier reviews.
const view = document.getElementById("view");
const { home, me } = document.getElementById("room").dataset;
const QUOTED_CHARACTERS = 200;

const change = () => view.querySelector("#change").dataset;
const box = () => view.querySelector(".changed-files");
const fileOf = (path) => box().querySelector(`.file[data-path="${CSS.escape(path)}"]`);
const codeOf = (row) => row.querySelector("code").textContent.slice(0, QUOTED_CHARACTERS);

// A draft has `key`, `path` (as in an address), `line`, `removed`, the line's `code`, `text`, and the `commit`
// and `since` of the diff that it was written on. Drafts outlast the tab, since a long review is much to lose.
const storeKey = () => `comments ${home} ${me} ${change().id}`;
const drafts = (key = storeKey()) => JSON.parse(localStorage.getItem(key)) ?? [];
const written = () => drafts().filter(({ text }) => text.trim());

function store(list, key = storeKey()) {
  if (list.length) localStorage.setItem(key, JSON.stringify(list));
  else localStorage.removeItem(key);
}

function rowAt(path, side, line) {
  return fileOf(path)?.querySelector(side === "removed" ? `.removed[data-old="${line}"]` : `[data-${side}="${line}"]`);
}

// On another commit too, if the line there has the same number and text.
function rowOfDraft({ path, line, removed, code }) {
  const row = line && rowAt(path, removed ? "removed" : "new", line);
  return row && codeOf(row) === code ? row : null;
}

function rowOfEarlier({ path, line, removed, commit }) {
  const { commit: shown, comparedWith } = change();
  if (line === "0") return null;
  if (removed !== undefined) return commit === shown && !comparedWith && rowAt(path, "removed", line);
  return (commit === shown && rowAt(path, "new", line)) || (commit === comparedWith && rowAt(path, "old", line));
}

// Under its line, or else at the top of its file, or else above all the files.
function place(remark, row, path) {
  const notes = (fileOf(path) ?? box()).querySelector(".notes");
  if (remark.parentElement === (row ? row.parentElement : notes)) return;
  const focused = remark.contains(document.activeElement) && document.activeElement;
  if (row) {
    let last = row;
    while (last.nextElementSibling?.matches(".remark")) last = last.nextElementSibling;
    last.after(remark);
  } else notes.append(remark);
  if (focused) focused.focus({ preventScroll: true });
}

const lineName = ({ line, removed }) => (line ? `${removed ? "removed " : ""}line ${line}` : "the file");

function newRemark(draft) {
  const remark = box().querySelector(".new-comment").content.firstElementChild.cloneNode(true);
  remark.dataset.key = draft.key;
  remark.querySelector("textarea").ariaLabel = `Your comment on ${lineName(draft)}`;
  const line = draft.line ? `, ${lineName(draft)} of ${draft.commit.slice(0, 7)}` : "";
  remark.querySelector(".place").textContent = `on ${decodeURIComponent(draft.path)}${line}`;
  return remark;
}

function show() {
  if (!box()) return;
  const shown = new Map([...box().querySelectorAll(".remark")].map((remark) => [remark.dataset.key, remark]));
  const totals = new Map();
  function put(remark, row, path) {
    place(remark, row, path);
    shown.delete(remark.dataset.key);
    totals.set(path, (totals.get(path) ?? 0) + 1);
  }
  for (const earlier of view.querySelectorAll("#reviews .remark")) {
    const { key, path } = earlier.dataset;
    if (fileOf(path)) put(shown.get(key) ?? earlier.cloneNode(true), rowOfEarlier(earlier.dataset), path);
  }
  for (const draft of drafts()) {
    const remark = shown.get(draft.key) ?? newRemark(draft);
    const field = remark.querySelector("textarea");
    if (field.value !== draft.text) field.value = draft.text;
    put(remark, rowOfDraft(draft), draft.path);
  }
  for (const gone of shown.values()) gone.remove();
  for (const total of box().querySelectorAll(".comment-total")) {
    setText(total, counted(totals.get(total.closest(".file").dataset.path)));
  }
  showCount();
}

const counted = (count, end = "") => (count ? `${count} comment${count === 1 ? "" : "s"}${end}` : "");
const showCount = () => setText(view.querySelector("#comment-count"), counted(written().length, "."));
const remarkOf = (key) => box().querySelector(`.remark[data-key="${key}"]`);

function setText(element, text) {
  if (element && element.textContent !== text) element.textContent = text;
}

function begin(button) {
  if (!("isOpen" in change())) return;
  const [row, { path }] = [button.closest("[data-new]"), button.closest(".file").dataset];
  const removed = Boolean(row?.matches(".removed"));
  const line = row ? Number(row.dataset[removed ? "old" : "new"]) : 0;
  let draft = drafts().find((each) => each.path === path && (row ? rowOfDraft(each) === row : !each.line));
  if (!draft) {
    const [key, { commit, comparedWith: since }] = [crypto.getRandomValues(new Uint32Array(2)).join("-"), change()];
    draft = { key, path, line, removed, code: row ? codeOf(row) : "", text: "", commit, since };
    store([...written(), draft]);
    show();
  }
  remarkOf(draft.key).querySelector("textarea").focus();
}

// The focus goes back to where the comment was begun.
function leave(remark, { removing }) {
  const draft = drafts().find(({ key }) => key === remark.dataset.key);
  const opener = rowOfDraft(draft)?.querySelector("button") ?? remark.closest(".file")?.querySelector("summary");
  (opener ?? remark.closest(".body")).focus({ preventScroll: true });
  store(written().filter(({ key }) => !(removing && key === draft.key)));
  show();
}

// The hub counts lines in the commit under review, and removed ones in the base. Any other line is quoted.
function toSend(draft) {
  const { commit, comparedWith } = change();
  const [path, { line, removed, code, text }] = [decodeURIComponent(draft.path), draft];
  const asWritten = draft.commit === commit && !(removed && draft.since);
  const asShown = rowOfDraft(draft) && !(removed && comparedWith);
  if (!line || asWritten || asShown) return { path, line, removed, text };
  return { path, line: 0, text: `About this line, which has since moved or gone:\n> ${code.trim()}\n\n${text}` };
}

// Each file's lines are one stop for Tab, and the arrow keys move among them.
function makeTabStop(button) {
  for (const other of button.closest(".file").querySelectorAll('.lines [tabindex="0"]')) other.tabIndex = -1;
  button.tabIndex = 0;
}

function step(button, by) {
  const all = [...button.closest(".file").querySelectorAll("[data-new] > button")];
  all[all.indexOf(button) + by]?.focus();
}

view.addEventListener("diff:added", ({ target }) => {
  for (const file of target.matches(".files") ? target.querySelectorAll(".file") : [target.closest(".file")]) {
    const first = file.querySelector("[data-new] > button");
    if (first && !file.querySelector('.lines [tabindex="0"]')) makeTabStop(first);
  }
  show();
});
view.addEventListener("focusin", ({ target }) => target.matches(".lines [data-new] > button") && makeTabStop(target));
view.addEventListener("click", ({ target }) => {
  if (target.matches(".lines [data-new] > button, .on-file")) begin(target);
  else if (target.matches(".remark.draft button")) leave(target.closest(".remark"), { removing: true });
});
view.addEventListener("keydown", (event) => {
  const { key, target, ctrlKey, metaKey } = event;
  const by = { ArrowDown: 1, ArrowUp: -1 }[key];
  const isDone = key === "Escape" || (key === "Enter" && (ctrlKey || metaKey));
  if (by && target.matches(".lines [data-new] > button")) step(target, by);
  else if (isDone && target.matches(".remark.draft *")) leave(target.closest(".remark"), { removing: false });
  else return;
  event.preventDefault();
  // Esc would otherwise close the view too.
  event.stopPropagation();
});
view.addEventListener("input", ({ target }) => {
  const key = target.closest(".remark.draft")?.dataset.key;
  if (!key) return;
  store(drafts().map((draft) => (draft.key === key ? { ...draft, text: target.value } : draft)));
  showCount();
});

document.addEventListener("htmx:config:request", ({ detail: { ctx } }) => {
  if (!ctx.sourceElement.closest("#review-form")) return;
  ctx.comments = { key: storeKey(), sent: written() };
  ctx.request.body.set("comments", JSON.stringify(ctx.comments.sent.map(toSend)));
});
document.addEventListener("htmx:after:request", ({ detail: { ctx } }) => {
  if (!ctx.comments || ctx.response.status !== 200) return;
  const { key, sent } = ctx.comments;
  // Whatever was typed while the review was on its way stays.
  const isUnsent = (draft) => draft.text.trim() && !sent.some((each) => each.key === draft.key && each.text === draft.text);
  store(drafts(key).filter(isUnsent), key);
  show();
});
document.addEventListener("room:added", show);
addEventListener("storage", show);
show();
