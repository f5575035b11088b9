"""The JSONPath expressions of a manifest."""

from collections.abc import Iterator

import jsonpath_rfc9535
from jsonpath_rfc9535.segments import JSONPathChildSegment
from jsonpath_rfc9535.selectors import NameSelector

from troth.contract.values import Json, JsonObject, Location, removed, replaced, value_at


class Query:
    """Any RFC 9535 path. Raises ValueError for text that is not one."""

    def __init__(self, text: str) -> None:
        self.text = text
        try:
            self._compiled = jsonpath_rfc9535.compile(text)
        except jsonpath_rfc9535.JSONPathError as error:
            raise ValueError(f"{text} is not a JSONPath: {error}") from None

    def __str__(self) -> str:
        return self.text

    def find(self, document: Json) -> Iterator[tuple[Location, Json]]:
        return ((node.location, node.value) for node in self._compiled.finditer(document))

    def values(self, document: Json) -> list[Json]:
        return [node.value for node in self._compiled.finditer(document)]


class Field(Query):
    """A path of names alone, which can therefore be written to as well."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        names = []
        for segment in self._compiled.segments:
            selector, *others = segment.selectors
            if others or not isinstance(segment, JSONPathChildSegment) or not isinstance(selector, NameSelector):
                raise ValueError(f"{text} must name one field, as $.a.b does")
            names.append(selector.name)
        self.location: Location = tuple(names)

    def get(self, document: Json) -> Json:
        """The value, or None where there is none."""
        try:
            return value_at(document, self.location)
        except (KeyError, TypeError):
            return None

    def put(self, document: JsonObject, value: Json) -> JsonObject:
        copy: JsonObject = replaced(document, self.location, value)
        return copy

    def without(self, document: Json) -> Json:
        """The document, or a copy that lacks the field."""
        return removed(document, self.location) if self.location and any(self.find(document)) else document


class Items:
    """Where a payload holds items: an array (`$.notes[*]`), or a single one (`$.note`)."""

    def __init__(self, text: str) -> None:
        self.many = text.endswith("[*]")
        self.field = Field(text.removesuffix("[*]"))

    def get(self, document: Json) -> list[Json]:
        found = self.field.get(document)
        if self.many:
            return found if isinstance(found, list) else []
        return [] if found is None else [found]

    def put(self, document: JsonObject, items: list[Json]) -> JsonObject:
        return self.field.put(document, items if self.many else items[0])

    def location(self, index: int) -> Location:
        return (*self.field.location, index) if self.many else self.field.location
