// Buttons and forms that call an action.
//
//   data-action, data-arguments   the tool, and the arguments that are known beforehand
//   data-into                     the argument under which a form's changed fields go
//   data-fresh                    the arguments that get a new id; such a form sends every filled field, and is emptied
//   data-fallback                 for a field that is left empty, the one whose value it takes
//   data-done, data-undo          what to say afterwards, and the arguments that take it back
//   data-discards                 a field whose typing the button replaces
//
// Inside an element with data-revision, a call also gets a requestId and that expectedRevision.

import { call, confirmed, freshId } from "./calls.js";
import { carryOver, inConflict, outcomeOf, review } from "./conflicts.js";
import { discard, fieldsOf, holdsUnsaved, isTyped } from "./fields.js";
import { redraw, reread } from "./live.js";
import { element, explain, toast } from "./notices.js";

const MOST_TRIES = 10;
const CHANGED = {
  ok: false,
  error: { code: "changed", message: "This changed just now, so nothing was done. Have another look." },
};

// For each form: the id of what it is adding, which must stay the same until that is known to have worked.
const adding = new WeakMap();
// For each part of the page: its latest call. The next one waits for it.
const queues = new WeakMap();

/** If the revision moved but this part did not change, the call is repeated under a new key. */
async function send(part, action, input) {
  if (!part?.dataset.revision) return call(action, input);
  const { version } = part.dataset;
  for (let tries = 1; ; tries++) {
    const expectedRevision = Number(part.dataset.revision);
    const body = await call(action, { ...input, requestId: freshId(), expectedRevision });
    if (body.error?.code !== "revision-conflict" || tries === MOST_TRIES) return body;
    await reread(part).catch(() => {});
    if (part.dataset.version !== version) return CHANGED;
  }
}

async function perform(part, action, input, onSaved = () => {}) {
  if (!(await confirmed(action, input))) return null;
  const before = part?.dataset.version;
  part?.setAttribute("aria-busy", "true");
  const body = await send(part, action, input);
  if (body.ok) onSaved();
  if (body.ok && part) {
    await reread(part).catch(() => {});
    if (!part.dataset.changed || Number(part.dataset.changed) === body.revision) carryOver(part, before);
  }
  part?.removeAttribute("aria-busy");
  review();
  redraw();
  return body;
}

function inTurn(origin, work) {
  const part = origin.closest("[data-source]");
  const owner = part ?? origin;
  queues.set(owner, (queues.get(owner) ?? Promise.resolve()).then(() => work(part)).catch(reportError));
}

export function press(button) {
  const { action, arguments: given = "{}", done, undo, discards, fresh } = button.dataset;
  const field = discards && button.form.elements[discards];
  const typed = field && field.value;
  inTurn(button, async (part) => {
    if (!button.isConnected) return;
    const dropTyping = () => field && field.value === typed && discard(field);
    const input = { ...JSON.parse(given), ...withIds(fresh, newId()) };
    const body = await perform(part, action, input, dropTyping);
    if (!body?.ok) return body && toast(explain(body.error));
    const takeBack = () => inTurn(part, async () => report(await perform(part, action, JSON.parse(undo)), "Undone"));
    if (done) toast(done, undo && takeBack);
  });
}

const newId = () => `own-${freshId()}`;
const withIds = (names, id) => Object.fromEntries((names?.split(" ") ?? []).map((name) => [name, id]));

const report = (body, done) => body && toast(body.ok ? done : explain(body.error));

export function submit(form) {
  // Noted now, since a second press of Enter gets its turn only when the form has been emptied.
  const addsAsItIs = form.dataset.fresh && !holdsUnsaved(form);
  inTurn(form, async (part) => {
    if (inConflict(form)) return outcomeOf(form).firstChild?.focus();
    if (!holdsUnsaved(form) && !addsAsItIs) return closeEditor(form);
    const { action, arguments: given = "{}", into, fresh, done } = form.dataset;
    const sent = fieldsOf(form).filter((field) => fresh || isTyped(field)).map((field) => [field, field.value]);
    const filled = sent.filter(([field]) => !fresh || field.value);
    const values = Object.fromEntries(filled.map(([field]) => [field.name, valueOf(field)]));
    const fallbacks = JSON.parse(form.querySelector("[data-fallback]")?.dataset.fallback ?? "{}");
    for (const [name, other] of Object.entries(fallbacks)) values[name] ||= values[other];
    const ids = withIds(fresh, idFor(form, values));
    Object.assign(values, ids);

    outcomeOf(form).replaceChildren();
    const body = await perform(part, action, { ...JSON.parse(given), ...(into ? { [into]: values } : values) });
    // Only an earlier try, whose answer was lost, can have taken an id that was made here.
    if (body?.ok || Object.keys(ids).some((name) => body?.error.message.startsWith(`$.${name}: is taken`))) {
      adding.delete(form);
      if (fresh) for (const [field, value] of sent) if (field.value === value) discard(field);
      if (!holdsUnsaved(form)) closeEditor(form);
      review();
      if (done) toast(done);
    } else if (body && !outcomeOf(form).isConnected) {
      toast(explain(body.error, form));
    } else if (body && !inConflict(form)) {
      outcomeOf(form).replaceChildren(element("p", { className: "refusal" }, explain(body.error, form)));
    }
  });
}

/** A number is respelled as the server will draw it, or 3.50 would still look unsaved beside 3.5. */
function valueOf(field) {
  if (field.type !== "number") return field.value;
  field.value = String(field.valueAsNumber);
  return field.valueAsNumber;
}

function idFor(form, values) {
  const text = JSON.stringify(values);
  if (adding.get(form)?.text !== text) adding.set(form, { text, id: newId() });
  return adding.get(form).id;
}

export function closeEditor(form) {
  if (!form.matches(".editor")) return;
  const hadFocus = form.contains(document.activeElement);
  fieldsOf(form).forEach(discard);
  outcomeOf(form).replaceChildren();
  form.hidden = true;
  if (hadFocus) document.querySelector(`[aria-controls="${form.id}"]`)?.focus();
  document.dispatchEvent(new Event("redrawn"));
}
