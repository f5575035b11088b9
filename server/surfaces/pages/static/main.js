// Wire the page's events to what they do.

import { add } from "./adding.js";
import { press } from "./buttons.js";
import { closeEditor, save } from "./editing.js";
import { fieldsOf, holdsUnsaved, isField } from "./fields.js";
import { listen } from "./live.js";
import { sayMoved, toast, undoButton, unsayMoved } from "./notices.js";
import { isMisplaced } from "./steady.js";

/** What a control with `data-command` does. An app's script may add to them. */
export const commands = {
  cancel: (button) => closeEditor(button.form),
  edit(button) {
    const form = document.getElementById(button.getAttribute("aria-controls"));
    form.hidden = false;
    fieldsOf(form)[0].focus();
  },
  async copy(button) {
    const field = document.getElementById(button.dataset.field);
    try {
      await navigator.clipboard.writeText(field.value);
      toast("Draft copied");
    } catch {
      // There is no clipboard for a page that came over plain HTTP from another machine.
      field.focus();
      field.select();
      toast("The draft is selected. Copy it from there.");
    }
  },
};

// Ahead of every app's own handling.
addEventListener("click", refuseIfMisplaced, { capture: true });

function refuseIfMisplaced(event) {
  if (!isMisplaced(event)) return;
  event.preventDefault();
  event.stopPropagation();
  sayMoved();
}

document.addEventListener("click", (event) => {
  const control = event.target.closest("button[data-action], [data-command]");
  if (!control) return;
  event.preventDefault();
  // By the second click of a double click, Undo or the next approval may be under the pointer.
  if (event.detail > 1 || control.ariaDisabled) return;
  unsayMoved();
  if (control.dataset.command) commands[control.dataset.command](control);
  else press(control);
});

document.addEventListener("submit", (event) => {
  if (!event.target.dataset.action) return;
  event.preventDefault();
  unsayMoved();
  if (event.target.dataset.fresh) add(event.target);
  else save(event.target);
});

document.addEventListener("keydown", (event) => {
  const { form } = event.target;
  // To an input method, Enter picks a word and Escape drops one. Safari says so only by key code 229.
  if (!form?.dataset.action || event.isComposing || event.keyCode === 229) return;
  const inOneLine = event.target.hasAttribute("data-line") && !event.shiftKey;
  if (event.key === "Enter" && (inOneLine || event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    form.requestSubmit();
  } else if (event.key === "Escape" && !holdsUnsaved(form)) {
    closeEditor(form);
  }
});

// In a field, these keys undo typing.
document.addEventListener("keydown", (event) => {
  const isUndo = event.key?.toLowerCase() === "z" && (event.ctrlKey || event.metaKey) && !event.shiftKey;
  if (!isUndo || isField(event.target) || !undoButton()) return;
  event.preventDefault();
  undoButton().click();
});

addEventListener("beforeunload", (event) => {
  if (holdsUnsaved(document.body)) event.preventDefault();
});
document.addEventListener("visibilitychange", listen);
document.addEventListener("signinchange", listen);

listen();
