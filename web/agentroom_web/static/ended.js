// Only the room's socket was told why the seat ended. It left the reason for this page.
document.getElementById("reason").textContent = sessionStorage.getItem(location.pathname);
