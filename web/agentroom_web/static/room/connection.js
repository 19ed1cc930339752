// Shows the socket's state, and tells the other scripts before and after it changes the page.
const connection = document.getElementById("connection");
const { home, room, me } = document.querySelector("[data-home]").dataset;
// The hub sends something at least every 15 seconds.
const SILENCE = 40_000;
let socket, watchdog;

function show(state, words) {
  if (connection.dataset.state === state) return;
  connection.dataset.state = state;
  connection.textContent = words;
}

// A seat that this page shows has ended, so nothing of its room stays on screen.
function leave(reason) {
  if (!room) return location.reload();
  sessionStorage.setItem(`${home}/ended`, reason);
  location.replace(`${home}/ended`);
}

// An open socket outlives the cookie that it was opened with, so each tab tells the others who it is.
if (room) {
  const tabs = new BroadcastChannel("seats");
  tabs.onmessage = ({ data }) => data.room === room && data.me !== me && leave("");
  tabs.postMessage({ room, me });
}

// A socket whose network has gone can take minutes to notice. This makes htmx replace it now.
function giveUp() {
  if (socket?.readyState === WebSocket.OPEN) socket.dispatchEvent(new CloseEvent("close", { code: 1006 }));
}

function expectMore() {
  clearTimeout(watchdog);
  watchdog = setTimeout(giveUp, SILENCE);
}

connection.addEventListener("htmx:ws:after:connection", ({ detail }) => {
  socket = detail.connection.socket;
  expectMore();
  // htmx passes on a closing socket's code, but not its reason.
  socket.addEventListener("close", ({ code, reason }) => code === 1008 && leave(reason));
});
connection.addEventListener("htmx:ws:before:message:incoming", ({ detail }) => {
  expectMore();
  document.dispatchEvent(new CustomEvent("room:changing", { detail }));
});
connection.addEventListener("htmx:ws:after:message:incoming", () => {
  if (socket.readyState === WebSocket.OPEN) show("live", "Live");
  document.dispatchEvent(new Event("room:changed"));
});
connection.addEventListener("htmx:ws:close", () => show("connecting", "Reconnecting"));
addEventListener("offline", giveUp);
document.addEventListener("room:reconnect", giveUp);
// A page that comes back from the browser's history has lost its socket for good.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
