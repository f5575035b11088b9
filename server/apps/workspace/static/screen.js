// Tell agents where the owner is looking, and go where one of them asks.

import { call } from "/static/calls.js";
import { holdsUnsaved } from "/static/fields.js";
import { commands } from "/static/main.js";

const HEARTBEAT_MS = 60000;
const LONGEST_ROUTE = 2000;
const LED = "led-by-an-agent";

/** Whether an agent brought this page up, and not the owner. */
export const wasLed = Boolean(sessionStorage.getItem(LED));
sessionStorage.removeItem(LED);

let selected = null;
let taken = null;
let latest = Promise.resolve();

/** Reports go one at a time, so that the last to arrive is the last that was true. */
function report(follow) {
  if (document.hidden) return Promise.resolve({});
  return (latest = latest.then(() => {
    const selection = selected?.isConnected ? [JSON.parse(selected.dataset.item)] : [];
    const route = (location.pathname + location.search).slice(0, LONGEST_ROUTE);
    return call("ui_state_update", { route, selection, ...(follow && { follow }) });
  }));
}

function select(item) {
  if (item === selected) return;
  selected?.removeAttribute("data-current");
  selected = item;
  item?.setAttribute("data-current", "");
  report();
}

async function followNavigation() {
  const notice = document.getElementById("navigation");
  if (!notice || notice.dataset.id === taken || document.hidden) return;
  notice.hidden = !holdsUnsaved(document.body);
  if (!notice.hidden) return;
  const { id, route } = notice.dataset;
  taken = id;
  // The server gives it to one page only.
  if (!(await report(id)).follow || holdsUnsaved(document.body)) return;
  sessionStorage.setItem(LED, "yes");
  location.assign(route);
}

commands.stay = () => {
  const notice = document.getElementById("navigation");
  notice.hidden = true;
  report((taken = notice.dataset.id));
};

for (const type of ["click", "focusin"]) {
  document.addEventListener(type, ({ target }) => select(target.closest?.("[data-item]") ?? selected));
}
document.addEventListener("redrawn", () => {
  // An item that moved to another list is a new element, and one that left the page is no longer selected.
  if (selected && !selected.isConnected) select(document.getElementById(selected.id));
  followNavigation();
});
document.addEventListener("visibilitychange", () => report());
setInterval(report, HEARTBEAT_MS);

const named = document.querySelector("[data-selected]");
named?.focus({ preventScroll: true });
named?.scrollIntoView({ block: "nearest" });
if (named) select(named);
else report();
