// Put a refusal, which is written for a program, into the owner's words.

import { isSignedOut, OPEN_COMMAND } from "./connection.js";

const PROBLEM = /^(?:(?<path>\$\S*): )?(?<text>.*?)(?: \[(?<rule>\w+)\])?$/s;
const PREDICATE = /^(is|has|must|was|cannot|names|repeats|refers|fits) /;
const PROTOCOL = /\$[.[]|requestId|[rR]evision|JSON|[{[]"/;
const REFUSED = "The server refused this.";
const SIGNED_OUT = `You are signed out. Run ${OPEN_COMMAND}, then try again here.`;
const BY_RULE = {
  revision: "This changed just now, so nothing was done. Have another look.",
  idempotency: "This was sent before in another form, so nothing was done. Have another look.",
  maxBytes: "This is too long. Shorten it.",
};

const unlessProtocol = (text) => (PROTOCOL.test(text) ? REFUSED : text);
const capitalised = (text) => text.replace(/^./, (letter) => letter.toUpperCase());
const sentence = (text) => capitalised(text).replace(/[^.!?…]$/, "$&.");

function inOwnersWords(line, form) {
  const { path, text, rule } = line.match(PROBLEM).groups;
  if (Object.hasOwn(BY_RULE, rule)) return BY_RULE[rule];
  if (!path) return unlessProtocol(text);
  const name = path.match(/(\w+)(?:\[\d+\])*$/)?.[1] ?? "";
  const label = form?.elements.namedItem(name)?.labels?.[0]?.textContent;
  const plain = text.replace(new RegExp(` \\(${rule} .*\\)`), "");
  if (label) return `${label}: ${unlessProtocol(plain)}`;
  if (rule === "ifMissing" && PREDICATE.test(text)) return "This is no longer there.";
  // The advice is about an argument that the owner has no field for.
  const [fault] = plain.split("; ");
  const subject = name.replace(/(?<=[a-z])(?=[A-Z])|_/g, " ").toLowerCase().replace(/(^| )id$/, "") || "this";
  return unlessProtocol(sentence(PREDICATE.test(fault) ? `${subject} ${fault}` : fault));
}

/** With a field's label in place of its path, and no rule names. */
export function explain({ code, message }, form) {
  if (["forbidden", "unauthorized"].includes(code) || (isSignedOut() && code !== "unreachable")) return SIGNED_OUT;
  const lines = message.split("\n").map((line) => inOwnersWords(line, form));
  return [...new Set(lines)].join("\n") || REFUSED;
}

document.addEventListener("signinchange", () => {
  for (const shown of isSignedOut() ? [] : document.querySelectorAll(".refusal, #toast span")) {
    const text = shown.textContent;
    if (text.includes(SIGNED_OUT)) shown.textContent = text.replace(SIGNED_OUT, "You were signed out. Try again now.");
  }
});
