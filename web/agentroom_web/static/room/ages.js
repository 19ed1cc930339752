// Keeps "4 min ago", "0:41" and "1 h 4 min" current.
const UNITS = [[86400, "d"], [3600, "h"], [60, "min"]];

const FORMS = {
  timer: (seconds) => `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`,
  span(seconds) {
    const minutes = Math.floor(seconds / 60);
    if (minutes >= 60) return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
    return minutes ? `${minutes} min` : `${seconds} s`;
  },
  ago(seconds) {
    const [size, unit] = UNITS.find(([size]) => seconds >= size) ?? [];
    return size ? `${Math.floor(seconds / size)} ${unit} ago` : "just now";
  },
};

// A live collection, since a query would walk a whole long diff every second.
const ages = document.getElementsByClassName("age");

function update() {
  for (const age of ages) {
    const text = FORMS[age.dataset.form](Math.max(0, Math.floor((Date.now() - new Date(age.dataset.since)) / 1000)));
    if (age.textContent !== text) age.textContent = text;
  }
}

for (const event of ["room:added", "room:changed"]) document.addEventListener(event, update);
setInterval(update, 1000);
update();
