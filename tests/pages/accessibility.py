"""What every page has to pass."""

from tests.pages.owner import PHONE, scrolls_sideways

_SERIOUS = """async () => (await axe.run({ resultTypes: ["violations"] })).violations
  .filter(({ impact }) => ["serious", "critical"].includes(impact))
  .map(({ id, nodes }) => `${id}: ${nodes.map((node) => node.html).join(" | ")}`)"""


def assert_usable(page, axe):
    # Evaluated and not added as a script, so the Content-Security-Policy stays on.
    page.evaluate(axe)
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate(_SERIOUS) == [], (page.url, scheme)
    wide = page.viewport_size
    page.set_viewport_size(PHONE)
    assert not scrolls_sideways(page), page.url
    page.set_viewport_size(wide)
