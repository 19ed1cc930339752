// Ctrl K. The hub lists the choices; this moves among them.
const [palette, choices, jump] = ["palette", "choices", "jump"].map((id) => document.getElementById(id));
const { home } = document.querySelector("[data-home]").dataset;
const input = palette.querySelector("input");
const options = () => [...choices.querySelectorAll("[role=option]")];
let chosen = 0;
let listing, asking;

function choose(index) {
  const all = options();
  chosen = (index + all.length) % all.length;
  all.forEach((option, at) => Object.assign(option, { id: `choice-${at}`, ariaSelected: at === chosen }));
  input.setAttribute("aria-activedescendant", `choice-${chosen}`);
  all[chosen]?.scrollIntoView({ block: "nearest" });
}

async function list() {
  asking?.abort();
  const { signal } = (asking = new AbortController());
  try {
    const response = await fetch(`${home}/choices?${new URLSearchParams({ q: input.value })}`, { signal });
    if (!response.ok) throw new Error(response.statusText);
    choices.innerHTML = await response.text();
    htmx.process(choices);
    choose(0);
  } catch {
    if (!signal.aborted) choices.textContent = "The hub did not answer.";
  }
}

function open() {
  input.value = "";
  choices.replaceChildren();
  palette.showModal();
  listing = list();
}

input.addEventListener("input", () => (listing = list()));
input.addEventListener("keydown", async (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
  if (step === undefined || event.isComposing) return;
  event.preventDefault();
  // Keys act on the choices for what has been typed, however fast it was.
  await listing;
  if (step) choose(chosen + step);
  else options()[chosen]?.click();
});
choices.addEventListener("click", ({ target }) => target.closest("[role=option]") && palette.close());
jump.addEventListener("click", open);
document.addEventListener("keydown", (event) => {
  if (event.key?.toLowerCase() !== "k" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  if (palette.open) palette.close();
  else open();
});
if (navigator.platform.startsWith("Mac")) jump.querySelector("kbd").textContent = "⌘ K";
