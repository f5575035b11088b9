// Tell the owner what happened.

export { explain } from "./refusals.js";

const TOAST_MS = 10000;
const SLOW_MS = 3000;
const MOVED = "The list moved just then, so your last press did nothing.";
const UNDO_KEYS = navigator.platform.startsWith("Mac") ? ["⌘Z", "Meta+Z"] : ["Ctrl+Z", "Control+Z"];

const region = document.getElementById("toast");
let timer;
let subject = null;

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** `undo` is offered once. `about` is anything by which the toast can be withdrawn. */
export function toast(text, undo, about = null) {
  subject = about;
  // The answer to an earlier press may come after one that was held back, and must not pass for the answer to that.
  const moved = [...region.querySelectorAll(".moved")];
  region.replaceChildren(...moved, element("span", {}, text), ...(undo ? undoControls(undo) : []));
  clearLater();
}

function undoControls(undo) {
  const [hint, ariaKeyShortcuts] = UNDO_KEYS;
  const onclick = () => {
    clearToast();
    undo();
  };
  return [element("button", { type: "button", onclick, ariaKeyShortcuts }, "Undo that"), element("kbd", {}, hint)];
}

export function clearToast() {
  subject = null;
  region.replaceChildren();
}

export const undoButton = () => region.querySelector("button");

/** Say that a press was held back. An offer to undo an earlier one stays. */
export function sayMoved() {
  if (!undoButton()) clearToast();
  unsayMoved();
  region.prepend(element("strong", { className: "moved" }, MOVED));
  clearLater();
}

export const unsayMoved = () => region.querySelector(".moved")?.remove();

export function withdrawToast(about) {
  if (subject === about) clearToast();
}

/** Not while the owner is reaching for its button. */
function clearLater() {
  const clear = () => (region.matches(":hover, :focus-within") ? clearLater() : clearToast());
  clearTimeout(timer);
  timer = setTimeout(clear, TOAST_MS);
}

/** Say so for as long as an answer is slow to come. */
export async function whileWaiting(answer) {
  const say = () => (subject === answer ? clearLater() : toast("Still waiting for the server…", null, answer));
  const slow = setInterval(say, SLOW_MS);
  try {
    return await answer;
  } finally {
    clearInterval(slow);
    withdrawToast(answer);
  }
}

// The browser's Back may bring this page up again, long after that was true.
addEventListener("pagehide", clearToast);
