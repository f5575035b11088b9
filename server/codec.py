"""JSON for the paths that every call takes, where the standard library would be most of the cost.

It spells some floats otherwise, so whatever is hashed or counted for good goes through `compact` or `canonical`.
"""

import json

import msgspec

from troth.contract.documents.values import Json, is_plain

encoded = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder().decode
_strictly = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False).encode


class NotStorable(Exception):
    """A value is not JSON. The message says how, and quotes none of it."""

    def __init__(self, value: Json, problem: str) -> None:
        super().__init__(problem)
        self.value = value


def to_stored(value: Json) -> str:
    """Raises NotStorable."""
    # msgspec would turn NaN into null, and a date or a set into something else.
    try:
        return encoded(value).decode() if is_plain(value) else strict_json(value)
    except (TypeError, ValueError):
        return strict_json(value)


def strict_json(value: Json) -> str:
    """The standard library's compact spelling. Raises NotStorable."""
    try:
        return _strictly(value).encode().decode()
    except UnicodeError:
        raise NotStorable(value, "holds half of a surrogate pair") from None
    except TypeError as error:
        raise NotStorable(value, f"is not JSON: {error}") from None
    except (ValueError, RecursionError):
        raise NotStorable(value, "holds NaN, an infinite number, or itself") from None


def from_stored(text: str) -> Json:
    try:
        return _decode(text)
    except msgspec.DecodeError:
        # A store of layout 0003 may hold a handler's NaN, which callers were always shown as null.
        return json.loads(text, parse_constant=lambda _: None)
