// Bring the page in line with a newly drawn one, in place, so that text, caret and input method are left alone.

import { drawnValue, holdsUnsaved, isField, setStored } from "./fields.js";

// These are the owner's or the script's to set, not the server's.
const LOCAL_ATTRIBUTES = new Set(["open", "hidden", "aria-busy", "data-current"]);

const keyOf = (node) => node.id || node.dataset?.key || "";

export function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  if (fresh.hasAttribute("data-unchanged")) return;
  // Two requests can cross, and the older answer must not win.
  if (old.hasAttribute("data-scripted") || Number(fresh.dataset.revision) < Number(old.dataset.revision)) return;
  if (isField(old)) setStored(old, drawnValue(fresh));
  else morphChildren(old, fresh);
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (LOCAL_ATTRIBUTES.has(name) || old.getAttribute(name) === fresh.getAttribute(name)) continue;
    if (fresh.hasAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
    else old.removeAttribute(name);
  }
}

/** An item that holds typing stays where it is, even if it now belongs in another list. */
export function holdInPlace(old, fresh) {
  for (const item of old.querySelectorAll("[data-item]")) {
    const twin = holdsUnsaved(item) && fresh.querySelector(`[id="${item.id}"]`);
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
    if (holdsUnsaved(node)) kept.add(node);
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
