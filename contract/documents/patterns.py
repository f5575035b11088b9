"""Regular expressions: compile those of a manifest, and make a short text that one matches."""

import re
import string
import warnings
from collections.abc import Iterable
from functools import cache
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any

_CHARACTERS = string.ascii_lowercase + string.digits + string.ascii_uppercase + "_-. " + string.punctuation
_LONGEST = 10_000
_NAMED_GROUP = re.compile(r"(\\.)|\(\?<(?![=!])")


def compiled(pattern: str) -> re.Pattern[str]:
    """Groups are named as most languages do it, with `(?<name>…)`. Raises ValueError."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return re.compile(_NAMED_GROUP.sub(lambda match: match[1] or "(?P<", pattern), re.MULTILINE)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"{pattern} is not a regular expression: {getattr(error, 'msg', 'it is too large')}") from None


@cache
def text_matching(pattern: str, repeats: int = 0) -> str | None:
    """Text from the pattern's first alternatives, with each repetition taken `repeats` more times than it must be.

    Look-arounds and back-references are passed over, so the caller has to validate the result.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            return _text(_parser.parse(pattern), repeats)
    except (re.error, OverflowError, RecursionError):
        return None


def _text(nodes: Iterable[tuple[Any, Any]], repeats: int) -> str:
    return "".join(_text_of_node(kind, argument, repeats) for kind, argument in nodes)


def _text_of_node(kind: Any, argument: Any, repeats: int) -> str:
    match kind.name:
        case "LITERAL":
            return chr(argument)
        case "IN" | "ANY" | "NOT_LITERAL":
            one_character = _compiler.compile(_parser.SubPattern(_parser.State(), [(kind, argument)]))
            named = (chr(each if type(each) is int else each[0]) for _, each in _members(kind, argument))
            return next((each for each in (*_CHARACTERS, *named) if one_character.match(each)), "")
        case "BRANCH":
            return _text(argument[1][0], repeats)
        case "SUBPATTERN":
            return _text(argument[-1], repeats)
        case "MAX_REPEAT" | "MIN_REPEAT":
            least, most, inner = argument
            text, count = _text(inner, repeats), min(least + repeats, most)
            if len(text) * count > _LONGEST:
                raise OverflowError
            return str(text * count)
    return ""


def _members(kind: Any, argument: Any) -> list[tuple[Any, Any]]:
    """The characters and ranges that a class names, for one that holds no ASCII."""
    return [each for each in argument if each[0].name in ("LITERAL", "RANGE")] if kind.name == "IN" else []
