// Keep the page current: draw it again after each commit, and after a lost connection.

import { holdInPlace, morph } from "./morph.js";

const RETRY_MS = 3000;
// A burst of commits costs a few redraws a second, not one each.
const PAUSE_MS = 150;
// What is marked data-lapses can stop being true without a commit, as when a waiter is killed.
const LAPSE_MS = 4000;
// No commit changes what comes from outside the store, so the server leaves that out and marks it data-unchanged.
const LIVE_UPDATE = { "Troth-Live-Update": "1" };

const IS_LOCAL = location.origin.startsWith("http://127.0.0.1:");
export const OPEN_COMMAND = IS_LOCAL ? "troth open" : `troth open --url ${location.origin}`;

const status = document.getElementById("connection");
let events = null;
let drawing = null;
let outdated = false;

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

async function fetchPage(address, headers = LIVE_UPDATE) {
  const response = await fetch(address, { headers });
  if (response.status === 401) status.textContent = `Signed out. Run ${OPEN_COMMAND}.`;
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

function applied(change) {
  const focused = document.activeElement;
  const item = focused?.closest("[data-item]");
  const nearest = [item, item?.nextElementSibling, item?.previousElementSibling].map((each) => each?.id);
  change();
  // The button that was pressed may be gone. The keyboard stays with its item, or else with a neighbour.
  if (focused && !focused.isConnected) {
    const heir = [...nearest, "content"].map((id) => id && document.getElementById(id)).find(Boolean);
    heir.focus({ preventScroll: true });
  }
  document.dispatchEvent(new Event("redrawn"));
}

export function redraw() {
  outdated = true;
  drawing ??= drawWhileOutdated().finally(() => (drawing = null));
  return drawing;
}

async function drawWhileOutdated() {
  while (outdated) {
    outdated = false;
    const page = await fetchPage(location.href).catch(() => null);
    if (!page) return reconnect();
    const [old, fresh] = [document, page].map((each) => each.querySelector("main"));
    document.title = page.title;
    applied(() => {
      holdInPlace(old, fresh);
      morph(old, fresh);
      for (const panel of page.querySelectorAll("[data-live]")) morph(document.getElementById(panel.id), panel);
    });
    if (outdated) await sleep(PAUSE_MS);
  }
}

/** Read one part of the page again, wherever it now belongs. */
export async function reread(part, isStillWanted = () => true) {
  const fresh = (await fetchPage(part.dataset.source, {})).getElementById(part.id);
  if (fresh && isStillWanted()) applied(() => morph(part, fresh));
}

setInterval(() => events && document.querySelector("[data-lapses]") && redraw(), LAPSE_MS);

function reconnect() {
  events?.close();
  events = null;
  status.textContent ||= "Reconnecting…";
  setTimeout(listen, RETRY_MS);
}

/** A hidden tab lets go: a browser has only six connections to one server. */
export function listen() {
  if (document.hidden) {
    events?.close();
    events = null;
  } else if (!events) {
    events = new EventSource("/events");
    events.addEventListener("change", () => {
      status.textContent = "";
      redraw();
    });
    events.addEventListener("error", ({ target }) => {
      status.textContent ||= "Reconnecting…";
      if (target.readyState !== EventSource.CLOSED) return;
      // A stream does not say why it was refused. A page does.
      fetchPage(location.href).catch(() => {});
      reconnect();
    });
  }
}
