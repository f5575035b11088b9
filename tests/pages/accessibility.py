"""What every page has to pass."""

from tests.pages.owner import PHONE, scrolls_sideways

_SERIOUS = """async (options) => (await axe.run({ resultTypes: ["violations"], ...options })).violations
  .filter(({ impact }) => ["serious", "critical"].includes(impact))
  .map(({ id, nodes }) => `${id}: ${nodes.map((node) => node.html).join(" | ")}`)"""
# The dark scheme changes nothing but colours, and only these rules look at them.
_OPTIONS = {"light": {}, "dark": {"runOnly": ["color-contrast", "link-in-text-block"]}}


def assert_usable(page, axe):
    # Evaluated and not added as a script, so the Content-Security-Policy stays on.
    page.evaluate(axe)
    for scheme, options in _OPTIONS.items():
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate(_SERIOUS, options) == [], (page.url, scheme)
    wide = page.viewport_size
    page.set_viewport_size(PHONE)
    assert not scrolls_sideways(page), page.url
    page.set_viewport_size(wide)
