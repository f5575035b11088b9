"""JSON values: their one spelling, their equality, and places within them."""

import json
import re
from collections.abc import Iterator
from typing import Any, TypeAlias

from jsonschema_rs.canonical.json import to_string as _sorted_by_rust

Json: TypeAlias = Any
JsonObject: TypeAlias = dict[str, Any]
Location: TypeAlias = tuple[str | int, ...]

MAX_DEPTH = 64

# From here on JavaScript spells a whole number with an exponent, which is shorter than its digits.
_LARGEST_PLAIN_NUMBER = 1e21
_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_PLAIN_SCALARS = frozenset({str, int, bool, type(None)})
# A value that holds itself twice would double at each level.
_WIDEST_PLAIN_LEVEL = 100_000

_compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
_sorted = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), sort_keys=True).encode


class TooDeep(ValueError):
    """A value is nested past MAX_DEPTH."""


def is_plain(value: Json, depth: int = 1) -> bool:
    """Whether it is within the depth and has no float, so that it is normal already and all encoders spell it alike."""
    level = [value]
    while level:
        below: list[Json] = []
        for each in level:
            if (kind := type(each)) is dict or kind is list:
                # Most values are text, which needs no second look.
                for member in each.values() if kind is dict else each:
                    if type(member) is not str:
                        below.append(member)
                if depth > MAX_DEPTH or len(below) > _WIDEST_PLAIN_LEVEL:
                    return False
            elif kind not in _PLAIN_SCALARS:
                return False
        level, depth = below, depth + 1
    return True


def plain_canonical(value: Json) -> str | None:
    """The canonical text, if the value is normal already and surely JSON. Most are, and need no slower look."""
    try:
        return _sorted_by_rust(value) if is_plain(value) else None
    except ValueError:
        return None


def compact(value: Json) -> str:
    return _compact(value)


def byte_size(value: Json) -> int:
    return len((plain_canonical(value) or _compact(value)).encode(errors="surrogatepass"))


def normalized(value: Json, depth: int = 1, largest: float = _LARGEST_PLAIN_NUMBER) -> Json:
    """The value, or a copy in which `1.0` is `1`, as it is to JSON Schema."""
    return value if is_plain(value, depth) else _normal_copy(value, depth, largest)


def _normal_copy(value: Json, depth: int = 1, largest: float = _LARGEST_PLAIN_NUMBER) -> Json:
    if isinstance(value, str):
        return value
    if isinstance(value, (dict, list)):
        if depth > MAX_DEPTH:
            raise TooDeep
        if isinstance(value, list):
            return [_normal_copy(each, depth + 1, largest) for each in value]
        return {
            name: each if type(each) is str else _normal_copy(each, depth + 1, largest) for name, each in value.items()
        }
    if isinstance(value, float) and value.is_integer() and abs(value) < largest:
        return int(value)
    return value


def canonical(value: Json) -> str:
    """Equal text for equal values. Python's `==` will not do, since it takes `true` for `1`."""
    if type(value) is str:
        return _compact(value)
    return plain_canonical(value) or _sorted(_normal_copy(value))


def same(left: Json, right: Json) -> bool:
    if type(left) is type(right) and type(left) in _PLAIN_SCALARS:
        return bool(left == right)
    return bool(left == right) and (_sorted(left) == _sorted(right) or canonical(left) == canonical(right))


def walk(value: Json, location: Location = ()) -> Iterator[tuple[Location, Json]]:
    """Every node with its location, parents first."""
    yield location, value
    if isinstance(value, dict):
        for name, each in value.items():
            yield from walk(each, (*location, name))
    elif isinstance(value, list):
        for index, each in enumerate(value):
            yield from walk(each, (*location, index))


def value_at(value: Json, location: Location) -> Json:
    for step in location:
        value = value[step]
    return value


def replaced(value: Json, location: Location, new: Json) -> Json:
    """A copy with `new` at the location. Missing parent objects are made; untouched parts are shared."""
    if not location:
        return new
    step, copy = location[0], value.copy()
    if len(location) == 1:
        copy[step] = new
        return copy
    copy[step] = replaced(value.get(step, {}) if isinstance(value, dict) else value[step], location[1:], new)
    return copy


def removed(value: Json, location: Location) -> Json:
    parent = value_at(value, location[:-1]).copy()
    del parent[location[-1]]
    return replaced(value, location[:-1], parent)


def path_text(location: Location) -> str:
    """The location as a JSONPath, such as `$.items[0].title`."""
    return "$" + "".join(
        f".{step}" if isinstance(step, str) and _PLAIN_NAME.fullmatch(step) else f"[{json.dumps(step)}]"
        for step in location
    )
