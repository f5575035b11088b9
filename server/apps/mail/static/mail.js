// Keep the mail on the page current, and work the open thread's summary, chips and reply.

import { call, confirmed, freshId, post } from "/static/calls.js";
import { discard, fieldsOf, holdsUnsaved } from "/static/fields.js";
import { reread } from "/static/live.js";
import { element, explain, toast } from "/static/notices.js";
import { wasLed } from "/static/workspace/screen.js";

const REFRESH_MS = 60000;
const DONE = { sent: "Sent", drafted: "Draft saved" };
const NOT_DONE = { send: "Not sent.", draft: "Not saved." };

const part = document.querySelector("#thread, #listing");
// The replies whose outcome is not known, by their text. Another press repeats one, and so cannot send it twice.
const inDoubt = new Map();
let busy = false;
let lastSend = newestSendInChat();

/** Never under a reply that is being written: newer mail would change whom it goes to. */
async function refresh() {
  const isUntouched = () => !holdsUnsaved(part);
  if (part && isUntouched()) await reread(part, isUntouched).catch(() => {});
}

function newestSendInChat() {
  const steps = [...document.querySelectorAll("#chat-log .by-step")];
  return steps.findLast((each) => each.textContent === "gmail_reply: sent")?.id;
}

async function summarise() {
  const [status, button] = document.getElementById("no-summary").children;
  status.textContent = "Writing a summary…";
  button.hidden = true;
  const body = await post(`/mail/summary${location.search}`);
  if (body.ok) await reread(document.getElementById("digest")).catch(() => {});
  status.textContent = body.ok ? "" : `No summary. ${explain(body.error)}`;
  button.hidden = false;
}

const CHIPS = {
  reply({ body }) {
    const field = document.getElementById("reply-body");
    if (!field.value.includes(body)) field.value = field.value ? `${field.value}\n\n${body}` : body;
    field.focus();
  },
  async copy_code({ code }) {
    try {
      await navigator.clipboard.writeText(code);
      toast("Code copied");
    } catch {
      toast(`This page has no clipboard. The code is ${code}`);
    }
  },
};

async function reply(form, action) {
  const outcome = form.querySelector(".outcome");
  const typed = fieldsOf(form).map((field) => [field, field.value]);
  const values = Object.fromEntries(typed.filter(([, value]) => value).map(([field, value]) => [field.name, value]));
  const text = JSON.stringify([action, values]);
  const fresh = { action, ...values, ...JSON.parse(form.dataset.arguments), requestId: freshId() };
  const input = inDoubt.get(text) ?? fresh;
  if (!(await confirmed(form.dataset.action, input))) return;

  outcome.replaceChildren(element("p", { className: "muted" }, action === "send" ? "Sending…" : "Saving…"));
  const body = await call(form.dataset.action, input);
  if (body.status === "unknown" || body.error?.code === "unreachable") inDoubt.set(text, input);
  else if (body.ok) inDoubt.delete(text);
  if (body.status in DONE) {
    for (const [field, value] of typed) if (field.value === value) discard(field);
    outcome.replaceChildren();
    toast(body.copy_saved === false ? "Sent, but no copy could be kept" : DONE[body.status]);
    refresh();
  } else {
    const verdict = body.status === "unknown" ? "" : `${NOT_DONE[action]} `;
    const reason = body.ok ? verdict + body.reason : explain(body.error, form);
    outcome.replaceChildren(element("p", { className: "refusal" }, reason));
  }
}

// Ahead of the frame's own handling, which would take any answer with ok for a success.
async function onSubmit(event) {
  if (event.target.id !== "reply") return;
  event.preventDefault();
  event.stopPropagation();
  if (busy) return;
  busy = true;
  await reply(event.target, event.submitter?.value ?? "send").finally(() => (busy = false));
}

document.addEventListener("submit", onSubmit, { capture: true });
document.addEventListener("click", ({ target }) => {
  if (target.id === "summarise") summarise();
  const chip = JSON.parse(target.closest("[data-chip]")?.dataset.chip ?? "null");
  if (chip) CHIPS[chip.kind](chip);
});
document.addEventListener("redrawn", () => {
  if (lastSend === newestSendInChat()) return;
  lastSend = newestSendInChat();
  refresh();
});
setInterval(() => document.hidden || refresh(), REFRESH_MS);
// Only the owner starts a model: an agent that opens a thread for them does not, nor does mail that arrives later.
if (document.getElementById("no-summary") && !wasLed) summarise();
