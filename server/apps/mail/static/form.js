// What the reply form holds. Nothing that is put into it takes the place of typed text.

import { discard, fieldsOf, holdsUnsaved } from "/static/fields.js";

const STORED_DRAFT = "This is your draft. Saving replaces it, and sending removes it.";
const GONE_DRAFT = "This draft has been sent, replaced or deleted since you opened it.";
const FAILED_REPLY = "This takes the place of the reply that failed, once you send or save it.";

export const replyForm = () => document.getElementById("reply");
const valuesOf = (form) => Object.fromEntries(fieldsOf(form).map((field) => [field.name, field.value]));
/** For telling later whether anything was typed meanwhile. */
export const snapshot = () => JSON.stringify(valuesOf(replyForm()));

// The draft or the failed reply that the form goes on from, with the arguments that come with it.
let origin = {};
// The form just after a letter was put in, and the message just before and after a chip was.
let untouched = null;
let lastChip = null;

function write(field, value) {
  field.value = value;
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

/** `replyId` is that of a failed reply, which is needless once the form's text is kept in its stead. */
export function continueFrom({ in_reply_to, draft_id }, replyId) {
  origin = { replyId, given: { ...(in_reply_to && { in_reply_to }), ...(draft_id && { draft_id }) } };
  showOrigin();
}

/** The form still answers the same message, but stands for no draft or failed reply. */
export const detach = () => continueFrom({ in_reply_to: origin.given?.in_reply_to });

export function written() {
  const form = replyForm();
  const filled = Object.fromEntries(Object.entries(valuesOf(form)).filter(([, value]) => value));
  return { letter: { ...filled, ...JSON.parse(form.dataset.arguments), ...origin.given }, replyId: origin.replyId };
}

export function suggest(text) {
  const field = replyForm().elements.body;
  const before = field.value === lastChip?.after ? lastChip.before : field.value;
  write(field, before.includes(text) ? before : [before, text].filter(Boolean).join("\n\n"));
  lastChip = { before, after: field.value };
  field.focus();
}

/** False if that would lose typed text. */
export function fill(letter, replyId) {
  const form = replyForm();
  const { body } = form.elements;
  const isOnlyAChip = lastChip?.before === "" && body.value === lastChip.after;
  const isFree = !holdsUnsaved(form) || !body.value.trim() || isOnlyAChip || snapshot() === untouched;
  if (isFree) {
    for (const field of fieldsOf(form)) write(field, letter[field.name] ?? "");
    untouched = snapshot();
    continueFrom(letter, replyId);
  }
  body.focus();
  return isFree;
}

export function empty() {
  const form = replyForm();
  fieldsOf(form).forEach(discard);
  write(form.elements.body, "");
  continueFrom({});
}

function showOrigin() {
  const note = document.getElementById("reply-origin");
  const draftId = origin.given?.draft_id;
  const isStored = Boolean(draftId && document.getElementById(`draft-${draftId}`));
  const words = [draftId && (isStored ? STORED_DRAFT : GONE_DRAFT), origin.replyId && FAILED_REPLY];
  const text = words.filter(Boolean).join(" ");
  // Written again, it would be read out again.
  if (note.textContent !== text) note.textContent = text;
  // The frame would call all of it unsaved, though a draft that was only opened is not.
  note.classList.toggle("as-saved", isStored && !origin.replyId && snapshot() === untouched);
}

document.addEventListener("input", ({ target }) => {
  if (target.form?.id !== "reply") return;
  // What is written after clearing the message is another letter, which must not delete this one.
  if (target.name === "body" && !target.value.trim()) detach();
  else showOrigin();
});
document.addEventListener("redrawn", () => replyForm() && showOrigin());
