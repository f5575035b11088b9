"""The screen from which the owner wrote their last message. For the assistant, that is what "this" and "here" mean."""

from troth.contract import validate
from troth.contract.documents.values import Json, JsonObject
from troth.server import Call, Data, Refusal
from troth.server.apps.assistant import CALLER
from troth.server.apps.assistant.chat import Chat

ASKING = "asking"

_ONLY = "current"


def note_asking(data: Data, turn: str, screen: Json) -> None:
    """`screen` has a route and a selection, as a page reports them."""
    if not (isinstance(screen, dict) and validate(data.contract, "ui_state_update", screen).valid):
        raise Refusal("invalid-input", "A message's screen is a route and a selection.")
    seen = {"route": screen["route"], "selection": screen["selection"], "at": data.now}
    data.collection(ASKING).put({"id": _ONLY, "turn": turn, **seen})


def asked_from(call: Call) -> JsonObject | None:
    """The `turn`, `route`, `selection` and time `at`, if the assistant makes this call in answer to a tab."""
    record = call.collection(ASKING).get(_ONLY) if call.caller.role == CALLER else None
    return record.value if record and Chat(call).is_current(record.value["turn"]) else None


def note_led(data: Data, turn: str, route: str) -> None:
    """The assistant has taken the asking tab elsewhere."""
    record = data.collection(ASKING).get(_ONLY)
    if record and record.value["turn"] == turn:
        note_asking(data, turn, {"route": route, "selection": []})
