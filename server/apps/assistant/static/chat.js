// The assistant's panel. The chat is drawn by the server; whether it is open, and unsent text, stay with the tab.

import { freshId, post } from "/static/calls.js";
import { PATIENCE_MS } from "/static/connection.js";
import { redraw } from "/static/live.js";
import { commands } from "/static/main.js";
import { explain } from "/static/notices.js";
import { askingFromHere } from "/static/workspace/screen.js";

const OPEN = "chat-open";
const UNSENT = "chat-unsent";

const byId = (id) => document.getElementById(id);
// The messages that have left the field and are not known to have arrived, oldest first.
const waiting = [];
// A message keeps its id until it is known to have arrived, so that sending it again cannot double it.
let unconfirmed = null;
let lastLine = null;

function show(open) {
  byId("chat").hidden = !open;
  byId("chat-toggle").setAttribute("aria-expanded", open);
  sessionStorage.setItem(OPEN, open ? "yes" : "");
  lastLine = null;
  followTheEnd();
}

function followTheEnd() {
  const log = byId("chat-log");
  if (!log || log.lastElementChild === lastLine) return;
  lastLine = log.lastElementChild;
  log.scrollTop = log.scrollHeight;
}

async function request(path, input) {
  const body = await post(`/assistant/${path}`, input, PATIENCE_MS);
  byId("chat-outcome").textContent = body.ok ? "" : explain(body.error);
  redraw();
  return body.ok;
}

const withTyping = () => [...waiting.map(({ text }) => text), byId("chat-text").value].filter(Boolean).join("\n");
const keepUnsent = () => sessionStorage.setItem(UNSENT, withTyping());

/** The field is emptied at once, so that the next message does not run on from this one. */
function ask() {
  const field = byId("chat-text");
  if (!field.value.trim()) return;
  waiting.push(unconfirmed?.text === field.value ? unconfirmed : { id: freshId(), text: field.value });
  field.value = "";
  if (waiting.length === 1) sendInTurn();
}

async function sendInTurn() {
  while (waiting.length) {
    const [message] = waiting;
    if (await request("ask", { ...message, screen: askingFromHere(message.id) })) {
      unconfirmed = null;
      waiting.shift();
    } else {
      unconfirmed = message;
      byId("chat-text").value = withTyping();
      waiting.length = 0;
    }
    keepUnsent();
  }
}

const command = (path) => () => {
  byId("chat-text").focus();
  request(path);
};

Object.assign(commands, {
  chat() {
    show(byId("chat").hidden);
    byId("chat-text")?.focus();
  },
  stopChat: command("stop"),
  clearChat: command("clear"),
});

const panel = byId("chat");
panel.addEventListener("input", keepUnsent);
panel.addEventListener("submit", (event) => {
  event.preventDefault();
  ask();
});
panel.addEventListener("keydown", (event) => {
  if (event.target.id !== "chat-text" || event.isComposing || event.keyCode === 229) return;
  if (event.key !== "Enter" || event.shiftKey) return;
  event.preventDefault();
  ask();
});
document.addEventListener("redrawn", followTheEnd);
if (byId("chat-text")) byId("chat-text").value = sessionStorage.getItem(UNSENT) ?? "";
show(Boolean(sessionStorage.getItem(OPEN)));
