"""gmail_search, against Dovecot."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.mail.dovecot import INBOX
from tests.mail.letters import SEARCH, in_threads, letter
from tests.mail.relay import relaying
from tests.support.activities import code
from tests.support.stores import only_on
from troth.server.apps.mail.account import Unavailable, configured_account
from troth.server.apps.mail.imap import connected
from troth.server.apps.mail.threads import Filter, list_threads, read_thread

# These are about the mail servers, whatever the store.
pytestmark = only_on("sqlite")


def subjects(agent, **arguments):
    return [each["subject"] for each in agent.call(SEARCH, arguments)["threads"]]


def pages(agent, **arguments):
    found = [agent.call(SEARCH, arguments)]
    while cursor := found[-1]["next_cursor"]:
        found.append(agent.call(SEARCH, arguments | {"cursor": cursor}))
    return [[each["subject"] for each in page["threads"]] for page in found]


def test_an_empty_inbox_has_no_threads(agent):
    assert agent.call(SEARCH, {}) == {"ok": True, "threads": [], "next_cursor": None}


def test_each_thread_is_listed_once_by_its_newest_message_and_newest_first(agent, mailbox):
    mailbox.add(letter("a"), letter("b"), seen=True)
    mailbox.add(letter("a2", after=["a"], From="Bob <bob@example.org>"), letter("c"))
    listed = [(each["subject"], each["sender"], each["unread"]) for each in agent.call(SEARCH, {})["threads"]]
    ann, bob = "Ann <ann@example.org>", "Bob <bob@example.org>"
    assert listed == [("c", ann, True), ("a2", bob, True), ("b", ann, False)]


def test_words_sender_and_unread_state_combine(agent, mailbox):
    mailbox.add(letter("old", "Bring the hose and a rake"), seen=True)
    mailbox.add(letter("new", "The RAKE, not the hose", From="Bob <bob@example.org>"), letter("rake", "Only that"))
    assert subjects(agent, query="rake") == ["rake", "new", "old"]
    assert subjects(agent, query=" hose  rake ") == ["new", "old"]
    assert subjects(agent, sender="bob") == ["new"]
    assert subjects(agent, unread=True) == ["rake", "new"]
    assert subjects(agent, query="hose", sender="ann", unread=False) == ["old"]
    assert subjects(agent, query="hose", sender="ann", unread=True) == []


def test_a_phrase_is_found_whole_and_a_sender_as_it_is_listed(agent, mailbox):
    mailbox.add(letter("whole", "Is Sunday fine?", From="=?utf-8?Q?M=C3=BCller=2C_J?= <j@example.org>"))
    mailbox.add(letter("apart", "Sunday is fine"))
    assert subjects(agent, query='"is sunday" fine') == ["whole"]
    assert subjects(agent, sender=agent.call(SEARCH, {})["threads"][1]["sender"]) == ["whole"]


def test_japanese_is_found_in_either_encoding(agent, mailbox):
    jis = letter("jis", "日曜の水やり".encode("iso2022_jp"), Content_Type="text/plain; charset=ISO-2022-JP")
    mailbox.add(jis, letter("utf", "月曜の水やり", From="=?UTF-8?B?5bGx55Sw?= <y@example.org>"), letter("other"))
    assert subjects(agent, query="水やり") == ["utf", "jis"]
    assert subjects(agent, query="水やり\u3000日曜") == ["jis"]
    assert subjects(agent, sender="山田") == ["utf"]


@pytest.mark.parametrize("swap", [None, (b"[BADCHARSET] ", b"")], ids=["with-the-code", "in-words-alone"])
def test_a_server_without_utf8_searches_for_ascii_and_says_why_not_for_the_rest(world, setting, mailbox, swap):
    mailbox.add(letter("a", "50% off"), letter("a2", after=["a"]), letter("other"))

    def found(wanted):
        with connected(configured_account()) as imap:
            threads = list_threads(imap, wanted, 5, None).threads
            return [[stored.headers.subject for stored, _ in read_thread(imap, each).messages] for each in threads]

    # Dovecot refuses a charset that it does not know, as Exchange does UTF-8.
    with relaying(world.dovecot.port, swap=swap, swap_sent=(b"CHARSET UTF-8", b"CHARSET UNKNOWN")) as relay:
        setting(IMAP=f"imap://127.0.0.1:{relay.port}")
        assert found(Filter("50%", "ann", unread=True)) == [["a", "a2"]]
        for wanted in (Filter("off café"), Filter(sender="山田")):
            with pytest.raises(Unavailable) as raised:
                found(wanted)
            assert "searches only for ASCII text" in raised.value.message
    assert b"NO [BADCHARSET] " in relay.received


@pytest.mark.parametrize("word", ["(a)", "b)", "{3}", "50%", "*", "c]", '"', "\\", "DRAFT", 'é"\\'])
def test_a_word_is_never_taken_for_imap_syntax(agent, mailbox, word):
    mailbox.add(letter("wanted", f"It holds {word} here"), letter("other"))
    assert subjects(agent, query=f"{word} holds {word}") == ["wanted"]


def test_any_line_of_text_can_be_searched_for(agent, mailbox):
    mailbox.add(letter("only"))
    line = st.text(st.characters(exclude_categories=["Cs"], min_codepoint=32, exclude_characters="\x7f"), max_size=200)

    @settings(max_examples=30)
    @given(line, line)
    def search(query, sender):
        assert code(agent.call(SEARCH, {"query": query, "sender": sender})) is None

    search()


@pytest.mark.parametrize("limit", [1, 2, 7])
def test_pages_give_each_thread_once_though_its_messages_are_far_apart(agent, mailbox, limit):
    mailbox.add(*(letter(f"t{n}") for n in range(7)))
    mailbox.add(letter("t0-a", after=["t0"]), letter("t3-a", after=["t3"], References=None))
    mailbox.add(letter("t0-b", after=["t0"]), letter("t3-b", after=["t3-a"], References=None))
    wanted = ["t3-b", "t0-b", "t6", "t5", "t4", "t2", "t1"]
    assert pages(agent, limit=limit) == [wanted[start : start + limit] for start in range(0, 7, limit)]


def test_mail_that_arrives_between_pages_moves_nothing(agent, mailbox):
    mailbox.add(*map(letter, "abcd"))
    first = agent.call(SEARCH, {"limit": 2})
    mailbox.add(letter("e"), letter("a2", after=["a"]))
    assert subjects(agent, limit=2, cursor=first["next_cursor"]) == ["b", "a"]


def test_a_match_is_found_far_behind_others_and_deleted_mail_is_not(agent, mailbox):
    mailbox.add(letter("kept", "needle"), letter("binned", "needle"), *in_threads(400))
    mailbox.client.select_folder(INBOX)
    mailbox.client.delete_messages(mailbox.client.search(["SUBJECT", "binned"]))
    assert pages(agent, query="needle") == [["kept"]]


def test_a_cursor_of_an_inbox_that_was_renumbered_is_stale(agent, mailbox):
    mailbox.add(*map(letter, "ab"))
    validity, top, start = map(int, agent.call(SEARCH, {"limit": 1})["next_cursor"].split("-"))
    for cursor in (f"{validity + 1}-{top}-{start}", f"{validity}-{start}-{top}", f"{validity}-9999999999-{start}"):
        assert code(agent.call(SEARCH, {"cursor": cursor})) == "stale-cursor"


def test_listing_20000_messages_takes_the_commands_and_bytes_that_200_do(world, setting):
    def traffic(count):
        with world.dovecot.mailbox() as mailbox, relaying(world.dovecot.port) as relay:
            mailbox.add(*in_threads(count))
            setting(USER=mailbox.user, IMAP=f"imap://127.0.0.1:{relay.port}")
            with connected(configured_account()) as imap:
                first = list_threads(imap, Filter(), 20, None)
                second = list_threads(imap, Filter(), 20, first.next_cursor)
        listed = [each.headers.subject for page in (first, second) for each in page.threads.values()]
        assert listed == [f"m{n:05}" for n in range(count - 1, count - 80, -2)]
        return relay.sent.count(b"\r\n"), len(relay.sent) + len(relay.received)

    (few_commands, few_bytes), (many_commands, many_bytes) = traffic(200), traffic(20_000)
    assert many_commands == few_commands
    # The larger mailbox has longer numbers.
    assert many_bytes < 1.1 * few_bytes
