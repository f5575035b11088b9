"""The chat panel of every page: what it shows, and what its script asks for."""

import asyncio
import re
from contextlib import suppress
from typing import Any

from troth.contract.documents.values import JsonObject
from troth.server import Data, Panel, Refusal, Server, View
from troth.server.apps.assistant.asking import note_asking
from troth.server.apps.assistant.chat import Chat
from troth.server.apps.assistant.provider import setup_advice
from troth.server.apps.assistant.turn import Turn

LONGEST_MESSAGE = 16_000

_running: set[asyncio.Task[None]] = set()


def _shown(view: View) -> dict[str, Any]:
    if advice := setup_advice():
        return {"chat": {"advice": advice}}
    chat = Chat(view)
    return {"chat": {"advice": None, "lines": chat.lines(), "state": chat.state, "interrupted": chat.was_interrupted}}


async def _ask(server: Server, request: JsonObject) -> None:
    if advice := setup_advice():
        raise Refusal("no-model", advice)
    turn, text = _message_in(request)

    def begin(data: Data) -> bool:
        if (is_new := Chat(data).begin(turn, text)) and "screen" in request:
            note_asking(data, turn, request["screen"])
        return is_new

    if await server.write(begin):
        # The turn outlives the request, so the owner, or the assistant, can move to another page meanwhile.
        _running.add(task := asyncio.create_task(Turn(server, turn).run()))
        task.add_done_callback(_running.discard)


async def _stop(server: Server, _request: JsonObject) -> None:
    await server.write(lambda data: Chat(data).end(note="Stopped."))


async def _clear(server: Server, _request: JsonObject) -> None:
    await server.write(lambda data: Chat(data).clear())


def _message_in(request: JsonObject) -> tuple[str, str]:
    with suppress(UnicodeError):
        match request:
            # Encoding refuses half a surrogate pair, which the store could not hold.
            case {"id": str(turn), "text": str(text)} if re.fullmatch(r"[\w-]{1,64}", turn) and text.strip().encode():
                if len(text) <= LONGEST_MESSAGE:
                    return turn, text
    raise Refusal("invalid-input", f"A message is text of up to {LONGEST_MESSAGE:,} characters.")


_POSTS = {"/assistant/ask": _ask, "/assistant/stop": _stop, "/assistant/clear": _clear}
PANELS = (
    Panel("bar", "chat_toggle.html"),
    Panel("side", "chat.html", _shown, posts=_POSTS, script="chat.js", style="chat.css"),
)
