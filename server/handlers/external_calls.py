"""Calls that act on the outside world: which are under way, and the outcomes that the owner has yet to see."""

from datetime import timedelta
from typing import Literal, TypeAlias

from troth.contract.documents.values import JsonObject
from troth.server.clock import timestamp
from troth.server.handlers.catalog import SERVER_STATE
from troth.server.handlers.leases import is_live, lease
from troth.server.handlers.transaction import Transaction

Ending: TypeAlias = Literal["done", "answered", "failed", "unknown"]
"""`answered` is for a result of which its handler does not say whether it is a success."""

_UNDER_WAY = "under-way"
_LIFE, _LIFE_OF_A_SUCCESS = timedelta(days=30), timedelta(seconds=30)
_MOST_KEPT = 100


class ExternalCalls:
    def __init__(self, transaction: Transaction) -> None:
        self._stored = transaction.collection(SERVER_STATE, "external_calls")

    def is_under_way(self, call_id: str) -> bool:
        """False once the call has settled, or its process has died."""
        record = self._stored.get(call_id)
        return record is not None and _state(record.value) == _UNDER_WAY

    def under_way(self) -> list[JsonObject]:
        return [each.value for each in self._stored.all() if _state(each.value) == _UNDER_WAY]

    def for_the_owner(self) -> list[JsonObject]:
        """The newest first: all that they approved, and of the rest what went wrong."""
        calls = (each.value | {"state": _state(each.value)} for each in self._stored.all())
        shown = (each for each in calls if _is_news(each) and each["expiresAt"] > timestamp())
        return sorted(shown, key=lambda each: each["at"], reverse=True)

    def dismiss(self, call_id: str) -> None:
        if not self.is_under_way(call_id):
            self._stored.delete(call_id)

    def begin(self, call_id: str, about: JsonObject) -> None:
        """`about` has the tool, arguments, caller and token, and `wasApproved`, `isShownByItsApp` and `auditRow`."""
        ended = (each.value for each in self._stored.all() if _state(each.value) != _UNDER_WAY)
        for place, each in enumerate(sorted(ended, key=lambda each: each["at"], reverse=True), 1):
            if place >= _MOST_KEPT or each["expiresAt"] <= timestamp():
                self._stored.delete(each["id"])
        times = {"at": timestamp(), "expiresAt": timestamp(_LIFE), "lease": lease()}
        self._stored.put({"id": call_id, "state": _UNDER_WAY, **times, **about})

    def renew(self, call_id: str) -> None:
        if (record := self._stored.get(call_id)) and record.value["state"] == _UNDER_WAY:
            self._stored.put(record.value | {"lease": lease()})

    def end(self, call_id: str, ending: Ending, result: JsonObject, reason: str | None = None) -> None:
        if not (record := self._stored.get(call_id)):
            return
        ended = record.value | {"state": ending, "reason": reason, "result": result if ending == "answered" else None}
        if ending in ("done", "answered"):
            # They were kept only so that the owner could tell which call went wrong.
            ended["arguments"] = None
        if ending == "done":
            ended["expiresAt"] = timestamp(_LIFE_OF_A_SUCCESS)
        if _is_news(ended):
            self._stored.put(ended)
        else:
            self._stored.delete(call_id)


def _state(call: JsonObject) -> str:
    return "unknown" if call["state"] == _UNDER_WAY and not is_live(call["lease"]) else call["state"]


def _is_news(call: JsonObject) -> bool:
    return bool(call["wasApproved"] or (call["state"] in ("failed", "unknown") and not call["isShownByItsApp"]))
