"""The input schemas, as advertised in tools/list. Faults change what is enforced, never what is advertised."""

from calls import Json


def _text(shortest: int, longest: int) -> Json:
    return {"type": "string", "minLength": shortest, "maxLength": longest}


def _choice(*values: str) -> Json:
    return {"type": "string", "enum": list(values)}


def _array(items: Json, fewest: int, most: int) -> Json:
    return {"type": "array", "items": items, "minItems": fewest, "maxItems": most}


def _object(required: Json, optional: Json | None = None) -> Json:
    properties = required | (optional or {})
    return {"type": "object", "properties": properties, "required": list(required), "additionalProperties": False}


_ID = _text(1, 128)
_SOURCE_ID = _text(1, 256)
_TIME = {"type": "string", "format": "date-time"}

_MESSAGE_SOURCE = _object(
    {
        "kind": _choice("message"),
        "id": _SOURCE_ID,
        "provider": _choice("beeper"),
        "targetId": _SOURCE_ID,
        "accountId": _SOURCE_ID,
        "chatId": _SOURCE_ID,
        "messageId": _SOURCE_ID,
        "observedAt": _TIME,
        "excerpt": _text(0, 4000),
    }
)
_LIFE_SOURCE = _object(
    {
        "kind": _choice("life"),
        "id": _SOURCE_ID,
        "path": _text(1, 1024),
        "contentHash": {"type": "string", "pattern": "^[0-9a-fA-F]{64}$"},
        "observedAt": _TIME,
    }
)

REPLY = _object(
    {"recipientName": _text(1, 300), "sourceId": _SOURCE_ID, "context": _text(1, 8000)},
    {"draft": _text(1, 16000)},
)

_REQUIRED = {
    "id": _ID,
    "title": _text(1, 300),
    "nextAction": _text(1, 2000),
    "sources": _array({"oneOf": [_MESSAGE_SOURCE, _LIFE_SOURCE]}, 0, 20),
}
_OPTIONAL = {
    "detail": _text(0, 8000),
    "recommendation": _object({"section": _choice("focus", "optional")}, {"reason": {"type": "string"}}),
}
_PROPOSAL = {
    "oneOf": [
        _object({"kind": _choice("task"), **_REQUIRED}, _OPTIONAL),
        _object({"kind": _choice("reply"), **_REQUIRED, "reply": REPLY}, _OPTIONAL),
    ]
}

PUBLISH = _object(
    {
        "requestId": _ID,
        "expectedRevision": {"type": "integer", "minimum": 0, "maximum": 2**53 - 1},
        "activities": _array(_PROPOSAL, 1, 50),
    }
)
READ = _object(
    {},
    {
        "activityIds": _array(_ID, 0, 50),
        "cursor": {"type": "string"},
        "limit": {"type": "integer", "minimum": 1, "maximum": 100},
    },
)
