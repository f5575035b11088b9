// What the owner has typed, as against what is stored.

const stored = new WeakMap();
const composing = new WeakSet();

export const isField = (node) => node.matches?.("textarea, select, input");
export const fieldsOf = (root) => [...root.querySelectorAll("textarea, select, input")];

/** The value that the server drew the field with. */
export function drawnValue(field) {
  if (!(field instanceof HTMLSelectElement)) return field.defaultValue.replace(/\r\n?/g, "\n");
  return ([...field.options].find((option) => option.defaultSelected) ?? field.options[0]).value;
}

export const storedValue = (field) => stored.get(field) ?? drawnValue(field);
export const isTyped = (field) => composing.has(field) || field.value !== storedValue(field);

/** Whether leaving would lose something. A search box or a filter is no loss. */
export const holdsUnsaved = (root) =>
  root.nodeType === Node.ELEMENT_NODE && fieldsOf(root).some((field) => field.form?.dataset.action && isTyped(field));

/** Take note of the stored value, and show it unless the owner has typed over the field. */
export function setStored(field, value) {
  const typed = isTyped(field);
  stored.set(field, value);
  if (!typed && field.value !== value) field.value = value;
}

export function discard(field) {
  field.value = storedValue(field);
}

document.addEventListener("compositionstart", (event) => composing.add(event.target));
document.addEventListener("compositionend", (event) => composing.delete(event.target));
