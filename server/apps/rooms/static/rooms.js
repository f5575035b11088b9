// Hold a room's page on the messages that the owner has scrolled down to. Otherwise arrivals would push them off its end.

const TOP = "top";

/** The address names the first message, so that live updates and a reload draw the same ones. */
function hold() {
  const log = document.getElementById("log");
  if (!log || log.hasAttribute("data-older")) return;
  const first = log.firstElementChild;
  const isHeld = first && (first.getBoundingClientRect().top < 0 || document.getElementById("arrivals-link"));
  const address = new URL(location);
  const top = isHeld ? JSON.parse(first.dataset.item) : null;
  if (top === address.searchParams.get(TOP)) return;
  if (isHeld) address.searchParams.set(TOP, top);
  else address.searchParams.delete(TOP);
  history.replaceState(null, "", address);
}

for (const type of ["scroll", "redrawn"]) document.addEventListener(type, hold);
