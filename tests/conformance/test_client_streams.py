"""The suite's client reads a reply in any form that HTTP and event streams allow."""

import asyncio
import gzip
import json
from codecs import BOM_UTF8

import pytest

from tests.conformance.scripted import DONE, Server, call, event
from troth.conformance import Unreachable
from troth.conformance.client.target import NoReply, TimedOut

PROGRESS = {"jsonrpc": "2.0", "method": "notifications/progress", "params": {"progressToken": 1, "progress": 1}}


def answering(send):
    """A server that answers a call by `send(request, response)`."""

    class Answering(Server):
        async def tools_call(self, request):
            send(request, request.result(DONE))

    return Answering()


def bytewise(data):
    return [data[at : at + 1] for at in range(len(data))]


FORMS = {
    "batch": lambda request, reply: request.answer([PROGRESS, reply]),
    "batch in an event": lambda request, reply: request.stream(event([PROGRESS, reply])),
    "byte order mark": lambda request, reply: request.stream(*bytewise(BOM_UTF8 + event(reply))),
    "gzip": lambda request, reply: request.answer(gzip.compress(json.dumps(reply).encode()), content_encoding="gzip"),
    "gzip stream": lambda request, reply: request.stream(
        *bytewise(gzip.compress(event(PROGRESS) + event(reply))), content_encoding="gzip"
    ),
    "no blank line at the end": lambda request, reply: request.stream(event(reply).strip()),
    "carriage returns": lambda request, reply: request.stream(*bytewise(event(reply).replace(b"\n", b"\r"))),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_reply_is_read_in_each_form(form):
    assert answering(FORMS[form]).call()["result"] == DONE


def test_a_body_that_is_not_compressed_as_it_says_is_no_reply():
    with pytest.raises(NoReply, match="Content-Encoding"):
        answering(lambda request, reply: request.answer(reply, content_encoding="gzip")).call()


@pytest.mark.parametrize("content_type", ["application/json", "text/event-stream"])
def test_the_size_limit_holds_for_what_a_small_body_expands_to(content_type):
    packed = gzip.compress(b"data: " + b" " * 65 * 2**20, compresslevel=1)
    server = answering(lambda request, _: request.answer(packed, content_encoding="gzip", content_type=content_type))

    with pytest.raises(Unreachable, match="over the limit of 64 MiB"):
        server.call()


def test_a_large_event_arrives_whole():
    result = {"text": "é" * 2**21}
    server = answering(lambda request, _: request.stream(event(json.dumps(request.result(result), ensure_ascii=False))))

    assert server.call()["result"] == result


async def five_calls(replica):
    return [(await call(replica))["result"] for _ in range(5)]


def test_replies_in_event_streams_share_a_connection():
    server = answering(lambda request, reply: request.stream(event(reply)))

    assert server.reach(five_calls) == [DONE] * 5
    assert len({each.connection for each in server.got("tools/call")}) == 1


def test_a_stream_that_stays_open_after_its_reply_holds_up_no_call():
    server = answering(lambda request, reply: (request.start_stream(), request.send(event(reply))))

    assert server.reach(five_calls) == [DONE] * 5
    assert len({each.connection for each in server.got("tools/call")}) == 5


def asking(*methods, then):
    class Asking(Server):
        async def tools_call(self, request):
            request.start_stream()
            self.heard = []
            for method in methods:
                # The server's ids are its own, so one may equal that of the call.
                request.send(event({"jsonrpc": "2.0", "id": request.message["id"], "method": method}))
                self.heard.append(await self.answers.get())
            request.send(event(request.result(then)))
            request.end_stream()

    return Asking(timeout=5)


def test_requests_in_a_response_stream_are_answered_within_the_session():
    server = asking("ping", "roots/list", "made/up", then=DONE)

    assert server.call()["result"] == DONE
    ping, *others = server.heard
    assert ping.message == server.got("tools/call")[0].result({})
    assert [each.message["error"]["code"] for each in others] == [-32601, -32601]
    assert (ping.headers["mcp-session-id"], ping.headers["mcp-protocol-version"]) == ("s1", "2025-11-25")


def test_an_error_for_want_of_a_persons_answer_is_undecided_but_doing_without_is_success():
    assert "a person's answer" in asking("elicitation/create", then={"isError": True}).call()["undecided"]
    assert asking("elicitation/create", then=DONE).call()["result"] == DONE
    assert asking("ping", then={"isError": True}).call()["result"] == {"isError": True}


class Pausing(Server):
    """It ends a call's stream after a priming event, and the next after a notification."""

    retry = 60

    async def tools_call(self, request):
        self.paused = asyncio.get_running_loop().time()
        request.stream(event("", id="é1", retry=self.retry))

    async def get(self, request):
        if request.headers["last-event-id"] == "é1":
            self.waited = asyncio.get_running_loop().time() - self.paused
            request.stream(event(PROGRESS, id="2"))
        else:
            request.stream(event(self.got("tools/call")[0].result(DONE), id="3"))


def test_a_stream_that_the_server_ends_is_resumed_after_the_pause_that_it_asks_for():
    server = Pausing()

    assert server.call()["result"] == DONE
    resumptions = [each.headers for each in server.requests if each.verb == "GET"]
    assert [(each["last-event-id"], each["mcp-session-id"]) for each in resumptions] == [("é1", "s1"), ("2", "s1")]
    assert server.waited >= 0.06
    assert len(server.got("tools/call")) == 1


def test_a_stream_that_breaks_is_resumed_without_a_long_pause():
    class Breaking(Pausing):
        async def tools_call(self, request):
            request.start_stream()
            request.send(event("", id="2", retry=600_000))
            request.connection.close()

    assert Breaking(timeout=5).call()["result"] == DONE


@pytest.mark.parametrize("status", [403, 404, 405])
def test_a_call_whose_stream_cannot_be_resumed_is_lost_and_not_sent_again(status):
    class Forgetful(Pausing):
        async def get(self, request):
            request.answer(status=status)

    with pytest.raises(NoReply, match=f"resuming it gave HTTP {status}"):
        (server := Forgetful()).call()
    assert len(server.got("tools/call")) == 1


def test_a_stream_without_event_ids_is_not_resumed():
    with pytest.raises(NoReply, match=r"ended without a response$"):
        answering(lambda request, _: request.stream(event(PROGRESS))).call()


def test_resuming_ends_at_the_time_out():
    class Stalling(Pausing):
        async def get(self, request):
            request.stream(b": nothing yet\n\n")

    with pytest.raises(TimedOut):
        Stalling(timeout=1).call()
