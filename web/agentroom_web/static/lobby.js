// What was sent is kept with this history entry, so that a reload or Back offers the same form again.
const fields = [...document.querySelectorAll("input:not([type=password])")];

function keep() {
  history.replaceState(Object.fromEntries(fields.map(({ id, value }) => [id, value])), "", location.pathname);
}

// An invitation is /room#CODE. A fragment never reaches the server, so only the page can fill it in.
function takeInvitation() {
  if (location.hash.length < 2) return;
  const { code, you } = document.getElementById("join").elements;
  code.value = location.hash.slice(1);
  you.focus();
  keep();
}

for (const field of fields) field.value ||= history.state?.[field.id] ?? "";
takeInvitation();
addEventListener("hashchange", takeInvitation);
addEventListener("submit", keep);
document.getElementById("problem")?.scrollIntoView({ block: "center" });
