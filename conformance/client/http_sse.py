"""MCP over HTTP+SSE (2024-11-05): one event stream for all that the server says, and a URL to post to."""

import asyncio
import contextlib

from troth.conformance.client.endpoint import AccessRefused, Endpoint, time_limit
from troth.conformance.client.http import SessionExpired
from troth.conformance.client.inbox import Inbox
from troth.conformance.client.messages import Message, cancellation_of, decode, is_response
from troth.conformance.client.responses import Response
from troth.conformance.client.target import NoReply, Target, Unreachable
from troth.contract.documents.values import JsonObject


class HttpSseTransport:
    def __init__(self, target: Target) -> None:
        self._timeout = target.timeout
        self._stream, self._posts = Endpoint(target), Endpoint(target)
        self._inbox = Inbox()
        self._announced = asyncio.Future[bool]()
        self._failure: Unreachable | None = None
        self._reader = asyncio.create_task(self._read())

    async def is_offered(self, within: float) -> bool:
        """Whether the URL gives an event stream that says where to post."""
        await asyncio.wait([self._announced], timeout=within)
        if self._failure:
            raise self._failure
        return self._announced.done() and self._announced.result()

    async def prepare(self) -> None:
        await self._posts.pool.prepare()

    async def request(self, message: Message) -> JsonObject:
        if message.id is None:
            return await self._post(message.headers, message.body) or {}
        with self._inbox.expecting(message.id) as reply:
            if refusal := await self._post(message.headers, message.body):
                return refusal
            async with time_limit(self._timeout):
                response = await reply
        if response is None:
            raise self._failure or NoReply("the event stream ended without a response")
        return response

    async def abandon(self, message: Message) -> None:
        """Dropping the stream would end the session, so the request is cancelled instead."""
        await self._post(message.headers, message.body)
        await self._post(message.headers, cancellation_of(message))

    async def close(self) -> None:
        self._reader.cancel()
        await asyncio.wait([self._reader])
        self._stream.pool.close()
        self._posts.pool.close()

    async def _post(self, headers: dict[str, str], body: bytes) -> JsonObject | None:
        """None if the message was accepted."""
        if self._reader.done():
            raise SessionExpired("the event stream has ended")
        return await self._posts.ask("POST", headers, body, _refusal_in)

    async def _read(self) -> None:
        try:
            with contextlib.suppress(NoReply, AccessRefused):
                await self._stream.ask("GET", {"Accept": "text/event-stream"}, b"", self._listen, endless=True)
        except Unreachable as failure:
            self._failure = failure
        finally:
            self._inbox.end()
            if not self._announced.done():
                self._announced.set_result(False)

    async def _listen(self, stream: Response) -> None:
        if stream.status != 200 or not stream.is_event_stream:
            return
        async with contextlib.aclosing(stream.events()) as events:
            async for event in events:
                if self._announced.done():
                    for answer in self._inbox.receive(decode(event.data)):
                        await self._posts.tell("POST", {}, answer)
                elif event.event == "endpoint":
                    self._posts.url = self._stream.within_origin(event.data.strip(), "wants its messages posted to")
                    self._announced.set_result(True)


async def _refusal_in(response: Response) -> JsonObject | None:
    if response.status == 404:
        raise SessionExpired("the session expired")
    body = decode(await response.whole())
    return None if response.status < 300 else (body if is_response(body) else {}) | {"status": response.status}
