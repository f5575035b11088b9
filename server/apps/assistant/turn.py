"""The tool loop that answers one message of the owner's."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from troth.contract.documents.values import JsonObject, same
from troth.contract.export.anthropic import anthropic_tool
from troth.server import Data, Outcome, Server, StoreError
from troth.server.apps.assistant import CALLER
from troth.server.apps.assistant.chat import Chat
from troth.server.apps.assistant.model import ModelFailed, ask_model, tool_uses
from troth.server.apps.assistant.preferences import preferences

T = TypeVar("T")

MOST_ROUNDS = 10
APPROVAL_WAIT_SECONDS = 600

_HOW_APPROVALS_WORK = (
    "When a tool needs the owner's approval, simply call it. They are shown the arguments, and you get the result "
    "once they have decided."
)


class Turn:
    def __init__(self, server: Server, turn_id: str) -> None:
        self._server, self._id = server, turn_id

    async def run(self) -> None:
        note: str | None = "The server stopped before the assistant had finished."
        try:
            note = await self._converse()
        except ModelFailed as failure:
            note = str(failure)
        except Exception as error:
            self._server.log_failure("(assistant)", error)
            note = "The assistant failed. Try again, or start a new chat."
        finally:
            # Without its store, the chat shows the turn as over once it has been silent for long enough.
            with suppress(StoreError):
                await self._change(lambda chat: chat.end(self._id, note))

    async def _converse(self) -> str | None:
        """Gives a note for the owner, if the model did not simply finish."""
        for rounds in range(MOST_ROUNDS):
            offered = await self._server.offered()
            if not (request := await self._server.read(self._request)):
                return None
            tools = {"tools": [anthropic_tool(each) for each in offered.values()]} if offered else {}
            answer = await ask_model(self._server, "chat", request | tools, rounds)
            # The API takes no blank text back, and a call that was cut short must not run.
            content = [each for each in answer.content if each["type"] != "text" or each["text"].strip()]
            content = [each for each in content if each["type"] != "tool_use" or answer.stop_reason == "tool_use"]
            if content:
                await self._act_on(content)
            if answer.stop_reason == "max_tokens":
                return "The answer was cut short at its limit of length."
            if not tool_uses(content):
                return None if content else "The model gave no answer."
        return f"Stopped after {MOST_ROUNDS} rounds of tool calls. Write again to let it go on."

    def _request(self, data: Data) -> JsonObject | None:
        chat, wanted = Chat(data), preferences(data)
        guides = [each.instructions for each in self._server.contracts]
        today = f"Today is {data.now[:10]}."
        parts = [wanted.prompt, *guides, _HOW_APPROVALS_WORK, today, wanted.extra_instructions]
        system = "\n\n".join(filter(None, parts))
        return {"system": system, "messages": chat.messages()} if chat.is_current(self._id) else None

    async def _act_on(self, content: list[JsonObject]) -> None:
        answer = await self._change(lambda chat: chat.add_answer(self._id, content))
        for use in tool_uses(content):
            if answer is None or not await self._change(lambda chat: chat.go_on(self._id)):
                return
            await self._use_tool(answer, use)

    async def _use_tool(self, answer: str, use: JsonObject) -> None:
        outcome = await self._server.call(use["name"], use["input"])
        # The repeat asks anew if the turn ended just before it, and that request has to be withdrawn too.
        while outcome.error == "confirmation-required":
            outcome = await self._after_decision(use["name"], use["input"])
        await self._change(lambda chat: chat.add_result(answer, use, outcome.body, outcome.error))

    async def _after_decision(self, tool: str, arguments: JsonObject) -> Outcome:
        """The call is repeated from here, not by the model, so its arguments are the ones that were approved."""

        def is_undecided(data: Data) -> bool:
            own = (each for each in data.controls.approvals.waiting() if each["caller"] == CALLER)
            return any(each["tool"] == tool and same(each["arguments"], arguments) for each in own)

        def may_go_on(data: Data) -> bool:
            """A turn that has ended has had its requests withdrawn."""
            if not Chat(data).go_on(self._id):
                return False
            if was_undecided := is_undecided(data):
                data.controls.approvals.withdraw(CALLER)
            return not was_undecided

        def begin_waiting(data: Data) -> None:
            # The turn may have ended just before its call made the request.
            if not Chat(data).go_on(self._id, "waiting") and is_undecided(data):
                data.controls.approvals.withdraw(CALLER)

        await self._server.write(begin_waiting)
        with suppress(TimeoutError):
            async with asyncio.timeout(APPROVAL_WAIT_SECONDS):
                await self._server.until(lambda data: not is_undecided(data))
        if await self._server.write(may_go_on):
            return await self._server.call(tool, arguments)
        message = "The owner did not decide, so the request was withdrawn. Nothing was done."
        return Outcome({"ok": False, "error": {"code": "withdrawn", "message": message}}, "withdrawn")

    async def _change(self, work: Callable[[Chat], T]) -> T:
        return await self._server.write(lambda data: work(Chat(data)))
