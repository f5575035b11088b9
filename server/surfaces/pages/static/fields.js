// What the owner has typed, as against what is stored.

const stored = new WeakMap();
const composing = new WeakSet();
// For each field that is being saved: the value that was sent.
const onTheWay = new WeakMap();
// The fields whose last save got no answer.
const inDoubt = new WeakSet();

export const isField = (node) => node.matches?.("textarea, select, input");
export const fieldsOf = (root) => [...root.querySelectorAll("textarea, select, input")];

/** The value that the server drew the field with. */
export function drawnValue(field) {
  if (!(field instanceof HTMLSelectElement)) return field.defaultValue.replace(/\r\n?/g, "\n");
  return ([...field.options].find((option) => option.defaultSelected) ?? field.options[0]).value;
}

export const storedValue = (field) => stored.get(field) ?? drawnValue(field);

/** Going back to the stored text is typing too, while another is on its way to replace that. */
export const isTyped = (field) =>
  composing.has(field) || field.value !== storedValue(field) || field.value !== (onTheWay.get(field) ?? field.value);

/** Whether leaving would lose something. A search box or a filter is no loss. */
export function holdsUnsaved(root) {
  if (root.nodeType !== Node.ELEMENT_NODE) return false;
  if (root.matches(".unsent, :has(.unsent)")) return true;
  return fieldsOf(root).some((field) => field.form?.dataset.action && isTyped(field));
}

/** A number is respelled as the server will draw it, or 3.50 would still look unsaved beside 3.5. */
export function valueOf(field) {
  if (field.type !== "number") return field.value;
  field.value = String(field.valueAsNumber);
  return field.valueAsNumber;
}

/** Take note of the stored value, and show it unless the owner has typed over the field. */
export function setStored(field, value) {
  const typed = isTyped(field);
  stored.set(field, value);
  if (!typed && field.value !== value) field.value = value;
  mark(field);
}

export function discard(field) {
  field.value = storedValue(field);
  mark(field);
}

export function beginSaving(field) {
  onTheWay.set(field, field.value);
  mark(field);
}

export function endSaving(field, { isSaved, isUnknown }) {
  if (isSaved) stored.set(field, onTheWay.get(field));
  onTheWay.delete(field);
  if (isUnknown) inDoubt.add(field);
  else inDoubt.delete(field);
  mark(field);
}

function stateOf(field) {
  if (onTheWay.get(field) === field.value) return "Saving…";
  if (!isTyped(field)) return "";
  return inDoubt.has(field) ? "May not be saved" : "Not saved";
}

/** Say beside its label what is not stored. A form that adds shows nothing as stored, so it needs no mark. */
function mark(field) {
  const [frame, form] = [field.closest(".field"), field.form?.dataset];
  if (!frame || !form?.action || form.fresh) return;
  const state = stateOf(field);
  if (state) frame.dataset.unsaved = state;
  else delete frame.dataset.unsaved;
}

document.addEventListener("compositionstart", ({ target }) => composing.add(target));
document.addEventListener("compositionend", ({ target }) => composing.delete(target));
document.addEventListener("input", ({ target }) => inDoubt.delete(target));
// A script that fills a field causes no input, but puts the focus there.
for (const type of ["input", "compositionend", "focusin"]) {
  document.addEventListener(type, ({ target }) => isField(target) && mark(target));
}
