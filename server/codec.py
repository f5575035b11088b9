"""JSON for the paths that every call takes, where the standard library would be most of the cost.

It spells some floats otherwise, so whatever is hashed or counted for good goes through `compact` or `canonical`.
"""

import json

import msgspec

from troth.contract.documents.values import Json, compact, is_plain

encoded = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder().decode


def to_stored(value: Json) -> str:
    # msgspec would turn a handler's NaN into null, and its date or set into something else.
    return encoded(value).decode() if is_plain(value) else compact(value)


def from_stored(text: str) -> Json:
    try:
        return _decode(text)
    except msgspec.DecodeError:
        return json.loads(text)
