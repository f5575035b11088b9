// Buttons that call an action.
//
//   data-action, data-arguments   the tool, and the arguments that are known beforehand
//   data-fresh                    the arguments that get a new id
//   data-done, data-undo          what to say afterwards, and the arguments that take it back
//   data-discards                 a field whose typing the button replaces

import { failure, isUnanswered } from "./calls.js";
import { noteOvertaken, review } from "./conflicts.js";
import { discard, isTyped } from "./fields.js";
import { clearToast, toast } from "./notices.js";
import { inTurn, newId, perform, refresh, showsResult, withIds } from "./performing.js";
import { explain } from "./refusals.js";

const OVERTAKEN = failure("changed", "This has changed since, so it was not undone.");

// For each button whose last press got no answer: the id that it used. Another press cannot then do it twice.
const unanswered = new WeakMap();

export function press(button) {
  const { action, arguments: given = "{}", done, undo, discards, fresh } = button.dataset;
  const field = discards && button.form.elements[discards];
  const typed = field && isTyped(field) ? field.value : null;
  // Or its Undo would be taken for this button's.
  clearToast();
  inTurn(button, async (part) => {
    if (!button.isConnected) return;
    const id = unanswered.get(button) ?? newId();
    const body = await perform(part, action, { ...JSON.parse(given), ...withIds(fresh, id) });
    if (isUnanswered(body)) unanswered.set(button, id);
    if (!body?.ok) return body && toast(explain(body.error));
    unanswered.delete(button);

    const dropped = field?.value === typed ? typed : null;
    if (dropped !== null) discard(field);
    review();
    const isAsLeft = asLeftBy(part, body);
    const takeBack = async () => {
      const undone = await undoIf(isAsLeft, part, action, JSON.parse(undo));
      if (dropped !== null) putBack(field, dropped, undone === OVERTAKEN);
      if (!undone) return;
      const mayTryAgain = !undone.ok && undone.error.code !== "changed" && dropped === null;
      toast(undone.ok ? "Undone" : explain(undone.error), mayTryAgain && offer);
    };
    const offer = () => inTurn(part ?? button, takeBack);
    if (done) toast(done, undo && offer);
  });
}

/** Gives a function that tells whether the item is still as this result left it. */
function asLeftBy(part, body) {
  if (!part) return () => true;
  const version = !part.dataset.changed || showsResult(part, body) ? part.dataset.version : null;
  return () => part.dataset.version === version || showsResult(part, body);
}

async function undoIf(isAsLeft, part, action, input) {
  // The page may not have caught up with the change that is to be undone.
  const failed = !isAsLeft() && (await refresh(part));
  if (failed) return failed;
  if (!isAsLeft()) return OVERTAKEN;
  const body = await perform(part, action, input);
  return body?.error?.code === "changed" ? OVERTAKEN : body;
}

/** Dropped typing returns as it was, unsaved, ahead of any that was typed since. */
function putBack(old, text, isOvertaken) {
  const field = document.getElementById(old.id) ?? old;
  const since = isTyped(field) && field instanceof HTMLTextAreaElement ? field.value : "";
  field.value = [text, since].filter(Boolean).join(field.hasAttribute("data-line") ? " " : "\n\n");
  field.form.hidden = false;
  field.focus();
  field.dispatchEvent(new Event("input", { bubbles: true }));
  if (isOvertaken) noteOvertaken(field.form);
}
