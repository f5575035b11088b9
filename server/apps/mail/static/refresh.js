// Keep the mail on the page current, and what became of each reply.

import { holdsUnsaved } from "/static/fields.js";
import { reread } from "/static/live.js";
import { commands } from "/static/main.js";

const REFRESH_MS = 60000;

const progress = () => document.getElementById("progress").dataset.mark;
let drawnProgress = progress();
let asked = 0;
let shown = 0;

/** Ask the mail server again. If it cannot be read, the mail stays, under a notice that says so. */
export async function refresh() {
  const turn = ++asked;
  const isStillWanted = () => {
    // Newer mail must not change whom a reply goes to while it is being written.
    const form = document.getElementById("reply");
    form?.toggleAttribute("data-scripted", holdsUnsaved(form));
    return (shown = Math.max(shown, turn)) === turn;
  };
  await reread(document.getElementById("mailbox"), isStillWanted).catch(() => {});
}

export async function refreshReplies() {
  const replies = document.getElementById("replies");
  const { source } = replies.dataset;
  await reread(replies, () => replies.dataset.source === source).catch(() => {});
}

/** The store first, since the mail server may be slow or down. */
export const refreshAll = () => refreshReplies().then(refresh);

commands.refreshMail = refresh;

document.addEventListener("redrawn", () => {
  if (drawnProgress === progress()) return;
  drawnProgress = progress();
  refreshAll();
});
document.addEventListener("visibilitychange", () => document.hidden || refresh());
setInterval(() => document.hidden || refresh(), REFRESH_MS);
