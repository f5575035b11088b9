// Ask the owner before a call that others need approval for.

import { isUnanswered, post } from "./calls.js";
import { element, explain, toast } from "./notices.js";

const drawn = (runs) => runs.map(({ text, isCode }) => (isCode ? element("code", {}, text) : text));
const row = ({ label, value }) =>
  element("div", {}, element("dt", {}, ...drawn(label)), element("dd", { className: "text", dir: "auto" }, ...drawn(value)));

// There is one dialog, and an answer must be for the call that it showed.
let lastQuestion = Promise.resolve();

export function confirmed(action, input) {
  if (!JSON.parse(document.querySelector("main").dataset.confirmed).includes(action)) return Promise.resolve(true);
  return (lastQuestion = lastQuestion.then(() => ask(action, input)));
}

async function ask(action, input) {
  const body = await post("/approvals/fields", { tool: action, arguments: input });
  if (!body.ok) {
    toast(`Nothing was done. ${isUnanswered(body) ? "The server did not answer." : explain(body.error)}`);
    return false;
  }
  const dialog = document.getElementById("confirm");
  dialog.querySelector("h2 code").textContent = action;
  dialog.querySelector("dl").replaceChildren(...body.fields.map(row));
  dialog.returnValue = "";
  dialog.showModal();
  // Cancel has the focus, which would leave a long letter scrolled to its end.
  dialog.scrollTop = 0;
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}
