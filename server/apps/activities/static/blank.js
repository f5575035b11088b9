// A title or next action in which nothing can be seen counts as empty. blank.py has the same rule for stored text.

import { isTyped } from "/static/fields.js";

const BLANK = /^[\p{Z}\p{Cc}\p{Cf}\p{Mn}\u115f\u1160\u3164\uffa0\u2800]+$/u;

function emptyBlankFields(event) {
  const form = event.target;
  for (const field of form.querySelectorAll("[name=title], [name=nextAction]")) {
    if (isTyped(field) && BLANK.test(field.value)) field.value = "";
  }
  if (form.reportValidity()) return;
  event.preventDefault();
  event.stopPropagation();
}

// On the way down, so before the form's action is called.
document.addEventListener("submit", emptyBlankFields, { capture: true });
