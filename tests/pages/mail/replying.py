"""The owner at a thread's reply form."""

from tests.pages.owner import button


def go_ahead(page, name):
    button(page, name).click()
    button(page, "Go ahead").click()


def shown_as(page, verdict):
    """The draft or the reply that has this heading."""
    return page.get_by_role("group", name=verdict, exact=True)


def come_back(page):
    """To the tab, which then asks the mail server again."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
