"""A thread's summary and chips, as the server makes and keeps them."""

import html
import json
import re

import pytest

from tests.mail.letters import SEARCH, letter
from tests.mail.model import say, use
from tests.support.activities import code, fresh

YES = {"kind": "reply", "label": "Yes", "body": "Sunday is fine."}


@pytest.fixture
def thread(owner, mailbox):
    mailbox.add(letter("root", f"Your code is 481516. {fresh()}"))
    return {"thread": owner.call(SEARCH, {})["threads"][0]["thread_id"]}


def summarise(owner, thread):
    return owner.client.post("/mail/summary", params=thread).json()


def shown(owner, thread):
    return owner.client.get("/mail", params=thread).text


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
    chips = re.findall(r"data-chip='([^']*)'", shown(owner, thread))
    assert [json.loads(html.unescape(each)) for each in chips] == [real, YES, YES]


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
