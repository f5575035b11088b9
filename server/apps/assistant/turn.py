"""The tool loop that answers one message of the owner's."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from sqlalchemy import Connection

from troth.contract.documents.values import JsonObject
from troth.contract.export.anthropic import anthropic_tool
from troth.contract.format.manifest import CONFIRMATION_REQUIRED
from troth.server.apps.assistant import AGENT
from troth.server.apps.assistant.chat import Chat
from troth.server.apps.assistant.model import ModelFailed, ask_model, tool_uses
from troth.server.apps.assistant.preferences import preferences
from troth.server.apps.workspace import approvals
from troth.server.clock import timestamp
from troth.server.collection import Collection
from troth.server.failures import StoreError
from troth.server.pipeline import Action, Outcome, Pipeline, log_failure

T = TypeVar("T")

MOST_ROUNDS = 10
APPROVAL_WAIT_SECONDS = 600

_HOW_APPROVALS_WORK = (
    "When a tool needs the owner's approval, simply call it. They are shown the arguments, and you get the result "
    "once they have decided."
)


class Turn:
    def __init__(self, pipeline: Pipeline, turn_id: str) -> None:
        self._pipeline, self._id = pipeline, turn_id

    async def run(self) -> None:
        note: str | None = "The server stopped before the assistant had finished."
        try:
            note = await self._converse()
        except ModelFailed as failure:
            note = str(failure)
        except Exception as error:
            log_failure("(assistant)", error)
            note = "The assistant failed. Try again, or start a new chat."
        finally:
            # Without its store, the chat shows the turn as over once it has been silent for long enough.
            with suppress(StoreError):
                await self._change(lambda chat: chat.end(self._id, note))

    async def _converse(self) -> str | None:
        """Gives a note for the owner, if the model did not simply finish."""
        for rounds in range(MOST_ROUNDS):
            offered = {each.tool.name: each for each in await self._pipeline.listed_for(AGENT)}
            if not (request := await self._pipeline.store.read(self._request)):
                return None
            tools = {"tools": [anthropic_tool(each.tool) for each in offered.values()]} if offered else {}
            answer = await ask_model(self._pipeline, "chat", request | tools, rounds)
            # The API takes no blank text back, and a call that was cut short must not run.
            content = [each for each in answer.content if each["type"] != "text" or each["text"].strip()]
            content = [each for each in content if each["type"] != "tool_use" or answer.stop_reason == "tool_use"]
            if content:
                await self._act_on(content, offered)
            if answer.stop_reason == "max_tokens":
                return "The answer was cut short at its limit of length."
            if not tool_uses(content):
                return None if content else "The model gave no answer."
        return f"Stopped after {MOST_ROUNDS} rounds of tool calls. Write again to let it go on."

    def _request(self, connection: Connection) -> JsonObject | None:
        chat, wanted = Chat(connection, self._pipeline.workspace), preferences(connection)
        guides = [each.instructions for each in self._pipeline.contracts]
        today = f"Today is {timestamp()[:10]}."
        parts = [wanted.prompt, *guides, _HOW_APPROVALS_WORK, today, wanted.extra_instructions]
        system = "\n\n".join(filter(None, parts))
        return {"system": system, "messages": chat.messages()} if chat.is_current(self._id) else None

    async def _act_on(self, content: list[JsonObject], offered: dict[str, Action]) -> None:
        answer = await self._change(lambda chat: chat.add_answer(self._id, content))
        for use in tool_uses(content):
            if answer is None or not await self._change(lambda chat: chat.go_on(self._id)):
                return
            await self._use_tool(answer, use, offered.get(use["name"]))

    async def _use_tool(self, answer: str, use: JsonObject, action: Action | None) -> None:
        if action is None:
            self._pipeline.record_unknown_tool(AGENT)
            outcome = _failure("unknown-tool", "No such tool is offered to you.")
        else:
            outcome = await self._pipeline.call(action, use["input"], AGENT)
            # The repeat asks anew if the turn ended just before it, and that request has to be withdrawn too.
            while outcome.error == CONFIRMATION_REQUIRED:
                outcome = await self._after_decision(action, use["input"])
        await self._change(lambda chat: chat.add_result(answer, use, outcome.body, outcome.error))

    async def _after_decision(self, action: Action, arguments: JsonObject) -> Outcome:
        """The call is repeated from here, not by the model, so its arguments are the ones that were approved."""
        pipeline = self._pipeline

        def requests(connection: Connection) -> Collection:
            return Collection(connection, pipeline.workspace, approvals.APPROVALS)

        def is_undecided(connection: Connection) -> bool:
            return approvals.is_waiting(requests(connection), AGENT, action.tool.name, arguments)

        def may_go_on(connection: Connection) -> bool:
            """A turn that has ended has had its requests withdrawn."""
            if not Chat(connection, pipeline.workspace).go_on(self._id):
                return False
            if was_undecided := is_undecided(connection):
                approvals.withdraw_all(requests(connection), AGENT)
            return not was_undecided

        def begin_waiting(connection: Connection) -> None:
            # The turn may have ended just before its call made the request.
            if not Chat(connection, pipeline.workspace).go_on(self._id, "waiting") and is_undecided(connection):
                approvals.withdraw_all(requests(connection), AGENT)

        await pipeline.store.write(begin_waiting)
        with suppress(TimeoutError), pipeline.changes.watching() as committed:
            async with asyncio.timeout(APPROVAL_WAIT_SECONDS):
                while await pipeline.store.read(is_undecided):
                    await committed.wait()
                    committed.clear()
        if not await pipeline.store.write(may_go_on):
            return _failure("withdrawn", "The owner did not decide, so the request was withdrawn. Nothing was done.")
        return await pipeline.call(action, arguments, AGENT)

    async def _change(self, work: Callable[[Chat], T]) -> T:
        return await change_chat(self._pipeline, work)


async def change_chat(pipeline: Pipeline, work: Callable[[Chat], T]) -> T:
    result = await pipeline.store.write(lambda connection: work(Chat(connection, pipeline.workspace)))
    pipeline.changes.notify()
    return result


def _failure(code: str, message: str) -> Outcome:
    return Outcome({"ok": False, "error": {"code": code, "message": message}}, code)
