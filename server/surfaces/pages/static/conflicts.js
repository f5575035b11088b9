// Notice when something changes while the owner is editing it, and show both versions.

import { discard, fieldsOf, holdsUnsaved, isTyped, storedValue } from "./fields.js";
import { element } from "./notices.js";
import { steadily } from "./steady.js";

// For each form with typing in it: the version of its item that the typing began from.
const began = new Map();

export const versionOf = (form) => form.closest("[data-version]")?.dataset.version;
// For a form that has no such place, it is one that is not on the page.
export const outcomeOf = (form) => form.querySelector(".outcome") ?? document.createElement("div");
export const inConflict = (form) => began.has(form) && began.get(form) !== versionOf(form);

/** The owner's own change is no conflict. */
export function carryOver(part, from) {
  for (const [form, version] of began) if (part.contains(form) && version === from) began.set(form, versionOf(form));
}

/** Its text was typed before the version that is stored now, whichever that is. */
export function noteOvertaken(form) {
  began.set(form, null);
  review();
}

export function review() {
  for (const form of [...began.keys()]) {
    if (form.closest("[aria-busy]")) continue;
    if (!holdsUnsaved(form)) began.delete(form);
    if (inConflict(form)) showBoth(form);
    else outcomeOf(form).querySelector(".conflict")?.remove();
  }
}

function showBoth(form) {
  const fields = fieldsOf(form).filter(isTyped);
  const outcome = outcomeOf(form);
  const about = `${versionOf(form)} ${fields.map((field) => field.name)}`;
  if (outcome.firstChild?.dataset?.about === about) return;

  const keepMine = () => {
    began.set(form, versionOf(form));
    review();
    form.requestSubmit();
  };
  const useTheirs = () => {
    fieldsOf(form).forEach(discard);
    fields[0].focus();
    review();
  };
  const versions = fields.flatMap((field) => [
    element("dt", {}, `${field.labels[0].textContent}, as stored now`),
    element("dd", { className: "text", dir: "auto" }, storedValue(field) || "(nothing)"),
  ]);
  const panel = element(
    "div",
    { className: "conflict", tabIndex: -1 },
    element("p", {}, element("strong", {}, "This changed while you were editing."), " Yours, above, is not saved."),
    element("dl", {}, ...versions),
    element(
      "div",
      { className: "buttons" },
      element("button", { type: "button", className: "primary", onclick: keepMine }, "Keep mine"),
      element("button", { type: "button", onclick: useTheirs }, "Use the stored version"),
    ),
  );
  panel.dataset.about = about;
  steadily(() => outcome.replaceChildren(panel));
}

function noteTyping({ target: { form } }) {
  if (form?.dataset.action && !began.has(form)) began.set(form, versionOf(form));
}

document.addEventListener("compositionstart", noteTyping);
document.addEventListener("input", (event) => {
  noteTyping(event);
  review();
});
document.addEventListener("redrawn", review);
