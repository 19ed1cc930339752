// Opens the card of a notification that is clicked. It caches nothing, since a page is of no use without the hub.
async function openCard({ page, card }) {
  const windows = await clients.matchAll({ type: "window", includeUncontrolled: true });
  const open = windows.find(({ url }) => `${new URL(url).pathname}/`.startsWith(`${page}/`));
  if (!open) return clients.openWindow(`${page}#${encodeURIComponent(card)}`);
  open.postMessage({ card });
  await open.focus();
}

addEventListener("install", () => skipWaiting());
addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(openCard(event.notification.data));
});
