"""The one chat, within a transaction. It is in the store, so every tab and process sees the same."""

import uuid
from datetime import timedelta
from typing import Literal, NamedTuple, TypeAlias

from troth.contract.documents.values import JsonObject, compact
from troth.server import Data, timestamp
from troth.server.apps.assistant import CALLER
from troth.server.apps.assistant.model import tool_uses

State: TypeAlias = Literal["working", "waiting"]

CHAT, TURN = "chat", "turn"

_ONLY = "current"
_TURNS_REMEMBERED, _CHARS_REMEMBERED = 20, 300_000
_LINES_SHOWN = 200
_OWNER, _SHOWN = "owner", "shown"
# A turn whose process was killed stops showing as under way after this. An approval is waited for less long.
_SILENCE = timedelta(minutes=11)
_NO_RESULT = "The chat was interrupted, and this call may or may not have run. To find out, repeat it unchanged."


class Line(NamedTuple):
    position: int
    kind: Literal["owner", "assistant", "step", "note"]
    text: str


class Chat:
    """A turn is all that follows from one message of the owner's, and has its id. A new one ends the one before.

    Its log has the lines that the panel shows, and between them the answers and results that only the model needs.
    """

    def __init__(self, data: Data) -> None:
        self._log, self._turn, self._approvals = data.log(CHAT), data.collection(TURN), data.controls.approvals

    @property
    def state(self) -> State | None:
        record = self._turn.get(_ONLY)
        if not record or record.value["at"] <= timestamp(-_SILENCE):
            return None
        asked = (each for each in (*self._approvals.waiting(), *self._approvals.unused()) if each["caller"] == CALLER)
        return None if any(each["askerHasEnded"] for each in asked) else record.value["state"]

    @property
    def was_interrupted(self) -> bool:
        """The last turn never ended, and nothing is at work on it."""
        return self._turn.get(_ONLY) is not None and self.state is None

    def is_current(self, turn: str) -> bool:
        record = self._turn.get(_ONLY)
        return bool(record and record.value["turn"] == turn)

    def begin(self, turn: str, text: str) -> bool:
        """False for a message that is here already."""
        if self._log.position_of(turn) is not None:
            return False
        self._approvals.withdraw(CALLER)
        self._log.append(turn, {"kind": "owner", "text": text}, [_OWNER, _SHOWN])
        self._mark(turn, "working")
        return True

    def go_on(self, turn: str, state: State = "working") -> bool:
        """False if the turn is over."""
        if is_current := self.is_current(turn):
            self._mark(turn, state)
        return is_current

    def add_answer(self, turn: str, content: list[JsonObject]) -> str | None:
        """Its id, or None if the turn is over."""
        if not self.go_on(turn):
            return None
        if text := "\n\n".join(each["text"] for each in content if each["type"] == "text"):
            self._show("assistant", text)
        self._log.append(answer := uuid.uuid4().hex, {"kind": "answer", "id": answer, "content": content})
        return answer

    def add_result(self, answer: str, use: JsonObject, body: JsonObject, error: str | None) -> None:
        """Also once the turn is over, since the call was made; but not into a new chat."""
        if self._log.position_of(answer) is None:
            return
        result = {"answer": answer, "use": use["id"], "content": compact(body), "is_error": bool(error)}
        self._log.append(uuid.uuid4().hex, {"kind": "result", **result})
        # From the result itself, so that the owner need not take the model's word for what happened.
        status = body.get("status")
        self._show("step", f"{use['name']}: {error or (status if isinstance(status, str) else 'ok')}")

    def end(self, turn: str | None = None, note: str | None = None) -> None:
        """By default, whichever turn is under way."""
        if self.is_current(turn) if turn else self._turn.get(_ONLY):
            if note:
                self._show("note", note)
            # Here, and not by the turn's own task, whose process may be dead. Nobody would act on a later approval.
            self._approvals.withdraw(CALLER)
            self._turn.delete(_ONLY)

    def clear(self) -> None:
        self.end()
        self._log.clear()

    def lines(self) -> list[Line]:
        return [Line(position, **value) for position, value in reversed(self._log.newest(_LINES_SHOWN, tag=_SHOWN))]

    def messages(self) -> list[JsonObject]:
        """The latest turns, as the Messages API takes them. The current one is whole, however long."""
        starts = self._log.newest(_TURNS_REMEMBERED, tag=_OWNER)
        turns = _turns([each.value for each in self._log.after(starts[-1].position - 1)] if starts else [])
        sizes = [len(compact(each)) for each in turns]
        while len(turns) > 1 and sum(sizes) > _CHARS_REMEMBERED:
            del turns[0], sizes[0]
        return [message for turn in turns for message in turn]

    def _show(self, kind: str, text: str) -> None:
        self._log.append(uuid.uuid4().hex, {"kind": kind, "text": text}, [_SHOWN])

    def _mark(self, turn: str, state: State) -> None:
        self._turn.put({"id": _ONLY, "turn": turn, "state": state, "at": timestamp()})


def _turns(entries: list[JsonObject]) -> list[list[JsonObject]]:
    """The API wants a result right after each use of a tool, even one that came late or never."""
    results = {(each["answer"], each["use"]): each for each in entries if each["kind"] == "result"}
    turns: list[list[JsonObject]] = []
    for entry in entries:
        if entry["kind"] == "owner":
            turns.append([{"role": "user", "content": entry["text"]}])
        elif entry["kind"] == "answer":
            turns[-1].append({"role": "assistant", "content": entry["content"]})
            if uses := [each["id"] for each in tool_uses(entry["content"])]:
                blocks = [_result_block(each, results.get((entry["id"], each))) for each in uses]
                turns[-1].append({"role": "user", "content": blocks})
    return turns


def _result_block(use_id: str, result: JsonObject | None) -> JsonObject:
    content, is_error = (result["content"], result["is_error"]) if result else (_NO_RESULT, True)
    return {"type": "tool_result", "tool_use_id": use_id, "content": content, "is_error": is_error}
