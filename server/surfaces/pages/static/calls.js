// Call an action, as any other caller would.

import { sleep } from "./live.js";

const RESEND_AFTER_MS = [300, 1500];

export const freshId = () =>
  [...crypto.getRandomValues(new Uint8Array(12))].map((byte) => byte.toString(16).padStart(2, "0")).join("");

export const call = (action, input) => post(`/api/actions/${action}`, input);

/** Each contract has its own form of refusal. One that is not recognised is shown whole. */
const errorIn = (body) => ({
  code: body.error?.code ?? "refused",
  message: body.error?.message ?? body.message ?? JSON.stringify(body),
});

/** The result or the refusal. When the outcome is unknown, the same request is sent again. */
export async function post(path, input = {}) {
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(input) };
  for (const pause of [0, ...RESEND_AFTER_MS]) {
    await sleep(pause);
    const response = await fetch(path, request).catch(() => null);
    if (response?.status === 401) return { ok: false, error: { code: "unauthorized", message: "" } };
    const body = response && response.status < 500 && (await response.json().catch(() => null));
    if (body) return response.ok ? { ...body, ok: true } : { ok: false, error: errorIn(body) };
  }
  return { ok: false, error: { code: "unreachable", message: "The server did not answer. Try again." } };
}

export { confirmed } from "./confirm.js";
