// Call an action, as any other caller would.

import { request } from "./connection.js";
import { sleep } from "./live.js";

export { confirmed } from "./confirm.js";

const RESEND_AFTER_MS = [300, 1500];

/** In a result: what became of a call that acted on the outside world. */
export const ENDING = Symbol("ending");

export const freshId = () =>
  [...crypto.getRandomValues(new Uint8Array(12))].map((byte) => byte.toString(16).padStart(2, "0")).join("");

export const failure = (code, message = "") => ({ ok: false, error: { code, message } });
export const isUnanswered = (body) => body?.error?.code === "unreachable";

export const call = (action, input, patienceMs) => post(`/api/actions/${action}`, input, patienceMs);

/** Each contract has its own form of refusal. */
function refusalIn(body) {
  const message = [body?.error?.message, body?.message, body?.error].find((each) => typeof each === "string");
  return failure(body?.error?.code ?? "refused", message);
}

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

/**
 * The result or the refusal. When the outcome is unknown, the same request is sent again.
 * Without `patienceMs` it waits for as long as the server takes, since sending mail may take minutes.
 */
export async function post(path, input = {}, patienceMs = 0) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(input) };
  const deadline = Date.now() + (patienceMs || Infinity);
  let answer = null;
  for (const pause of [0, ...RESEND_AFTER_MS]) {
    if (Date.now() + pause >= deadline) break;
    if (pause) await sleep(pause);
    answer = await request(path, options, patienceMs);
    if (!answer || answer.status >= 500) continue;
    // That a resend is turned away says nothing of the first try.
    if (pause && [401, 403].includes(answer.status)) break;
    if (answer.status === 401) return failure("unauthorized");
    const body = parsed(answer.text);
    if (!answer.ok) return refusalIn(body);
    if (body) return { ...body, ok: true, [ENDING]: answer.headers.get("Troth-Ending") };
  }
  const cause = answer?.status === 500 ? "ran into a fault" : "did not answer";
  return failure("unreachable", `The server ${cause}, so this may or may not have gone through.`);
}
