import re

import pytest


@pytest.fixture
def open_(run):
    run("token", "list", "--db", "troth.db")
    return lambda *flags: run("open", "--db", "troth.db", *flags)


@pytest.mark.parametrize(
    ("flags", "base"),
    [
        ([], "http://127.0.0.1:8765"),
        (["--port", 9000], "http://127.0.0.1:9000"),
        (["--url", "https://inbox.example.org/mcp/"], "https://inbox.example.org"),
    ],
)
def test_a_new_link_is_printed_alone_and_no_browser_starts_from_a_script(open_, monkeypatch, flags, base):
    monkeypatch.setattr("webbrowser.open", pytest.fail)
    first, second = open_(*flags).output, open_(*flags).output
    assert re.fullmatch(rf"{base}/sign-in\?code=[\w-]{{43}}\n", first)
    assert first != second


@pytest.mark.parametrize("url", ["inbox.example.org", "https://", "https://inbox.example.org/?a=1"])
def test_an_address_that_gives_no_working_link_is_refused(open_, url):
    done = open_("--url", url)
    assert (done.exit_code, done.stdout) == (2, "")


def test_no_link_is_made_for_a_store_that_no_server_has_opened(run, tmp_path):
    done = run("open", "--db", "mistyped.db")
    assert (done.exit_code, done.stdout, list(tmp_path.iterdir())) == (2, "", [])
    assert "the same --db" in done.stderr
