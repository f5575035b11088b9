"""A thread's summary and chips, as the server makes and keeps them."""

import html
import json
import re

import pytest
from sqlalchemy import func, update

from tests.mail.letters import SEARCH, letter
from tests.mail.model import say, use
from tests.support.activities import code, fresh
from troth.cli.common import in_store
from troth.server.apps.mail.codes import codes_in
from troth.server.apps.mail.threads import THREAD_CHARS
from troth.server.storage import tables

YES = {"kind": "reply", "label": "Yes", "body": "Sunday is fine."}


@pytest.fixture
def thread(owner, mailbox):
    mailbox.add(letter("root", f"Your code is 481516. {fresh()}"))
    return {"thread": owner.call(SEARCH, {})["threads"][0]["thread_id"]}


def summarise(owner, thread):
    return owner.client.post("/mail/summary", params=thread).json()


def shown(owner, thread):
    return owner.client.get("/mail", params=thread).text


def chips(owner, thread):
    return [json.loads(html.unescape(each)) for each in re.findall(r"data-chip='([^']*)'", shown(owner, thread))]


def test_a_summary_is_asked_for_once_for_each_newest_message(owner, mailbox, model, thread):
    assert "Ann asks" not in shown(owner, thread)
    assert [summarise(owner, thread) for _ in range(2)] == [{"ok": True}] * 2
    assert "Ann asks about Sunday." in shown(owner, thread)
    [request] = model.summaries
    assert "481516" in request["messages"][0]["content"]
    assert [each["name"] for each in request["tools"]] == ["describe_thread"]

    mailbox.add(letter("later", fresh(), after=["root"]))
    assert "Ann asks" not in shown(owner, thread)
    summarise(owner, thread)
    assert len(model.summaries) == 2


def test_only_chips_of_the_fixed_set_are_kept_and_only_a_code_that_the_mail_holds(owner, model, thread):
    real, invented = ({"kind": "copy_code", "code": each} for each in ("481516", "999999"))
    strays = [{"kind": "open", "url": "/settings"}, YES | {"to": "eve@example.org"}, YES | {"label": ""}, "reply", None]
    model.summary = [use("describe_thread", summary="A code.", chips=[*strays, invented, real, YES, YES, YES])]
    summarise(owner, thread)
    assert chips(owner, thread) == [real, YES, YES]


def test_a_part_of_a_code_gets_no_chip_even_in_a_summary_that_is_already_stored(owner, served, model, thread):
    offered = [{"kind": "copy_code", "code": each} for each in ("4815", "81516", "481516")]
    model.summary = [use("describe_thread", summary="A code.", chips=[*offered, YES])]
    summarise(owner, thread)
    assert chips(owner, thread) == [offered[2], YES]

    shorten = update(tables.items).values(value=func.replace(tables.items.c.value, '"481516"', '"4815"'))
    in_store(str(served.db), lambda db: db.execute(shorten))
    assert chips(owner, thread) == [YES]


@pytest.mark.parametrize(
    ("text", "whole", "parts"),
    [
        ("Code:482913. Or (AB12cd), 7391--once", ["482913", "AB12cd", "7391"], ["4829", "2913", "AB12"]),
        ("認証コードは482913です", ["482913"], ["4829"]),
        ("WXYZ-1234, a_5678 or 9012é", ["WXYZ-1234", "a_5678"], ["WXYZ", "1234", "5678", "9012"]),
        ("4829 1374, 5500.25, and 482913 10 minutes", ["482913"], ["4829", "1374", "5500"]),
        ("1111\n2222\t3333", ["1111", "2222", "3333"], []),
    ],
)
def test_a_code_is_whole_only_with_all_that_is_joined_to_it(text, whole, parts):
    assert [each for each in (*whole, *parts) if each in codes_in(text)] == whole


def test_the_end_of_a_text_that_was_cut_is_no_whole_code():
    assert codes_in("7391 or 4829", is_cut=True) == {"7391", "or"}


def test_a_code_in_which_a_long_mail_was_cut_gets_no_chip(owner, mailbox, model, thread):
    mailbox.add(letter("long", "7391 or 4829".rjust(THREAD_CHARS, ".") + "13", after=["root"]))
    offered = [{"kind": "copy_code", "code": each} for each in ("4829", "7391")]
    model.summary = [use("describe_thread", summary="Two codes.", chips=offered)]
    summarise(owner, thread)
    assert chips(owner, thread) == offered[1:]


@pytest.mark.parametrize("answer", [401, [say("I would rather not.")], [use("describe_thread", summary=1)]])
def test_without_a_summary_the_thread_is_still_shown_and_can_be_asked_about_again(owner, model, thread, answer):
    usual, model.summary = model.summary, answer
    assert code(summarise(owner, thread)) == "model-failed"
    assert "481516" in shown(owner, thread)
    model.summary = usual
    assert summarise(owner, thread) == {"ok": True}


def test_mail_that_is_withheld_from_the_assistant_goes_to_no_model(owner, model, thread):
    grant = {"caller": "agent", "scope": "gmail.read"}
    owner.call("scope_update", grant | {"granted": False})
    try:
        summarise(owner, thread)
        assert "Summarise" not in shown(owner, thread)
    finally:
        owner.call("scope_update", grant | {"granted": True})
    assert model.heads == []
