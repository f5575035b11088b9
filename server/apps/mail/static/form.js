// What the reply form holds. Nothing that is put into it takes the place of typed text.

import { discard, fieldsOf, holdsUnsaved } from "/static/fields.js";

const STORED_DRAFT = "This is your draft. Saving replaces it, and sending removes it.";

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
  document.getElementById("reply-origin").textContent = draft_id ? STORED_DRAFT : "";
  noteWhetherAsSaved();
}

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

// The frame would call all of it unsaved, though a draft that was only opened is not.
function noteWhetherAsSaved() {
  const isAsSaved = Boolean(origin.given?.draft_id) && snapshot() === untouched;
  document.getElementById("reply-origin").classList.toggle("as-saved", isAsSaved);
}

document.addEventListener("input", ({ target }) => target.form?.id === "reply" && noteWhetherAsSaved());
