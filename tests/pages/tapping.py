"""A press that comes just as the page changes."""

MOVED = "The list moved just then, so your last press did nothing."
# In the very moment of the update, as a finger that was already on its way.
_TAP_ONCE_SHOWN = """([x, y, selector]) => document.addEventListener("redrawn", function tap() {
  if (!document.querySelector(selector)) return;
  document.removeEventListener("redrawn", tap);
  document.elementFromPoint(x, y).dispatchEvent(new MouseEvent("click", { bubbles: true, detail: 1 }));
})"""


def middle(control):
    box = control.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def tap_once_shown(control, selector):
    control.page.evaluate(_TAP_ONCE_SHOWN, [*middle(control), selector])
