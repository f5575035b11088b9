"""The suite's client opens a session with any server that allows one, and otherwise names the cause."""

import asyncio
import json

import pytest

from tests.conformance.scripted import DONE, TOOL, Server, call, event
from troth.conformance import Unreachable
from troth.conformance.client.target import NoReply

STOPS = {
    "403": lambda request: request.answer(b"Blocked", 403),
    "502": lambda request: request.answer(b"Bad gateway", 502),
    "closed": lambda request: request.connection.close(),
    "ignored": lambda request: None,
}


@pytest.mark.parametrize("stop", STOPS)
def test_a_probe_that_is_stopped_is_followed_by_the_handshake_and_not_repeated(stop):
    class Guarded(Server):
        async def server_discover(self, request):
            STOPS[stop](request)

    assert (server := Guarded(timeout=2)).call(lane=2)["result"] == DONE
    assert len(server.got("server/discover")) == 1


def test_a_server_that_takes_no_handshake_is_probed_again():
    class Waking(Server):
        async def server_discover(self, request):
            if len(self.requests) == 1:
                request.answer(status=502)
            else:
                await super().server_discover(request)

    assert Waking(stateless=True).call()["result"] == DONE


def test_a_server_that_refuses_everything_is_said_to_want_a_token():
    class Closed(Server):
        async def serve(self, request):
            request.answer(status=403)

    with pytest.raises(Unreachable, match="HTTP 403: access was refused"):
        Closed().call()


def redirecting(status, **moves):
    class Redirecting(Server):
        async def serve(self, request):
            if location := moves.get(request.path[1:]):
                request.answer(status=status, location=location.format(host=request.headers["host"]))
            else:
                await super().serve(request)

    return Redirecting()


@pytest.mark.parametrize("status", [301, 307, 308])
def test_redirects_within_the_origin_are_followed_once_for_all(status):
    server = redirecting(status, mcp="/v1", v1="http://{host}/v2")

    assert server.call()["result"] == DONE
    assert [each.path for each in server.got("tools/call")] == ["/v2"]


@pytest.mark.parametrize(
    ("status", "location", "words"),
    [
        (307, "https://{host}/mcp?code=hidden", r"redirects to https://127.0.0.1:\d+/mcp\. .*another origin"),
        (302, "/sign-in?state=hidden", r"redirects to http://127.0.0.1:\d+/sign-in with HTTP 302"),
        (307, "/mcp", "redirects in a loop"),
        (307, "http://[", "redirects to a malformed URL"),
    ],
)
def test_a_redirect_that_is_not_followed_is_named(status, location, words):
    with pytest.raises(Unreachable, match=words):
        (server := redirecting(status, mcp=location)).call()
    assert {each.path for each in server.requests} == {"/mcp"}


@pytest.mark.parametrize(("taken_before", "message"), [(0, "Busy"), (1, "Invalid Request: Server already initialized")])
def test_a_server_that_allows_one_session_is_said_to(taken_before, message):
    class Single(Server):
        async def initialize(self, request):
            if taken_before + len(self.got("initialize")) > 1:
                request.answer(request.error(-32600, message), 400)
            else:
                await super().initialize(request)

    with pytest.raises(Unreachable, match=f"allows only one session.*HTTP 400.*{message}"):
        Single().call(lane=1)


def test_calls_that_find_their_session_expired_share_one_new_one():
    class Expiring(Server):
        async def tools_call(self, request):
            if request.headers["mcp-session-id"] == "s1":
                request.answer(status=404)
            else:
                await super().tools_call(request)

    responses = (server := Expiring()).reach(lambda replica: asyncio.gather(*(call(replica) for _ in range(3))))

    assert [each["result"] for each in responses] == [DONE] * 3
    assert len(server.got("initialize")) == 2


def paging(pages):
    """`pages` gives a tool's name and the next cursor for each cursor. Any other is refused."""

    class Paging(Server):
        async def tools_list(self, request):
            if page := pages.get(request.params.get("cursor")):
                request.answer(request.result({"tools": [TOOL | {"name": page[0]}], "nextCursor": page[1]}))
            else:
                request.answer(request.error(-32603, "The registry\nis down"))

    return Paging()


@pytest.mark.parametrize(
    ("pages", "names"),
    [
        ({None: ("a", ""), "": ("b", "2"), "2": ("c", None)}, ["a", "b", "c"]),
        ({None: ("a", ""), "": ("a", "")}, ["a"]),
        ({None: ("a", "")}, ["a"]),
    ],
    ids=["leads on", "starts again", "is refused"],
)
def test_an_empty_cursor_is_tried(pages, names):
    assert (server := paging(pages)).listed() == names
    assert server.got("tools/list")[1].params == {"cursor": ""}


@pytest.mark.parametrize("pages", [{}, {None: ("a", "2")}], ids=["first page", "later page"])
def test_an_error_in_place_of_the_tools_is_quoted_on_one_line(pages):
    with pytest.raises(Unreachable, match="answered tools/list with error -32603: The registry is down"):
        paging(pages).listed()


def test_a_server_that_can_no_longer_list_its_tools_counts_as_gone():
    pages = {None: ("a", None)}

    async def break_and_ask(replica):
        before = await replica.is_alive()
        pages.clear()
        return before, await replica.is_alive()

    assert paging(pages).reach(break_and_ask) == (True, False)


class OverHttpSse(Server):
    post_to = "/messages?session={number}"

    def __init__(self):
        super().__init__(timeout=5)
        self.streams = []

    async def serve(self, request):
        if (request.verb, request.path) == ("POST", "/mcp"):
            request.answer(status=404)
        else:
            await super().serve(request)

    async def get(self, request):
        request.start_stream()
        request.send(event(self.post_to.format(number=len(self.streams), **request.headers), event="endpoint"))
        self.streams.append(request)

    def stream_of(self, request):
        return self.streams[int(request.path.partition("=")[2])]

    def reply(self, request, message, **_):
        self.stream_of(request).send(event(message, event="message"))
        request.answer(b"Accepted", 202)


def test_over_http_sse_each_lane_has_a_stream_and_requests_on_it_are_answered():
    class Pinging(OverHttpSse):
        async def tools_call(self, request):
            self.stream_of(request).send(event({"jsonrpc": "2.0", "id": "p", "method": "ping"}))
            answer = await self.answers.get()
            self.reply(request, request.result({"heard": answer.message["result"], "at": answer.path}))

    assert Pinging().call(lane=1)["result"] == {"heard": {}, "at": "/messages?session=1"}


def test_over_http_sse_a_call_is_lost_with_its_stream_and_the_next_has_a_new_one():
    class Dropping(OverHttpSse):
        async def tools_call(self, request):
            if len(self.streams) == 1:
                request.answer(status=202)
                self.stream_of(request).connection.close()
            else:
                await super().tools_call(request)

    async def call_twice(replica):
        with pytest.raises(NoReply, match="event stream ended"):
            await call(replica)
        return await call(replica)

    assert (server := Dropping()).reach(call_twice)["result"] == DONE
    assert len(server.got("tools/call")) == 2


def test_over_http_sse_a_refused_post_is_the_response():
    class Limited(OverHttpSse):
        async def tools_call(self, request):
            request.answer(b"Too large", 413)

    assert Limited().call() == {"status": 413}


def test_over_http_sse_an_abandoned_call_is_cancelled():
    async def abandon(replica):
        await (await replica.session()).abandon("work", {})

    (server := OverHttpSse()).reach(abandon)

    [sent], [cancellation] = server.got("tools/call"), server.got("notifications/cancelled")
    assert cancellation.params == {"requestId": sent.message["id"]}


def test_over_http_sse_nothing_is_posted_to_another_origin():
    server = OverHttpSse()
    server.post_to = "https://{host}/messages"

    with pytest.raises(Unreachable, match=r"wants its messages posted to https://.*another origin"):
        server.call()


def marked(kind, header):
    return {"type": kind, "x-mcp-header": header}


@pytest.mark.parametrize(
    ("arguments", "headers"),
    [
        ({"region": "eu", "other": "x"}, {"region": "eu"}),
        ({"region": None, "deep": {"size": -7, "dry": False}}, {"size": "-7", "dry": "false"}),
        ({"region": "é\n"}, {"region": "=?base64?w6kK?="}),
        ({"region": " a"}, {"region": "=?base64?IGE=?="}),
        ({"region": "=?base64??="}, {"region": "=?base64?PT9iYXNlNjQ/Pz0=?="}),
        ({"region": "\ud800"}, {"region": "=?base64?7aCA?="}),
        ({"region": ["eu"], "deep": 3, "unfit": "x"}, {}),
    ],
    ids=json.dumps,
)
def test_marked_arguments_are_mirrored_on_a_lane_that_did_not_list_the_tools(arguments, headers):
    deep = {"properties": {"size": marked("integer", "Size"), "dry": marked("boolean", "Dry")}}
    properties = {"region": marked("string", "Region"), "deep": deep, "unfit": marked("string", "no name")}
    server = Server(stateless=True, tools=[TOOL | {"inputSchema": {"properties": properties}}])

    assert server.call(arguments, lane=1)["result"] == DONE
    [sent] = server.got("tools/call")
    mirrored = {name: value for name, value in sent.headers.items() if name.startswith("mcp-param-")}
    assert mirrored == {f"mcp-param-{name}": value for name, value in headers.items()}
    assert (sent.params["arguments"], len(server.got("tools/list"))) == (arguments, 1)


def test_a_tool_name_that_no_header_can_hold_is_encoded():
    (server := Server(stateless=True)).reach(lambda replica: call(replica, tool="é\n"))

    assert server.got("tools/call")[0].headers["mcp-name"] == "=?base64?w6kK?="


def test_headers_that_are_too_large_decide_nothing_about_the_tool():
    class Narrow(Server):
        async def tools_call(self, request):
            request.answer(status=431)

    assert "too large" in Narrow(stateless=True).call()["undecided"]
