"""The chat panel of every page: what it shows, and what its script asks for."""

import asyncio
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from troth.server.apps.assistant.chat import Chat
from troth.server.apps.assistant.provider import setup_advice
from troth.server.apps.assistant.turn import Turn, change_chat
from troth.server.pipeline import Pipeline
from troth.server.surfaces.access import refusal

LONGEST_MESSAGE = 16_000


class Panel:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._running: set[asyncio.Task[None]] = set()
        self.posts = {"/assistant/ask": self._ask, "/assistant/stop": self._stop, "/assistant/clear": self._clear}

    def shown(self, connection: Connection) -> dict[str, Any]:
        if advice := setup_advice():
            return {"advice": advice}
        chat = Chat(connection, self._pipeline.workspace)
        return {"advice": None, "lines": chat.lines(), "state": chat.state}

    async def _ask(self, request: Request) -> Response:
        if advice := setup_advice():
            return refusal(409, "no-model", advice)
        if not (message := await _message_in(request)):
            return refusal(400, "invalid-input", f"A message is text of up to {LONGEST_MESSAGE:,} characters.")
        if await change_chat(self._pipeline, lambda chat: chat.begin(*message)):
            # The turn outlives the request, so the owner, or the assistant, can move to another page meanwhile.
            self._running.add(task := asyncio.create_task(Turn(self._pipeline, message[0]).run()))
            task.add_done_callback(self._running.discard)
        return JSONResponse({"ok": True})

    async def _stop(self, _: Request) -> Response:
        return await self._after(lambda chat: chat.end(note="Stopped."))

    async def _clear(self, _: Request) -> Response:
        return await self._after(Chat.clear)

    async def _after(self, work: Callable[[Chat], None]) -> Response:
        await change_chat(self._pipeline, work)
        return JSONResponse({"ok": True})


async def _message_in(request: Request) -> tuple[str, str] | None:
    with suppress(ValueError, RecursionError):
        match await request.json():
            case {"id": str(turn), "text": str(text)} if re.fullmatch(r"[\w-]{1,64}", turn):
                # Encoding refuses half a surrogate pair, which the store could not hold.
                return (turn, text) if text.strip().encode() and len(text) <= LONGEST_MESSAGE else None
    return None
