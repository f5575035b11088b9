"""What `troth serve` says of a contract and handlers that it cannot serve."""

import gc
import logging
import sys

import pytest

from tests.support.contracts import edit
from tests.support.post import HANDLERS, write_post


@pytest.fixture
def post(tmp_path):
    return write_post(tmp_path / "post")


@pytest.fixture
def refusal(run, post, monkeypatch):
    """The one line with which the command exits 2. What it sets for its whole process is kept from this one."""
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(gc, "disable", lambda: None)
    monkeypatch.setattr(logging, "basicConfig", lambda **_: None)
    monkeypatch.setattr(logging.getLogger("mcp"), "setLevel", lambda _: None)
    monkeypatch.setattr("troth.cli.serve._resume_collecting", lambda: pytest.fail("It started to serve."))

    def serve(*flags):
        done = run("serve", "--port", 0, "--db", "troth.db", "--contract", post, *flags)
        assert (done.exit_code, done.stderr.count("\n")) == (2, 1), done.stderr
        return done.stderr

    return serve


def test_python_in_a_contracts_folder_runs_only_when_it_is_named(refusal, post):
    (post / "handlers.py").write_text("open('ran', 'w').close()")
    assert "--handlers" in refusal()
    assert not (post.parent / "ran").exists()


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("", "Add `def send_letter(request, call)`"),
        ("def broken(:", "SyntaxError"),
        ("\n1 / 0", "handlers.py:2: ZeroDivisionError"),
        ("import models", "Run `troth generate"),
        (HANDLERS + "def send_letter(request): ...", "plain function of (request, call)"),
        (HANDLERS + "async def send_letter(request, call): ...", "plain function of (request, call)"),
        (HANDLERS + "def send_letter(request: 'Letter', call): ...", "annotations of the handler send_letter"),
        (HANDLERS + "def send_letter(request: 'Path.Letter', call): ...", "annotations of the handler send_letter"),
    ],
    ids=["missing", "syntax", "raises", "no-models", "one-parameter", "async", "unknown-name", "unknown-attribute"],
)
def test_a_broken_file_is_one_line_that_says_what_is_wrong(refusal, post, source, said):
    (post / "handlers.py").write_text(source)
    assert said in refusal("--handlers", post / "handlers.py")


def test_a_file_that_is_not_python_is_refused(refusal, post):
    assert "is not a Python file" in refusal("--handlers", post / "contract.json")


@pytest.mark.parametrize(
    ("place", "value", "said"),
    [
        (("tools", "count_letters", "scope"), "workspace.admin", "keeps for the owner"),
        (("name",), "workspace", "Give your contract another"),
    ],
)
def test_a_contract_cannot_take_over_a_name_that_guards_the_owner(refusal, post, place, value, said):
    edit(post / "contract.json", place, value)
    assert said in refusal("--handlers", post / "handlers.py")
