// Tell the owner what happened.

import { OPEN_COMMAND } from "./live.js";

const TOAST_MS = 10000;
let timer;

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function toast(text, undo) {
  const region = document.getElementById("toast");
  const button = undo && element("button", { type: "button", onclick: undo }, "Undo that");
  region.replaceChildren(element("span", {}, text), button || "");
  clearLater(region);
}

/** Not while the owner is reaching for its button. */
function clearLater(region) {
  const clear = () => (region.matches(":hover, :focus-within") ? clearLater(region) : region.replaceChildren());
  clearTimeout(timer);
  timer = setTimeout(clear, TOAST_MS);
}

/** A refusal in the owner's words: a field's label in place of its path, and no rule names. */
export function explain({ code, message }, form) {
  if (["forbidden", "unauthorized"].includes(code)) return `You are signed out. Run ${OPEN_COMMAND}, then try again here.`;
  const label = (_, name) => `${form?.elements[name]?.labels[0]?.textContent ?? name}: `;
  return message.replace(/^\$(?:\.\w+)*\.(\w+): /gm, label).replace(/ \[\w+\]$/gm, "");
}
