// Bring new approvals and failures into view, and keep a click from deciding what has only just come under it.

import { post } from "/static/calls.js";
import { redraw } from "/static/live.js";
import { commands } from "/static/main.js";
import { explain, sayMoved, toast } from "/static/notices.js";

const PAUSE_MS = 1000;

const idsOf = (selector) => [...document.querySelectorAll(`#approvals ${selector}`)].map((each) => each.id);

let waiting = idsOf(".approval").join();
let news = idsOf("[data-news]");
let pause = null;

function markPaused() {
  for (const button of document.querySelectorAll(".approval button")) button.ariaDisabled = pause ? "true" : null;
}

function pauseIfChanged() {
  if (waiting === idsOf(".approval").join()) return;
  waiting = idsOf(".approval").join();
  clearTimeout(pause);
  pause = setTimeout(() => {
    pause = null;
    markPaused();
  }, PAUSE_MS);
}

function unfoldForNews() {
  const known = news;
  news = idsOf("[data-news]");
  if (news.some((id) => !known.includes(id))) document.getElementById("approvals").open = true;
}

// What the keyboard reaches must not be scrolled to behind the panel.
const covering = new ResizeObserver(([{ target }]) => {
  document.documentElement.style.scrollPaddingTop = target.offsetHeight ? `${target.offsetHeight + 16}px` : "";
  const focused = document.activeElement;
  const { top, bottom } = focused.getBoundingClientRect();
  const isCovered = bottom > 0 && top < target.getBoundingClientRect().bottom;
  if (focused.matches("#page :is(input, textarea)") && isCovered) focused.scrollIntoView({ block: "nearest" });
});

function update() {
  pauseIfChanged();
  markPaused();
  unfoldForNews();
  const panel = document.getElementById("approvals");
  if (panel) covering.observe(panel);
}

commands.dismissOutcome = async ({ dataset: { id } }) => {
  const body = await post("/approvals/dismiss", { id });
  if (body.ok) redraw();
  else toast(explain(body.error));
};

document.addEventListener("click", ({ target }) => target.matches(".approval [aria-disabled]") && sayMoved());
document.addEventListener("redrawn", update);
update();
