// What only the office does: it installs as an app, counts on its icon, and notices this browser's new rooms.
const install = document.getElementById("install");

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
