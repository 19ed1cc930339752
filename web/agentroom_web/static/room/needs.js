// Makes the queue noticed: its count in the tab's title, countdowns, and notifications for those who opt in.
const notify = document.getElementById("notify");
const { home, room } = document.querySelector("[data-home]").dataset;
// An agent's view repeats its prompts.
const cards = () => [...document.querySelectorAll(".need:not(#view *)")];
// Browsers offer these only over HTTPS and on loopback, and an iPhone only to an installed app.
const canNotify = Boolean(window.Notification && navigator.serviceWorker);
const notifying = () => canNotify && localStorage.notify === "on" && Notification.permission === "granted";
let known = new Set(cards().map(({ id }) => id));
let registering;

function worker() {
  registering ??= navigator.serviceWorker.register("/service-worker.js").then(() => navigator.serviceWorker.ready);
  return registering.catch(() => (registering = null));
}

async function show(card, name) {
  const title = card.closest(".room-needs")?.querySelector("h3").textContent ?? name;
  // The gist leaves out the command, which may hold a secret and would show on a locked screen.
  const body = card.querySelector(".gist").textContent;
  // It is the card's id in the office, so the office and the room's page together notify once.
  const tag = room ? `${room}-${card.id}` : card.id;
  const data = { page: home, card: card.id };
  await (await worker())?.showNotification(title, { body, tag, data, icon: "/static/icon-192.png" });
}

async function withdraw(gone) {
  const shown = (await (await worker())?.getNotifications()) ?? [];
  for (const each of shown) if (each.data.page === home && gone.includes(each.data.card)) each.close();
}

function announce() {
  const [waiting, before] = [cards(), known];
  const name = document.getElementById("name").textContent;
  document.title = `${waiting.length ? `(${waiting.length}) ` : ""}${name} · agentroom`;
  document.getElementById("count").textContent = waiting.length || "";
  known = new Set(waiting.map(({ id }) => id));
  if (notifying()) {
    for (const card of waiting) if (!before.has(card.id) && !document.hasFocus()) show(card, name);
    const gone = [...before].filter((id) => !known.has(id));
    if (gone.length) withdraw(gone);
  }
  countDown();
}

// The focus goes to the card and not to a button, which a stray key would press.
function openCard(id) {
  const card = cards().find((each) => each.id === id);
  if (!card) return;
  document.querySelector("#panes [value=work]")?.click();
  card.focus();
  card.scrollIntoView({ block: "nearest" });
}

function countDown() {
  for (const clock of document.querySelectorAll("[data-until]")) {
    const left = Math.max(0, Math.round((new Date(clock.dataset.until) - Date.now()) / 1000));
    clock.textContent = `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")} left`;
  }
}

function showChoice() {
  notify.hidden = !canNotify;
  notify.textContent = notifying() ? "✓ Notifying" : "Notify me";
}

notify.addEventListener("click", async () => {
  localStorage.notify = notifying() ? "off" : "on";
  const permission = await Notification.requestPermission();
  showChoice();
  if (permission === "denied") notify.textContent = "Blocked by this browser";
});

document.addEventListener("room:changed", announce);
navigator.serviceWorker?.addEventListener("message", ({ data }) => openCard(data.card));
setInterval(countDown, 1000);
showChoice();
announce();
for (const card of cards()) if (`#${encodeURIComponent(card.id)}` === location.hash) openCard(card.id);
