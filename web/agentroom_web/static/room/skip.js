// Skip links, and the palette's choices like them. On a phone, the part that they lead to may be hidden.
const { home } = document.getElementById("room").dataset;
const PANES = { people: ".side.left", feed: "main", work: ".side.right" };

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-skip]");
  if (!link) return;
  event.preventDefault();
  const part = document.querySelector(link.hash);
  const pane = Object.keys(PANES).find((name) => part.closest(PANES[name]));
  document.querySelector(`#panes [value=${pane}]`).click();
  // An open view covers the feed, and its form hides the message box.
  if (!part.checkVisibility({ visibilityProperty: true })) document.querySelector(`#view a[href="${home}"]`)?.click();
  part.focus();
});
