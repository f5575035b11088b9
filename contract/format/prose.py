"""Results that are text: how one is read as JSON, and how a refusal is told from a success."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from troth.contract.documents.paths import Query
from troth.contract.documents.patterns import compiled
from troth.contract.documents.values import Json, JsonObject, normalized, same

_NUMBER = re.compile(r"-?[0-9]{1,30}(\.[0-9]+)?")
_OPENING = re.compile(r'(?:^|: )[ \t]*(?=\{\s*["}]|\[\s*[{"\]])', re.MULTILINE)


def json_within(text: str) -> Json:
    """The first object or array that begins a line of the text or follows a colon, and ends a line. Else None."""
    for opening in _OPENING.finditer(text):
        with suppress(ValueError, RecursionError):
            value, end = json.JSONDecoder().raw_decode(text, opening.end())
            if not text[end:].partition("\n")[0].strip():
                return value
    return None


@dataclass(frozen=True)
class Group:
    """What the text of a named group stands for."""

    is_number: bool
    values: Mapping[str, Json]
    each: re.Pattern[str] | None

    def read(self, text: str) -> Json:
        if text in self.values or not self.each:
            return self._value(text)
        return [self._value(match[min(self.each.groups, 1)] or "") for match in self.each.finditer(text)]

    def _value(self, text: str) -> Json:
        if self.is_number and text not in self.values and (number := _NUMBER.fullmatch(text)):
            return normalized(float(text)) if number[1] else int(text)
        return self.values.get(text, text)


@dataclass(frozen=True)
class TextForm:
    """The whole text is one `field`, or else `pattern` finds the fields."""

    field: str | None
    pattern: re.Pattern[str] | None
    is_list: bool
    groups: Mapping[str, Group]

    def read(self, text: str) -> Json:
        """None for text that does not fit. A group that takes no part in a match gives no field."""
        if not self.pattern:
            return {self.field: text}
        found = (self._fields(match) for match in self.pattern.finditer(text))
        return list(found) if self.is_list else next(found, None)

    def _fields(self, match: re.Match[str]) -> JsonObject:
        texts = {name: text for name, text in match.groupdict().items() if text is not None}
        return {name: self.groups[name].read(text) if name in self.groups else text for name, text in texts.items()}


@dataclass(frozen=True)
class RefusalSign:
    """What gives a refusal away, in a result that is not flagged as an error."""

    pattern: re.Pattern[str] | None
    path: Query | None
    equals: Json

    def shows_in(self, text: str, body: Json) -> bool:
        if self.pattern:
            # Only at the start, since stored text further on may say anything.
            return self.pattern.match(text) is not None
        values = self.path.values(body) if self.path else []
        return any(each is not None if self.equals is None else same(each, self.equals) for each in values)


def parse_text_form(tool: str, declared: JsonObject) -> TextForm:
    """Raises ValueError."""
    if len(declared.keys() & {"field", "pattern", "each"}) != 1:
        raise ValueError(f"the text of {tool} needs exactly one of field, pattern and each")
    pattern = None if "field" in declared else compiled(declared.get("pattern") or declared["each"])
    groups = {
        name: Group("type" in each, each.get("values", {}), compiled(each["each"]) if "each" in each else None)
        for name, each in declared.get("groups", {}).items()
    }
    for name in sorted(groups.keys() - (pattern.groupindex.keys() if pattern else set())):
        raise ValueError(f"the text of {tool} has no group (?<{name}>...)")
    return TextForm(declared.get("field"), pattern, "each" in declared, groups)


def parse_refusal_sign(declared: JsonObject) -> RefusalSign:
    """Raises ValueError."""
    if declared.keys() not in ({"pattern"}, {"path"}, {"path", "equals"}):
        raise ValueError("each entry of errors.inSuccess needs either a pattern, or a path and perhaps equals")
    if "pattern" in declared:
        return RefusalSign(compiled(declared["pattern"]), None, None)
    return RefusalSign(None, Query(declared["path"]), declared.get("equals"))
