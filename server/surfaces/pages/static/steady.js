// Keep what the owner is reading, or about to click, where it is while the page changes around it.

// About as long as it takes to see that something has moved, and to hold back a click.
const SETTLE_MS = 500;
const CONTROLS = "#page :is(button, a[href])";
const LINES = "#page :is(h1, h2, h3, p, tr, summary, pre, blockquote, button, a[href], input, select, textarea)";
const LINES_COMPARED = 15;

// Where the mouse is, unless the keyboard was used since.
let pointer = null;
// The controls that have just taken the place of another item's, each with the timer that ends that.
const unsettled = new Map();

const boxOf = (node) => node.getBoundingClientRect();
const isInView = (box) => box.height > 0 && box.bottom > 0 && box.top < innerHeight;
const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
const itemOf = (control) => control.closest("[data-item], li[id], tr[id]") ?? control.parentNode.closest("[id]");
const isSticky = (node) => node && (getComputedStyle(node).position === "sticky" || isSticky(node.parentElement));

function inView(selector) {
  // What is folded away in a details element has a box all the same.
  const shown = [...document.querySelectorAll(selector)].filter((node) => node.checkVisibility());
  return shown.map((node) => ({ node, box: boxOf(node) })).filter(({ box }) => isInView(box));
}

const controlsInView = () => inView(CONTROLS).map((each) => ({ ...each, item: itemOf(each.node).id }));

/** The height in the window at which the owner is working, if anything tells. */
function attention() {
  const [page, focused] = [document.getElementById("page"), document.activeElement];
  if (!page) return null;
  const { left, right, top, bottom } = boxOf(page);
  if (pointer && pointer.x >= left && pointer.x <= right && pointer.y >= top && pointer.y <= bottom) return pointer.y;
  return page.contains(focused) && isInView(boxOf(focused)) ? Math.max(boxOf(focused).top, 0) : null;
}

/** Gives a function that tells how far the owner's place has moved since. */
function notePlace() {
  // What sticks to the window tells nothing of the place in the page.
  const [lines, height] = [inView(LINES).filter(({ node }) => !isSticky(node)), attention()];
  const distance = ({ box }) => Math.max(box.top - height, height - box.bottom, 0);
  // At the very top, and busy with nothing there, the owner is watching for arrivals.
  if (height === null && scrollY === 0) return () => undefined;
  if (height !== null) lines.sort((a, b) => distance(a) - distance(b));
  return () => {
    const left = lines.filter(({ node }) => node.checkVisibility());
    const shifts = left.map(({ node, box }) => boxOf(node).top - box.top);
    if (height !== null) return shifts[0];
    // The middle one, so that the window does not follow a single item that went elsewhere.
    const first = shifts.slice(0, LINES_COMPARED).sort((a, b) => a - b);
    return first[first.length >> 1];
  };
}

function scrollAlong(shift) {
  const top = shift === undefined ? 0 : Math.round(scrollY + shift);
  // A short page needs room to scroll into.
  document.body.style.minHeight = top > 0 ? `calc(100dvh + ${top}px)` : "";
  if (Math.abs(shift) >= 1) scrollTo({ top, behavior: "instant" });
}

function settle(control) {
  clearTimeout(unsettled.get(control));
  if (unsettled.delete(control)) control.ariaDisabled = null;
}

/** Scrolling cannot hold everything still, and a finger gives no warning of where it will land. */
function unsettleUsurpers(before) {
  for (const { node, box, item } of controlsInView()) {
    const others = before.filter((each) => overlap(each.box, box));
    if (others.some((each) => each.node === node) || others.every((each) => each.item === item)) continue;
    clearTimeout(unsettled.get(node));
    unsettled.set(node, setTimeout(settle, SETTLE_MS, node));
  }
  for (const control of unsettled.keys()) control.ariaDisabled = "true";
}

/** For every change of the layout that does not follow at once on the owner's own press. */
export function steadily(change) {
  const [shift, controls] = [notePlace(), controlsInView()];
  change();
  scrollAlong(shift());
  unsettleUsurpers(controls);
}

/** Whether a click was aimed at what stood in this place a moment ago. The keyboard cannot miss. */
export function isMisplaced({ target, detail }) {
  const control = target.closest?.(CONTROLS);
  if (detail === 0) settle(control);
  return unsettled.has(control);
}

addEventListener("pointermove", ({ pointerType, x, y }) => (pointer = pointerType === "touch" ? null : { x, y }));
addEventListener("keydown", () => (pointer = null), { capture: true });
document.documentElement.addEventListener("pointerleave", () => (pointer = null));
