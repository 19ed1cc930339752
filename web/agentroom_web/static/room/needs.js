// Makes the queue noticed: its count in the tab's title, countdowns, and notifications for those who opt in.
const notify = document.getElementById("notify");
// An agent's view repeats its prompts.
const cards = () => [...document.querySelectorAll(".need:not(#view *)")];
const notifying = () => localStorage.notify === "on" && window.Notification?.permission === "granted";
let known = new Set(cards().map(({ id }) => id));

function announce() {
  const waiting = cards();
  const name = document.getElementById("name").textContent;
  document.title = `${waiting.length ? `(${waiting.length}) ` : ""}${name} · agentroom`;
  document.getElementById("count").textContent = waiting.length || "";
  for (const card of waiting) {
    if (known.has(card.id) || document.hasFocus() || !notifying()) continue;
    // The gist leaves out the command, which may hold a secret and would show on a locked screen.
    const body = card.querySelector(".gist").textContent;
    new Notification(name, { body, tag: `${name} ${card.id}` }).onclick = () => window.focus();
  }
  known = new Set(waiting.map(({ id }) => id));
  countDown();
}

function countDown() {
  for (const clock of document.querySelectorAll("[data-until]")) {
    const left = Math.max(0, Math.round((new Date(clock.dataset.until) - Date.now()) / 1000));
    clock.textContent = `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")} left`;
  }
}

function showChoice() {
  // Browsers offer notifications only over HTTPS and on loopback, and phones only to installed apps.
  notify.hidden = !isSecureContext || !window.Notification || navigator.userAgentData?.mobile;
  notify.textContent = notifying() ? "✓ Notifying" : "Notify me";
}

notify.addEventListener("click", async () => {
  localStorage.notify = notifying() ? "off" : "on";
  const permission = await Notification.requestPermission();
  showChoice();
  if (permission === "denied") notify.textContent = "Blocked by this browser";
});

document.addEventListener("room:changed", announce);
setInterval(countDown, 1000);
showChoice();
announce();
