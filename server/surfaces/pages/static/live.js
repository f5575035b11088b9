// Keep the page current: draw it again after each commit, and after a lost connection.

import { checkSignIn, isSignedOut, LIVE_UPDATE, PATIENCE_MS, request, showConnected } from "./connection.js";
import { holdInPlace, morph, nextMoment, setCurrentAt } from "./morph.js";
import { steadily } from "./steady.js";

export { OPEN_COMMAND } from "./connection.js";

const RETRY_MS = 3000;
// A burst of commits costs a few redraws a second, not one each.
const PAUSE_MS = 150;
// What is marked data-lapses can stop being true without a commit, as when a waiter is killed.
const LAPSE_MS = 4000;

let events = null;
let drawing = null;
let outdated = false;

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

async function fetchPage(address, headers, patienceMs) {
  const asked = nextMoment();
  const answer = await request(address, { headers }, patienceMs);
  if (!answer?.ok) throw new Error(answer ? `HTTP ${answer.status}` : "No answer");
  const page = new DOMParser().parseFromString(answer.text, "text/html");
  setCurrentAt(page, asked);
  return page;
}

function applied(change) {
  const focused = document.activeElement;
  const item = focused?.closest("[data-item]");
  const nearest = [item, item?.nextElementSibling, item?.previousElementSibling].map((each) => each?.id);
  steadily(change);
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
    const page = await fetchPage(location.href, LIVE_UPDATE, PATIENCE_MS).catch(() => null);
    if (!page) return reconnect();
    const [old, fresh] = [document, page].map((each) => each.querySelector("main"));
    const gone = [...old.querySelectorAll("[data-item][data-source]")].filter((item) => !page.getElementById(item.id));
    document.title = page.title;
    applied(() => {
      holdInPlace(old, fresh);
      morph(old, fresh);
      for (const panel of page.querySelectorAll("[data-live]")) morph(document.getElementById(panel.id), panel);
    });
    await rereadHeld(gone);
    if (outdated) await sleep(PAUSE_MS);
  }
}

/** An item that has left its list, but is held there for the owner, must not go on showing what it was. */
const rereadHeld = (items) =>
  Promise.allSettled(items.filter((item) => item.isConnected).map((item) => reread(item, undefined, PATIENCE_MS)));

/** Read one part of the page again, wherever it now belongs. Gives whether it still exists. */
export async function reread(part, isStillWanted = () => true, patienceMs = 0) {
  const fresh = (await fetchPage(part.dataset.source, {}, patienceMs)).getElementById(part.id);
  if (fresh && isStillWanted()) applied(() => morph(part, fresh));
  return Boolean(fresh);
}

setInterval(() => events && document.querySelector("[data-lapses]") && redraw(), LAPSE_MS);

function letGo() {
  events?.close();
  events = null;
}

function reconnect() {
  letGo();
  showConnected(false);
  setTimeout(listen, RETRY_MS);
}

/** A hidden tab lets go: a browser has only six connections to one server. */
export function listen() {
  if (document.hidden || isSignedOut()) return letGo();
  if (events) return;
  events = new EventSource("/events");
  events.addEventListener("change", () => {
    showConnected(true);
    redraw();
  });
  events.addEventListener("error", ({ target }) => {
    showConnected(false);
    if (target.readyState !== EventSource.CLOSED) return;
    checkSignIn();
    reconnect();
  });
}
