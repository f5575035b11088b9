// Forms that save their changed fields.
//
//   data-action, data-arguments   the tool, and the arguments that are known beforehand
//   data-into                     the argument under which the fields go
//   data-done                     what to say afterwards

import { isUnanswered } from "./calls.js";
import { carryOver, inConflict, outcomeOf, review, versionOf } from "./conflicts.js";
import { beginSaving, discard, endSaving, fieldsOf, holdsUnsaved, isTyped, storedValue, valueOf } from "./fields.js";
import { redraw } from "./live.js";
import { nextMoment, setCurrentAt } from "./morph.js";
import { element, toast, withdrawToast } from "./notices.js";
import { inTurn, perform } from "./performing.js";
import { explain } from "./refusals.js";
import { steadily } from "./steady.js";

// For each form whose save got no answer: what was sent, and the version that it was to replace.
const unanswered = new Map();

const isStored = (sent) => sent.every(([field, value]) => storedValue(field) === value);

export function argumentsOf(form, values) {
  const { arguments: given = "{}", into } = form.dataset;
  return { ...JSON.parse(given), ...(into ? { [into]: values } : values) };
}

export function save(form) {
  inTurn(form, async (part) => {
    if (inConflict(form)) return outcomeOf(form).firstChild?.focus();
    if (!holdsUnsaved(form)) return closeEditor(form);
    const fields = fieldsOf(form).filter(isTyped);
    const values = Object.fromEntries(fields.map((field) => [field.name, valueOf(field)]));
    const [sent, version] = [fields.map((field) => [field, field.value]), versionOf(form)];
    const onAnswer = (body) => {
      for (const field of fields) endSaving(field, { isSaved: body?.ok, isUnknown: isUnanswered(body) });
      if (body?.ok) setCurrentAt(form, nextMoment());
    };

    outcomeOf(form).replaceChildren();
    withdrawToast(form);
    fields.forEach(beginSaving);
    const body = await perform(part, form.dataset.action, argumentsOf(form, values), onAnswer);
    if (!body) return onAnswer(null);
    if (body.ok) return showSaved(form);
    if (isUnanswered(body)) unanswered.set(form, { sent, version });
    if (!isStored(sent)) steadily(() => showRefusal(form, explain(body.error, form)));
    else if (!unanswered.has(form)) showSaved(form);
    settleUnanswered();
  });
}

function showSaved(form) {
  const { done } = form.dataset;
  unanswered.delete(form);
  steadily(() => {
    outcomeOf(form).querySelector(".refusal")?.remove();
    review();
    if (!holdsUnsaved(form)) closeEditor(form);
  });
  if (done) toast(holdsUnsaved(form) ? `${done}, but not what you have typed since` : done, null, form);
}

function showRefusal(form, reason) {
  if (!outcomeOf(form).isConnected) toast(reason);
  else if (!inConflict(form)) outcomeOf(form).replaceChildren(element("p", { className: "refusal" }, reason));
}

/** The page itself may come to show that a save went through. */
function settleUnanswered() {
  for (const [form, { sent, version }] of unanswered) {
    if (form.closest("[aria-busy]") || !isStored(sent)) continue;
    carryOver(form, version);
    showSaved(form);
  }
}

export function closeEditor(form) {
  if (!form.matches(".editor") || form.hidden) return;
  const hadFocus = form.contains(document.activeElement);
  fieldsOf(form).forEach(discard);
  outcomeOf(form).replaceChildren();
  form.hidden = true;
  if (hadFocus) document.querySelector(`[aria-controls="${form.id}"]`)?.focus();
  document.dispatchEvent(new Event("redrawn"));
  // Its item was held in place, and may belong elsewhere by now.
  redraw();
}

document.addEventListener("redrawn", settleUnanswered);
// "Saved" is no longer true.
document.addEventListener("input", ({ target: { form } }) => form && withdrawToast(form));
