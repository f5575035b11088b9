// Call an action for a part of the page: one call at a time, and only on the item as the owner saw it.
//
// Inside an element with data-revision, a call also gets a requestId and that expectedRevision.

import { call, ENDING, failure, freshId } from "./calls.js";
import { confirmed } from "./confirm.js";
import { carryOver, review } from "./conflicts.js";
import { PATIENCE_MS } from "./connection.js";
import { redraw, reread } from "./live.js";
import { nextMoment, setCurrentAt } from "./morph.js";
import { whileWaiting } from "./notices.js";

const MOST_TRIES = 10;
const CHANGED = failure("changed", "This changed just now, so nothing was done. Have another look.");
const GONE = failure("changed", "This is no longer stored, so nothing was done.");
const NOT_REACHED = failure("not-reached", "The server could not take this just now, so nothing was done.");
const BY_ENDING = {
  failed: failure("not-done", "This was not done."),
  unknown: failure("unreachable", "This may or may not have happened. Check before you repeat it."),
};

// For each part of the page: its latest call. The next one waits for it.
const queues = new WeakMap();

export const newId = () => `own-${freshId()}`;
export const withIds = (names, id) => Object.fromEntries((names?.split(" ") ?? []).map((name) => [name, id]));

export function inTurn(origin, work) {
  const part = origin.closest("[data-source]");
  const owner = part ?? origin;
  queues.set(owner, (queues.get(owner) ?? Promise.resolve()).then(() => work(part)).catch(reportError));
}

/** Read the part again. Gives a refusal if that fails. */
export async function refresh(part) {
  try {
    return (await reread(part, undefined, PATIENCE_MS)) ? null : GONE;
  } catch {
    return NOT_REACHED;
  }
}

/** If the revision moved but this part did not change, the call is repeated under a new key. */
async function send(part, action, input) {
  if (!part?.dataset.revision) return call(action, input, PATIENCE_MS);
  const { version } = part.dataset;
  for (let tries = 0; tries < MOST_TRIES; tries++) {
    const expectedRevision = Number(part.dataset.revision);
    const body = await call(action, { ...input, requestId: freshId(), expectedRevision }, PATIENCE_MS);
    if (body.error?.code !== "revision-conflict") return body;
    const failed = await refresh(part);
    if (failed) return failed;
    if (part.dataset.version !== version) return CHANGED;
  }
  return NOT_REACHED;
}

/** Whether the part shows what this result left, and no later change. */
export const showsResult = (part, body) => Number(part.dataset.changed) === body.revision;

/** The result or the refusal, or null if the owner thought better of it. `onAnswer` hears before the page shows it. */
export async function perform(part, action, input, onAnswer = () => {}) {
  if (!(await confirmed(action, input))) return null;
  const before = part?.dataset.version;
  part?.setAttribute("aria-busy", "true");
  const answer = await whileWaiting(send(part, action, input));
  const body = BY_ENDING[answer[ENDING]] ?? answer;
  onAnswer(body);
  if (body.ok && part) {
    setCurrentAt(part, nextMoment());
    await refresh(part);
    if (!part.dataset.changed || showsResult(part, body)) carryOver(part, before);
  }
  part?.removeAttribute("aria-busy");
  review();
  redraw();
  return body;
}
