// What only the office does: it installs as an app, counts on its icon, and hides and shows rooms.
const [office, install] = ["office", "install"].map((id) => document.getElementById(id));

// A browser that shows no badge rejects the call.
const showBadge = (count) => navigator.setAppBadge?.(count).catch(() => {});
const count = () => showBadge(document.querySelectorAll(".need").length);

document.addEventListener("room:changed", count);
// Nothing would keep it true once the office is closed.
addEventListener("pagehide", () => showBadge(0));
count();

addEventListener("beforeinstallprompt", (offer) => {
  offer.preventDefault();
  install.hidden = false;
  install.onclick = () => ((install.hidden = true), offer.prompt());
});

// A socket has only the cookies that it was opened with, so the hub checks the seats again on a new one.
new BroadcastChannel("seats").onmessage = ({ data: { room, me } }) => {
  const isShown = document.getElementById(`needs-${room}`)?.dataset.me === me;
  const isHidden = document.querySelector(`[name="show"][value="${CSS.escape(room)}"]`);
  if (!isShown && !isHidden) document.dispatchEvent(new Event("room:reconnect"));
};

// Another office has hidden or shown a room.
const offices = new BroadcastChannel("offices");
offices.onmessage = ({ data }) => data === office.dataset.seats || document.dispatchEvent(new Event("room:reconnect"));
offices.postMessage(office.dataset.seats);

// Sent as a plain form to a hub that is away, it would leave the browser's error page in place of the office.
office.addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  if (form.getAttribute("action") !== office.dataset.home) return;
  event.preventDefault();
  const body = new URLSearchParams(new FormData(form, submitter));
  const answer = await fetch(form.action, { method: "POST", body, redirect: "manual" }).catch(() => null);
  if (answer?.type === "opaqueredirect") location.reload();
  else document.dispatchEvent(new Event("room:unreachable"));
});
