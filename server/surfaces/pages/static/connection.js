// Reach the server, and say so when that fails. A signed-out tab asks nothing, since Audit records each denial.

const IS_LOCAL = location.origin.startsWith("http://127.0.0.1:");
export const OPEN_COMMAND = IS_LOCAL ? "troth open" : `troth open --url ${location.origin}`;
// No commit changes what comes from outside the store, so the server leaves that out and marks it data-unchanged.
export const LIVE_UPDATE = { "Troth-Live-Update": "1" };
/** How long to wait for what needs only the store. */
export const PATIENCE_MS = 20000;

const status = document.getElementById("connection");
const otherTabs = new BroadcastChannel("signed-in");
let signedOut = false;
let checking = null;

export const isSignedOut = () => signedOut;

export function showConnected(isConnected) {
  if (!signedOut) status.textContent = isConnected ? "" : "Reconnecting…";
}

function setSignedOut(now) {
  if (signedOut === now) return;
  signedOut = now;
  status.textContent = now ? `Signed out. Run ${OPEN_COMMAND}.` : "";
  document.dispatchEvent(new Event("signinchange"));
}

/** The status, and the whole body as text. It is null if that has not come in time. */
async function fetchWithin(patienceMs, address, options) {
  const giveUp = new AbortController();
  const timer = patienceMs && setTimeout(() => giveUp.abort(), patienceMs);
  try {
    const response = await fetch(address, { ...options, signal: giveUp.signal });
    return { ok: response.ok, status: response.status, headers: response.headers, text: await response.text() };
  } catch {
    return null;
  } finally {
    clearTimeout(timer);
  }
}

/** Only a page tells: a stream gives no reason, and on loopback an action takes a stranger for a program. */
export function checkSignIn() {
  checking ??= fetchWithin(PATIENCE_MS, location.href, { headers: LIVE_UPDATE }).then((answer) => {
    checking = null;
    if (answer && answer.status < 500) setSignedOut(answer.status === 401);
  });
  return checking;
}

/** The server's answer, or null for none. While the tab is signed out, it is a 401 that no server was asked for. */
export async function request(address, options, patienceMs) {
  if (signedOut) await checking;
  if (signedOut) return { ok: false, status: 401, text: "" };
  const answer = await fetchWithin(patienceMs, address, options);
  if (answer?.status === 401) setSignedOut(true);
  // The owner is never forbidden anything, nor told to get approval.
  if ([403, 428].includes(answer?.status)) await checkSignIn();
  return answer;
}

// It asks again when another tab has signed in, when the owner returns to this one, and when they try something here.
const askAgain = () => signedOut && checkSignIn();
otherTabs.addEventListener("message", askAgain);
addEventListener("focus", askAgain);
addEventListener("click", ({ target }) => target.closest?.("button") && askAgain(), { capture: true });
addEventListener("keydown", ({ key }) => key === "Enter" && askAgain(), { capture: true });
otherTabs.postMessage("");
