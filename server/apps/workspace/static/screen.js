// Tell agents where the owner is looking, and go where one of them asks.

import { call, freshId } from "/static/calls.js";
import { isSignedOut, PATIENCE_MS } from "/static/connection.js";
import { holdsUnsaved } from "/static/fields.js";
import { commands } from "/static/main.js";
import { steadily } from "/static/steady.js";

const HEARTBEAT_MS = 60000;
const LONGEST_ROUTE = 2000;
const LONGEST_ID = 128;
const REPORT = "ui_state_update";
const ASKED = "asked-the-assistant";
const LED = "led-by-an-agent";

/** Whether an agent brought this page up, and not the owner. */
export const wasLed = Boolean(sessionStorage.getItem(LED));
sessionStorage.removeItem(LED);

let windowId = freshId();
let selected = null;
let taken = null;
let latest = Promise.resolve();

function screen() {
  const id = selected?.isConnected ? String(JSON.parse(selected.dataset.item)) : "";
  // An id that the server would refuse must not take the route with it, nor a message to the assistant.
  const selection = id && [...id].length <= LONGEST_ID ? [id] : [];
  return { route: (location.pathname + location.search).slice(0, LONGEST_ROUTE), selection };
}

/** What this tab shows, to go with a message to the assistant. Only this tab follows that turn's navigation. */
export function askingFromHere(turn) {
  sessionStorage.setItem(ASKED, turn);
  return screen();
}

/** Reports go one at a time, so that the last to arrive is the last that was true. */
function report(state, more = {}) {
  if (document.hidden) return Promise.resolve({});
  return (latest = latest.then(() => call(REPORT, { ...screen(), window: windowId, state, ...more }, PATIENCE_MS)));
}

/** Only a request with `keepalive` outlives its page. */
function reportClosing() {
  if (isSignedOut()) return;
  const body = JSON.stringify({ ...screen(), window: windowId, state: "closed" });
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body, keepalive: true };
  fetch(`/api/actions/${REPORT}`, request).catch(() => {});
}

function select(item, state = "used") {
  if (item === selected) return;
  selected?.removeAttribute("data-current");
  selected = item;
  item?.setAttribute("data-current", "");
  report(state);
}

async function followNavigation() {
  const notice = document.getElementById("navigation");
  if (!notice || notice.dataset.id === taken || document.hidden) return;
  const { id, route, turn } = notice.dataset;
  const isForThisTab = !turn || turn === sessionStorage.getItem(ASKED);
  steadily(() => (notice.hidden = !(isForThisTab && holdsUnsaved(document.body))));
  if (!isForThisTab || !notice.hidden) return;
  taken = id;
  // The server gives it to one page only.
  if (!(await report("idle", { follow: id })).follow || holdsUnsaved(document.body)) return;
  sessionStorage.setItem(LED, "yes");
  location.assign(route);
}

commands.stay = () => {
  const notice = document.getElementById("navigation");
  notice.hidden = true;
  report("used", { follow: (taken = notice.dataset.id), stay: true });
};

for (const type of ["click", "focusin"]) {
  document.addEventListener(type, ({ target }) => select(target.closest?.("[data-item]") ?? selected));
}
document.addEventListener("redrawn", () => {
  // An item that moved to another list is a new element, and one that left the page is no longer selected.
  if (selected && !selected.isConnected) select(document.getElementById(selected.id), "idle");
  followNavigation();
});
document.addEventListener("visibilitychange", () => report("used"));
addEventListener("focus", () => report("used"));
addEventListener("pagehide", reportClosing);
addEventListener("pageshow", ({ persisted }) => {
  if (!persisted) return;
  windowId = freshId();
  report("used");
});
setInterval(() => report("idle"), HEARTBEAT_MS);

const named = document.querySelector("[data-selected]");
named?.focus({ preventScroll: true });
named?.scrollIntoView({ block: "nearest" });
if (named) select(named);
else report("used");
