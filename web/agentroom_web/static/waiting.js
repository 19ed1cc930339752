// Asks for this page again until the owner has decided. A hub that is busy or away is asked again too.
let leaving = false;

async function ask() {
  const response = await fetch(location.href, { headers: { Accept: "text/html" } }).catch(() => null);
  if (leaving || !response || [202, 429].includes(response.status) || response.status >= 500) setTimeout(ask, 2000);
  else if (response.redirected) location.replace(response.url);
  else location.reload();
  leaving = false;
}

// A poll that found the ticket gone would otherwise interrupt "Stop waiting" with a reload.
addEventListener("submit", () => (leaving = true));
setTimeout(ask, 2000);
