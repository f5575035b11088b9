import pytest
from playwright.sync_api import expect

from tests.mail.letters import letter
from tests.mail.relay import relaying
from tests.mail.world import forget_replies, running_world
from tests.pages.owner import new_link
from tests.support.activities import fresh
from tests.support.owner import forget_waiting_calls
from tests.support.wire import McpHttp, http


@pytest.fixture(scope="package")
def _mail(tab, tmp_path_factory):
    db = tmp_path_factory.mktemp("mail") / "troth.db"
    with (
        running_world() as world,
        relaying(world.dovecot.port) as imap,
        world.serving(db, IMAP=f"imap://127.0.0.1:{imap.port}") as served,
        http(served.url) as client,
    ):
        yield world, served, McpHttp(client), imap
        assert "level=error" not in served.log


@pytest.fixture
def imap(_mail):
    """The relay through which Troth reaches the IMAP server."""
    yield _mail[3]
    _mail[3].cut_after = None


@pytest.fixture
def world(_mail):
    with _mail[0].for_one_test() as world:
        yield world


@pytest.fixture
def served(_mail, world):
    forget_waiting_calls(_mail[1].db)
    forget_replies(_mail[1].db)
    return _mail[1]


@pytest.fixture
def agent(_mail):
    return _mail[2]


@pytest.fixture
def page(stranger, served):
    stranger.request.get(new_link(served), max_redirects=0)
    stranger.request.post(f"{served.url}/assistant/clear")
    yield stranger
    stranger.evaluate("sessionStorage.clear()")


@pytest.fixture
def open_thread(page, visit, world):
    def opened(body="Is Sunday fine?", **headers):
        # Summaries are kept by their newest message, so each test has one of its own.
        world.mailbox.add(letter(name := fresh(), body, **{"Subject": "Sunday"} | headers))
        visit("/mail")
        page.locator("#threads a").first.click()
        expect(page.get_by_label("Summary")).to_be_visible()
        return name

    return opened
