// Work the open thread's summary and chips.

import { post } from "/static/calls.js";
import { explain, toast } from "/static/notices.js";
import { wasLed } from "/static/workspace/screen.js";
import { suggest } from "./form.js";
import { refresh } from "./refresh.js";
import "./replies.js";

async function summarise() {
  const [status, button] = document.getElementById("no-summary").children;
  status.textContent = "Writing a summary…";
  button.hidden = true;
  const body = await post(`/mail/summary${location.search}`);
  if (body.ok) await refresh();
  status.textContent = body.ok ? "" : `No summary. ${explain(body.error)}`;
  button.hidden = false;
}

const CHIPS = {
  reply: ({ body }) => suggest(body),
  async copy_code({ code }) {
    try {
      await navigator.clipboard.writeText(code);
      toast("Code copied");
    } catch {
      toast(`This page has no clipboard. The code is ${code}`);
    }
  },
};

document.addEventListener("click", ({ target }) => {
  if (target.id === "summarise") summarise();
  const chip = JSON.parse(target.closest("[data-chip]")?.dataset.chip ?? "null");
  if (chip) CHIPS[chip.kind](chip);
});
// Only the owner starts a model: an agent that opens a thread for them does not, nor does mail that arrives later.
if (document.getElementById("no-summary") && !wasLed) summarise();
