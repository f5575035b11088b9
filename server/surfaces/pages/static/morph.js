// Bring the page in line with a newly drawn one, in place, so that text, caret and input method are left alone.

import { drawnValue, holdsUnsaved, isField, setStored } from "./fields.js";

// These are the owner's or the script's to set, not the server's.
const LOCAL_ATTRIBUTES = new Set(["open", "hidden", "aria-busy", "data-current", "data-unsaved"]);

// For each fetched page, and each part that one has drawn: the moment up to which it shows every commit.
// Revisions cannot tell which is newer, since they go back when a store is restored.
const currentAt = new WeakMap();
let moment = 0;

export const nextMoment = () => ++moment;
export const setCurrentAt = (node, at) => currentAt.set(node, at);

const keyOf = (node) => node.id || node.dataset?.key || "";

/** Whether the owner is writing in it, or is about to. */
const isInUse = (node) =>
  holdsUnsaved(node) || !!node.querySelector?.(".editor:not([hidden]), form[data-action] textarea:focus");

export function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  if (fresh.hasAttribute("data-unchanged") || old.hasAttribute("data-scripted")) return;
  // Two requests can cross, and the older answer must not win.
  const asked = currentAt.get(fresh.ownerDocument);
  if (asked < currentAt.get(old)) return;
  if (old.matches("[data-revision], [data-version]")) setCurrentAt(old, asked);
  if (isField(old)) setStored(old, drawnValue(fresh));
  else morphChildren(old, fresh);
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (LOCAL_ATTRIBUTES.has(name) || old.getAttribute(name) === fresh.getAttribute(name)) continue;
    if (fresh.hasAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
    else old.removeAttribute(name);
  }
}

/** An item that is in use stays where it is, even if it now belongs in another list. */
export function holdInPlace(old, fresh) {
  for (const item of old.querySelectorAll("[data-item]")) {
    const twin = isInUse(item) && fresh.querySelector(`[id="${item.id}"]`);
    if (twin && twin.parentNode.id !== item.parentNode.id) {
      twin.remove();
      morph(item, twin);
    }
  }
}

function morphChildren(old, fresh) {
  const unmatched = Map.groupBy(old.childNodes, (node) => `${node.nodeName} ${keyOf(node)}`);
  const pairs = [...fresh.childNodes].map((node) => [unmatched.get(`${node.nodeName} ${keyOf(node)}`)?.shift(), node]);
  const kept = new Set();
  for (const node of [...unmatched.values()].flat()) {
    if (isInUse(node)) kept.add(node);
    else node.remove();
  }

  let next = old.firstChild;
  for (const [match, node] of pairs) {
    while (kept.has(next)) next = next.nextSibling;
    if (match === next) {
      next = next.nextSibling;
    } else if (match?.contains(document.activeElement)) {
      // Moving a node takes its focus away, so the others move around it.
      const passed = [];
      for (; next !== match; next = next.nextSibling) passed.push(next);
      next = passed[0];
      match.after(...passed);
    } else {
      old.insertBefore(match ?? node, next);
    }
    if (match) morph(match, node);
  }
}
