// Forms that add something. Each submit takes the text out of the form at once, so that the next can be typed.
//
//   data-fresh      the arguments that get a new id; such a form sends every filled field
//   data-fallback   for a field that is left empty, the one whose value it takes
//
// What was taken waits under the form until it is known to be stored. It never returns to the fields by itself,
// where it would run into the next one's keys.

import { isUnanswered } from "./calls.js";
import { outcomeOf } from "./conflicts.js";
import { argumentsOf } from "./editing.js";
import { discard, fieldsOf, isTyped, valueOf } from "./fields.js";
import { element, toast } from "./notices.js";
import { inTurn, newId, perform, withIds } from "./performing.js";
import { explain } from "./refusals.js";
import { steadily } from "./steady.js";

// Most are stored sooner, and a row that came and went would only shake the page.
const SHOW_AFTER_MS = 1000;

const entries = new Set();

const hasTyping = (form) => fieldsOf(form).some(isTyped);

export function add(form) {
  const isRepeat = !hasTyping(form) && [...entries].some((each) => each.form === form && each.isUnderWay);
  if (!isRepeat) send(take(form));
}

function take(form) {
  const filled = fieldsOf(form).filter((field) => field.value);
  const values = Object.fromEntries(filled.map((field) => [field.name, valueOf(field)]));
  const fallbacks = JSON.parse(form.querySelector("[data-fallback]")?.dataset.fallback ?? "{}");
  for (const [name, other] of Object.entries(fallbacks)) values[name] ||= values[other];
  const id = newId();
  const entry = {
    form,
    id,
    input: argumentsOf(form, { ...values, ...withIds(form.dataset.fresh, id) }),
    typed: fieldsOf(form).filter(isTyped).map((field) => [field, field.value]),
    row: element("div", { id: `unsent-${id}`, className: "unsent", hidden: true }),
  };
  form.append(entry.row);
  fieldsOf(form).forEach(discard);
  entries.add(entry);
  return entry;
}

function send(entry) {
  const { form, input, row } = entry;
  entry.isUnderWay = true;
  show(entry, element("p", { className: "muted" }, "Adding…"));
  setTimeout(() => row.isConnected && steadily(() => (row.hidden = false)), SHOW_AFTER_MS);
  inTurn(form, async (part) => {
    const body = await perform(part, form.dataset.action, input, (answer) => isAdded(entry, answer) && finish(entry));
    entry.isUnderWay = false;
    if (!body) return edit(entry);
    if (!entries.has(entry)) return;
    entry.mayBeStored ||= isUnanswered(body);
    const reason = explain(body.error, form);
    if (!outcomeOf(form).isConnected) toast(reason);
    steadily(() => offer(entry, entry.mayBeStored ? reason : `Not added. ${reason}`));
    settleUnanswered();
  });
}

/** Only an earlier try, whose answer was lost, can have taken an id that was made here. */
function isAdded({ form }, body) {
  return body.ok || form.dataset.fresh.split(" ").some((name) => body.error.message.startsWith(`$.${name}: is taken`));
}

function show({ row, typed }, ...rest) {
  const texts = typed.filter(([field]) => !(field instanceof HTMLSelectElement)).map(([, value]) => value);
  leave(row);
  row.replaceChildren(...texts.map((text) => element("p", { className: "text", dir: "auto" }, text)), ...rest);
}

function offer(entry, reason) {
  const button = (label, work) => element("button", { type: "button", onclick: () => work(entry) }, label);
  // Changed text is sent as a new one, which would double one that may be stored.
  const buttons = [button("Try again", send), entry.mayBeStored ? "" : button("Edit", edit), button("Discard", remove)];
  const why = element("p", { className: "refusal", role: "alert" }, reason);
  show(entry, why, element("div", { className: "buttons" }, ...buttons));
  entry.row.hidden = false;
}

/** The keyboard goes back to the form before its button goes. */
function leave(row) {
  if (row.contains(document.activeElement)) row.closest("form").elements[0].focus();
}

function remove(entry) {
  leave(entry.row);
  entry.row.remove();
  entries.delete(entry);
}

function finish(entry) {
  steadily(() => remove(entry));
  if (entry.form.dataset.done) toast(entry.form.dataset.done);
}

function edit(entry) {
  if (hasTyping(entry.form)) offer(take(entry.form), "Not added yet.");
  remove(entry);
  for (const [field, value] of entry.typed) field.value = value;
  entry.typed[0]?.[0].focus();
}

/** The page itself may come to show that one was added. */
function settleUnanswered() {
  for (const entry of entries) {
    if (!entry.isUnderWay && document.querySelector(`[data-item='"${entry.id}"']`)) finish(entry);
  }
}

document.addEventListener("redrawn", settleUnanswered);
