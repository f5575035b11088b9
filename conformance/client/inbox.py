"""The incoming side of a transport on which all of a server's messages share one stream."""

import asyncio
import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from troth.conformance.client.messages import is_response, unbatched
from troth.conformance.client.server_requests import answer_to, is_request, need_behind, unless_for_want_of
from troth.contract.documents.values import Json, JsonObject


@dataclass
class _Waiting:
    response: asyncio.Future[JsonObject | None] = field(default_factory=asyncio.Future)
    unmet_need: str | None = None


class Inbox:
    def __init__(self) -> None:
        self._waiting: dict[int, _Waiting] = {}

    @contextlib.contextmanager
    def expecting(self, request_id: int) -> Iterator[asyncio.Future[JsonObject | None]]:
        """The response to come, or None if the stream ends first."""
        self._waiting[request_id] = waiting = _Waiting()
        try:
            yield waiting.response
        finally:
            self._waiting.pop(request_id, None)

    def receive(self, payload: Json) -> list[bytes]:
        """Hand out the responses in a message or batch, and return the answers that its requests are owed."""
        answers = []
        for message in unbatched(payload):
            if is_response(message):
                self._hand_out(message)
            elif is_request(message):
                answers.append(answer_to(message))
                # It does not say which call it serves.
                for each in self._waiting.values():
                    each.unmet_need = each.unmet_need or need_behind(message["method"])
        return answers

    def end(self) -> None:
        for each in self._waiting.values():
            if not each.response.done():
                each.response.set_result(None)

    def _hand_out(self, response: JsonObject) -> None:
        request_id = response.get("id")
        if request_id is None and len(self._waiting) == 1:
            # A parse error cannot name its request.
            [request_id] = self._waiting
        waiting = self._waiting.pop(request_id, None) if isinstance(request_id, int) else None
        if waiting and not waiting.response.done():
            waiting.response.set_result(unless_for_want_of(waiting.unmet_need, response))
