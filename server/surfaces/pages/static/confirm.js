// Ask the owner before a call that others need approval for.

/** JSON in which nothing is invisible, and nothing reorders the text around it. */
function exactly(value) {
  const escaped = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const unprintable = /(?![ \n])[\p{C}\p{Z}]/gu;
  return JSON.stringify(value, null, 2).replace(unprintable, (each) => each.split("").map(escaped).join(""));
}

/** Tools that others need approval for ask the owner too. */
export function confirmed(action, input) {
  if (!JSON.parse(document.querySelector("main").dataset.confirmed).includes(action)) return Promise.resolve(true);
  const dialog = document.getElementById("confirm");
  dialog.querySelector("code").textContent = action;
  dialog.querySelector("pre").textContent = exactly(input);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}
