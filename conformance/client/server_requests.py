"""What a server asks of its client. The suite is neither a person nor a model, and shares no folder."""

from troth.conformance.client.messages import encode, object_at, result_of
from troth.contract.documents.values import Json, JsonObject

_METHOD_NOT_FOUND = -32601
_NEEDED_FOR = {"elicitation": "a person's answer", "sampling": "a model's answer"}


def is_request(message: JsonObject) -> bool:
    return "method" in message and "id" in message


def answer_to(request: JsonObject) -> bytes:
    refusal = {"error": {"code": _METHOD_NOT_FOUND, "message": "Method not found"}}
    return encode({"id": request["id"]} | ({"result": {}} if request["method"] == "ping" else refusal))


def need_behind(method: Json) -> str | None:
    """In words, what a method or capability calls for, if that is a person or a model."""
    return _NEEDED_FOR.get(str(method).partition("/")[0])


def undecided(reason: str, remedy: str) -> JsonObject:
    """Stands in for the response to a call that cannot be brought to an end. The call may have taken effect."""
    return {"undecided": reason, "remedy": remedy}


def lacking(need: str) -> JsonObject:
    return undecided(f"the server needs {need}, which Troth cannot give", "set the server up to do without asking")


def unless_for_want_of(need: str | None, response: JsonObject) -> JsonObject:
    """The response, unless it is an error that followed a request which the suite had to turn down."""
    failed = object_at(response, "error") or result_of(response).get("isError") is True
    return lacking(need) if need and failed else response
