// Call an action, as any other caller would.

import { sleep } from "./live.js";

const RESEND_AFTER_MS = [300, 1500];

export const freshId = () =>
  [...crypto.getRandomValues(new Uint8Array(12))].map((byte) => byte.toString(16).padStart(2, "0")).join("");

/** The result or the refusal. When the outcome is unknown, the same request is sent again. */
export async function call(action, input) {
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(input) };
  for (const pause of [0, ...RESEND_AFTER_MS]) {
    await sleep(pause);
    const response = await fetch(`/api/actions/${action}`, request).catch(() => null);
    const body = response && response.status < 500 && (await response.json().catch(() => null));
    if (body) return body;
  }
  return { ok: false, error: { code: "unreachable", message: "The server did not answer. Try again." } };
}

/** Tools that others need approval for ask the owner too. */
export function confirmed(action, input) {
  if (!JSON.parse(document.querySelector("main").dataset.confirmed).includes(action)) return Promise.resolve(true);
  const dialog = document.getElementById("confirm");
  dialog.querySelector("code").textContent = action;
  dialog.querySelector("pre").textContent = JSON.stringify(input, null, 2);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}
