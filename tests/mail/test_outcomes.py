"""What the pages say became of each reply and draft, and what the store keeps of them."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from html import unescape

import pytest

from tests.mail.dovecot import DRAFTS, SENT
from tests.mail.letters import READ, REPLY, SEARCH, answer, letter, multipart, part
from tests.mail.smtp import CUT
from tests.support.activities import code, fresh
from tests.support.apps import with_data
from tests.support.owner import Trail, approvals, signed_in, sql, waiting_for
from tests.support.processes import PATIENCE, free_port
from tests.support.wire import Api
from troth.server.clock import timestamp

LIVE = {"Troth-Live-Update": "1"}


def newest_id(owner):
    return owner.call(SEARCH, {})["threads"][0]["thread_id"]


@pytest.fixture
def thread(owner, mailbox):
    mailbox.add(letter("root"))
    return newest_id(owner)


def page(owner, thread=None, **query):
    response = owner.client.get("/mail", params=query | ({"thread": thread} if thread else {}))
    assert response.status_code == 200
    return response.text


def cards(html):
    """The HTML of each draft and reply, with its heading."""
    return re.findall(r'(?s)<section [^>]*outgoing[^>]*aria-label="([^"]*)"(.*?)</section>', html)


def verdicts(html):
    return [verdict for verdict, _ in cards(html)]


def attribute(html, name):
    return unescape(re.search(rf"""{name}=(["'])(.*?)\1""", html)[2])


def reopened(html):
    [(_, card)] = cards(html)
    return json.loads(attribute(card, "data-letter"))


def stored(served):
    return str(sql(served.db, "SELECT value FROM items WHERE contract = 'mail' AND collection = 'replies'"))


@pytest.mark.parametrize(("reply", "verdict"), [("554 No", "Not sent"), (CUT, "Unknown whether sent")])
def test_a_failed_reply_shows_in_its_thread_and_the_inbox_until_it_is_dismissed(
    served, owner, mailbox, smtp, thread, reply, verdict
):
    smtp.answers["DATA"] = reply
    owner.call(REPLY, answer(thread_id=thread, body="My <b>words"))
    mailbox.add(letter("unrelated"))
    assert verdicts(page(owner, newest_id(owner))) == []
    # The thread has another id from here on.
    mailbox.add(letter("later", after=["root"]))
    for html in (page(owner, newest_id(owner)), page(owner), page(owner, "1-1")):
        [(heading, card)] = cards(html)
        assert (heading, ">My &lt;b&gt;words<" in card) == (verdict, True)
    assert owner.client.post("/mail/dismiss", json={"id": attribute(card, "data-reply")}).json()["ok"]
    assert verdicts(page(owner)) == []
    assert "words" not in stored(served)


def test_an_agents_reply_shows_as_the_owners_does(served, agent, owner, smtp, thread):
    smtp.answers["DATA"] = "554 No"
    agent.call(REPLY, arguments := answer(in_reply_to="<root@test>"))
    assert verdicts(page(owner, thread)) == []
    owner.call("approval_decide", {"id": waiting_for(served.db, arguments)[0]["id"], "approve": True})
    trail = Trail(served.db)
    agent.call(REPLY, arguments)
    trail.holds("action outcome", [(REPLY, "failed")])
    [(verdict, card)] = cards(page(owner, thread))
    assert (verdict, "Written by an agent" in card) == ("Not sent", True)


def test_the_owner_is_told_in_their_own_words_that_a_thread_is_gone(owner):
    owner.call(REPLY, answer(thread_id="1-1"))
    assert "The thread is no longer in the inbox.\n" in cards(page(owner))[0][1]


def test_a_reply_under_way_holds_back_a_second_and_once_sent_shows_once(served, owner, mailbox, smtp, thread):
    smtp.hold_at, words = "DATA", {"thread_id": thread, "body": "Private", "refuse_repeat": True}
    with ThreadPoolExecutor(2) as pool:
        racing = [pool.submit(owner.call, REPLY, answer(**words)) for _ in range(2)]
        assert smtp.holding.wait(PATIENCE)
        [(verdict, card)] = cards(before := page(owner, thread))
        assert (verdict, "Private" in card) == ("Sending…", True)
        assert not owner.client.post("/mail/dismiss", json={"id": attribute(card, "data-reply")}).json()["ok"]
        assert code(owner.call(REPLY, answer(**words | {"body": "Other", "subject": "Other"}))) == "earlier-reply"
        smtp.released.set()
    assert sorted(each.result().get("status") or code(each.result()) for each in racing) == ["earlier-reply", "sent"]

    live = owner.client.get("/mail", params={"thread": thread}, headers=LIVE).text
    assert attribute(live, "data-mark") != attribute(before, "data-mark")
    assert verdicts(owner.client.get(attribute(before, 'id="replies" [^>]*data-source')).text) == ["Sent"]
    assert (page(owner, thread).count("Private"), verdicts(page(owner, thread)), verdicts(page(owner))) == (1, [], [])
    assert "Private" not in stored(served)
    assert len(smtp.envelopes) == 1


def test_the_same_reply_is_held_back_for_an_hour(served, owner):
    def send(**changes):
        result = owner.call(REPLY, answer(refuse_repeat=True) | changes)
        return result.get("status") or code(result)

    def age(data):
        for record in (replies := data.collection("replies")).all():
            replies.put(record.value | {"settled_at": timestamp(-timedelta(minutes=61))})

    assert [send(), send(body="Yes.\n"), send(action="draft")] == ["sent", "earlier-reply", "drafted"]
    assert [send(body="No."), send(to="bob@example.org"), send(refuse_repeat=False)] == ["sent"] * 3
    with_data(served.db, "mail", age)
    assert send() == "sent"
    assert stored(served).count("message_id") == 1


def test_a_reply_in_doubt_holds_back_others_to_its_thread_alone_and_may_turn_up(owner, mailbox, smtp, thread):
    smtp.answers["DATA"] = CUT
    owner.call(REPLY, answer(thread_id=thread))
    smtp.answers["DATA"] = "250 OK"
    mailbox.add(letter("later", after=["root"]))
    second = answer(thread_id=newest_id(owner), body="No.", refuse_repeat=True)
    assert code(owner.call(REPLY, second)) == "earlier-reply"
    assert owner.call(REPLY, answer(subject="Monday", refuse_repeat=True))["status"] == "sent"
    mailbox.add(smtp.envelopes[0].content, folder=SENT)
    assert verdicts(page(owner, thread)) == ["Sent after all"]


def test_every_page_warns_of_a_waiting_reply_that_may_be_a_second(agent, owner, smtp, thread):
    def warnings():
        return re.findall(
            r"(?s)Before you approve.*?<bdi>(.*?)</bdi>.*?</strong> (.*?)</p>", owner.client.get("/settings").text
        )

    for changes in ({"thread_id": thread, "subject": "Again"}, {"action": "draft"}, {"subject": "Monday"}):
        agent.call(REPLY, answer(**changes))
    assert warnings() == []
    smtp.answers["DATA"] = CUT
    owner.call(REPLY, answer(thread_id=thread))
    assert warnings() == [("Again", "An earlier reply to this thread may have gone out.")]


@pytest.mark.slow
def test_with_imap_down_a_sent_reply_keeps_its_text_and_no_page_passes_for_current(world, new_db):
    with world.serving(new_db(), IMAP=f"imap://127.0.0.1:{free_port()}") as served, signed_in(served) as client:
        owner = Api(client)
        assert owner.call(REPLY, answer(body="Only here"))["copy_saved"] is False
        [(verdict, card)] = cards(page(owner))
        assert (verdict, "Only here" in card) == ("Sent", True)
        assert "may be out of date" in page(owner, again=1)


@pytest.mark.parametrize("change", [{"cc": "Bob <bob@example.org"}, {"draft_id": "1-1"}], ids=str)
def test_the_owner_is_not_asked_for_what_would_be_refused(served, agent, change):
    assert code(agent.call(REPLY, answer(**change))) == "invalid-input"
    assert approvals(served.db) == []


def test_a_draft_reopens_as_it_was_saved_and_goes_only_once_its_successor_is_safe(owner, mailbox, smtp, thread):
    words = {"to": "山田 <y@example.org>", "cc": "bob@example.org", "subject": "Re: 日曜", "body": "  One,\n\ntwo "}
    owner.call(REPLY, answer(action="draft", thread_id=thread, **words))
    first = reopened(page(owner, thread))
    assert first == words | {"in_reply_to": "<root@test>", "draft_id": first["draft_id"]}
    owner.call(REPLY, answer(action="draft", **first | {"body": "Three"}))
    second = reopened(page(owner, thread))
    assert second["body"] == "Three"
    smtp.answers["DATA"] = "554 No"
    owner.call(REPLY, answer(**second))
    assert verdicts(page(owner, thread)) == ["Draft", "Not sent"]
    smtp.answers["DATA"] = "250 OK"
    renumbered = re.sub("^[0-9]+", "1", second["draft_id"])
    owner.call(REPLY, answer(**second | {"draft_id": renumbered}))
    assert len(mailbox.messages(DRAFTS)) == 1
    owner.call(REPLY, answer(**second))
    assert mailbox.messages(DRAFTS) == []


@pytest.mark.parametrize(("kind", "other"), [("mixed", "application/pdf"), ("alternative", "text/html")])
def test_a_draft_that_the_form_cannot_hold_is_never_replaced(owner, mailbox, thread, kind, other):
    content = multipart(kind, part("See this."), part("See <b>this</b>.", other))
    mailbox.add(letter(fresh(), after=["root"], **content), folder=DRAFTS)
    assert "draft_id" not in reopened(page(owner, thread))


def test_a_drafts_blind_copies_are_shown_and_never_dropped_with_it(owner, mailbox, thread):
    mailbox.add(letter(fresh(), after=["root"], Bcc="boss@example.org"), folder=DRAFTS)
    assert "draft_id" not in reopened(html := page(owner, thread))
    assert "boss@example.org" in cards(html)[0][1]


def test_the_list_and_the_tools_give_a_mails_own_date(owner, mailbox):
    mailbox.add(letter("old", Date="Sat, 03 Feb 2001 04:05:06 +0000"))
    [listed] = owner.call(SEARCH, {})["threads"]
    [message] = owner.call(READ, {"thread_id": listed["thread_id"]})["messages"]
    assert listed["date"] == message["date"] == attribute(page(owner), "datetime") == "2001-02-03T04:05:06+00:00"
    # The day depends on the server's time zone.
    assert re.search(r">0[23] Feb 2001, ", page(owner))
