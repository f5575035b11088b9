import shutil
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright
from sqlalchemy import delete

from tests.pages.owner import WAIT_MS, new_link, running
from tests.pages.slow_network import delaying_flags
from tests.support.owner import INDEX_TABLES
from tests.support.programs import require, require_node_package
from troth.cli.common import in_store
from troth.server.storage import tables

FLAGS = ("--disable-background-networking", "--disable-component-update", "--disable-gpu")
# The shell draws no browser around the page, and in one process it need not start another for each navigation.
SHELL_FLAGS = (*FLAGS, "--single-process", "--no-zygote", "--disable-software-rasterizer")
DESKTOP = {"width": 900, "height": 700}
GATE = Path(__file__).with_name("gate")
CONTRACTS = ("--contract", "activities", "--contract", "workspace", "--contract", GATE)


@pytest.fixture(scope="package")
def new_browser():
    """Gives a function that starts one. In a single process, closing a second context would end the whole browser."""
    shell = shutil.which("chromium-headless-shell")
    chromium = shell or require("chromium", "install Debian's chromium-headless-shell package")
    with sync_playwright() as playwright, delaying_flags() as delaying:
        flags = (*(SHELL_FLAGS if shell else FLAGS), *delaying)
        yield partial(playwright.chromium.launch, executable_path=chromium, args=flags)


@pytest.fixture(scope="package")
def tab(new_browser):
    """One for all tests, since opening a window costs more than most of them."""
    context = new_browser().new_context(viewport=DESKTOP, permissions=["clipboard-read", "clipboard-write"])
    context.set_default_timeout(WAIT_MS)
    return context.new_page()


@pytest.fixture
def stranger(tab):
    """The tab, signed in nowhere. A script error, a breach of the CSP or a request to another host fails the test."""
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(str(error)),
        "console": lambda line: "Content Security Policy" in line.text and faults.append(line.text),
        "request": lambda each: urlsplit(each.url).hostname != "127.0.0.1" and faults.append(each.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield tab
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    tab.goto("about:blank")
    tab.unroute_all()
    tab.context.clear_cookies()
    tab.set_viewport_size(DESKTOP)
    tab.emulate_media(color_scheme="light")
    assert faults == []


@pytest.fixture(scope="package")
def _shared(tab, tmp_path_factory):
    db = tmp_path_factory.mktemp("pages") / "troth.db"
    with running(db, *CONTRACTS, "--handlers", GATE / "handlers.py") as shared:
        yield shared


@pytest.fixture
def served(_shared):
    """One server for most tests, emptied for each."""
    emptied = (tables.items, tables.audit, *INDEX_TABLES)
    in_store(str(_shared[0].db), lambda db: [db.execute(delete(table)) for table in emptied])
    return _shared[0]


@pytest.fixture
def agent(_shared, served):
    return _shared[1]


@pytest.fixture
def page(stranger, served):
    """Signed in to the shared server, and not yet at any address."""
    stranger.request.get(new_link(served), max_redirects=0)
    return stranger


@pytest.fixture
def visit(page, served):
    return lambda route="/": page.goto(served.url + route)


@pytest.fixture(scope="package")
def axe():
    return (require_node_package("axe-core", "run `make tools`") / "axe.min.js").read_text(encoding="utf-8")
