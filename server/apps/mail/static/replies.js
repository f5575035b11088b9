// Send or save the reply, and work the buttons of drafts and of replies that went wrong.

import { call, freshId, post } from "/static/calls.js";
import { confirmed } from "/static/confirm.js";
import { commands } from "/static/main.js";
import { element, explain, toast } from "/static/notices.js";
import { continueFrom, detach, empty, fill, replyForm, snapshot, written } from "./form.js";
import { refreshAll, refreshReplies } from "./refresh.js";

const VERDICTS = {
  send: { under_way: "Sending…", sent: "Sent", not_sent: "Not sent", unknown: "Not confirmed" },
  draft: { under_way: "Saving…", drafted: "Draft saved", not_sent: "Draft not saved", unknown: "Not confirmed" },
};
const OCCUPIED = "The form holds text of yours. Send it, save it or clear it first.";
const SETTLED = "The earlier reply is no longer under way. See above what became of it. This one was not sent.";

// The id of each request that got no answer, by its arguments. Another press repeats it, and so cannot send twice.
const unanswered = new Map();
let busy = false;

const say = (...nodes) => replyForm().querySelector(".outcome").replaceChildren(...nodes);
const cardWith = (name, value) => document.querySelector(`.outgoing[data-${name}="${CSS.escape(value)}"]`);

async function alone(work) {
  if (busy) return;
  busy = true;
  await work().finally(() => (busy = false));
}

async function reply(action, { mayRepeat = false } = {}) {
  const [typed, { letter, replyId }] = [snapshot(), written()];
  const text = JSON.stringify([action, letter, mayRepeat]);
  const input = { requestId: unanswered.get(text) ?? freshId(), action, ...letter };
  if (!(await confirmed(replyForm().dataset.action, input))) return;

  say(element("p", { className: "muted" }, VERDICTS[action].under_way));
  const answer = call(replyForm().dataset.action, { ...input, refuse_repeat: !mayRepeat });
  const failure = await handedOver(input.requestId, answer);
  if (failure?.code === "unreachable") unanswered.set(text, input.requestId);
  else if (failure?.code !== "unauthorized") unanswered.delete(text);
  if (failure) return say(failure.code === "earlier-reply" ? askAgain(failure) : refusal(failure));

  say();
  // Else the word on an earlier reply could be taken for this one's.
  toast(VERDICTS[action].under_way);
  const hasTypedOn = snapshot() !== typed;
  if (hasTypedOn) detach();
  else empty();
  if (replyId) post("/mail/dismiss", { id: replyId });
  answer.then((body) => conclude(action, body, hasTypedOn));
}

/** Waits until the thread shows the reply or it is done, so that the form can let go of it. Else gives the error. */
function handedOver(requestId, answer) {
  const watching = new AbortController();
  const isShown = () => cardWith("request", requestId);
  const shown = new Promise((resolve) => {
    document.addEventListener("redrawn", () => isShown() && resolve(), { signal: watching.signal });
  });
  const answered = answer.then(async ({ status, error, reason }) => {
    if (error || ["sent", "drafted"].includes(status)) return error;
    await refreshReplies();
    return isShown() ? null : { code: status, message: `${status === "not_sent" ? "Nothing was done. " : ""}${reason}` };
  });
  return Promise.race([shown, answered]).finally(() => watching.abort());
}

async function conclude(action, { status, message_id }, hasTypedOn) {
  toast(VERDICTS[action][status ?? "unknown"]);
  await refreshAll();
  const saved = status === "drafted" && hasTypedOn && cardWith("message", message_id);
  const draft = saved && JSON.parse(saved.dataset.letter);
  if (draft && written().letter.body?.startsWith(draft.body)) continueFrom(draft);
}

const refusal = (error) => element("p", { className: "refusal" }, explain(error, replyForm()));

function askAgain({ message }) {
  const close = () => {
    replyForm().querySelector('[value="send"]').focus();
    say();
  };
  const sendAnyway = () => {
    close();
    if (replyForm().reportValidity()) alone(() => reply("send", { mayRepeat: true }));
  };
  const buttons = element(
    "div",
    { className: "buttons" },
    element("button", { type: "button", onclick: close }, "Do not send"),
    element("button", { type: "button", onclick: sendAnyway }, "Send this one too"),
  );
  const reason = element("p", {}, message);
  onceSettled(() => (reason.textContent = SETTLED));
  return element("div", { className: "notice" }, reason, buttons);
}

/** If the thread shows a reply as under way, do this when it no longer does. */
function onceSettled(work) {
  const card = document.querySelector(".outgoing.under_way");
  const check = () => {
    if (card.isConnected && card.matches(".under_way")) return;
    document.removeEventListener("redrawn", check);
    work();
  };
  if (card) document.addEventListener("redrawn", check);
}

function showLastCopy(button, isShown) {
  const question = button.closest(".outgoing").querySelector(".last-copy");
  question.hidden = !isShown;
  (isShown ? question.querySelector("button") : question.previousElementSibling.lastElementChild).focus();
}

Object.assign(commands, {
  reopenLetter(button) {
    const card = button.closest(".outgoing");
    // One that may have gone out stays, as the only sign of that.
    const replyId = card.matches(".not_sent") ? card.dataset.reply : undefined;
    if (fill(JSON.parse(card.dataset.letter), replyId)) say();
    else say(element("p", { className: "refusal" }, OCCUPIED));
  },
  askToDismiss: (button) => showLastCopy(button, true),
  keepReply: (button) => showLastCopy(button, false),
  async dismissReply(button) {
    const body = await post("/mail/dismiss", { id: button.closest(".outgoing").dataset.reply });
    toast(body.ok ? "Dismissed" : explain(body.error));
    refreshReplies();
  },
});

// Ahead of the frame's own handling, which would take any answer with ok for a success.
function onSubmit(event) {
  if (event.target.id !== "reply") return;
  event.preventDefault();
  event.stopPropagation();
  alone(() => reply(event.submitter?.value ?? "send"));
}

document.addEventListener("submit", onSubmit, { capture: true });
