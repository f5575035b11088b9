"""The JSONPath expressions of a manifest."""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from troth.contract.documents.segments import Members, Nodes, NotText, common_segments, dependencies, named
from troth.contract.documents.values import Json, JsonObject, Location, compact, removed, replaced

if TYPE_CHECKING:
    from jsonpath_rfc9535 import JSONPathQuery


class Query:
    """Any RFC 9535 path. Raises ValueError for text that is not one.

    The common kinds run for each item of each write. They are evaluated here, several times faster than by the library,
    which is imported only for the others.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self._segments = common_segments(text)
        if self._segments is None:
            _ = self._compiled
        # Most paths start with names, which lead to one value or to none.
        self._leading = dependencies(self._segments or [])[0]
        self._rest = (self._segments or [])[len(self._leading) :]

    def __str__(self) -> str:
        return self.text

    def nodes(self, document: Json) -> Nodes:
        if self._segments is not None:
            try:
                found: Nodes = [((), document)]
                for segment in self._segments:
                    if not (found := segment.nodes(found, document)):
                        break
                return found
            except NotText:
                pass
        return [(node.location, node.value) for node in self._compiled.finditer(document)]

    def find(self, document: Json) -> Iterator[tuple[Location, Json]]:
        return iter(self.nodes(document))

    def values(self, document: Json) -> list[Json]:
        if self._segments is not None:
            start = document
            for name in self._leading:
                if not isinstance(start, dict) or name not in start:
                    return []
                start = start[name]
            try:
                found = [start]
                for segment in self._rest:
                    if not (found := segment.values(found, document)):
                        break
                return found
            except NotText:
                pass
        return [node.value for node in self._compiled.finditer(document)]

    def surely_same(self, first: Json, second: Json) -> bool:
        """Whether the documents are identical wherever the path looks. If not, it may still select the same."""
        are_texts = True
        for names in self._dependencies:
            if (one := named(first, names, ...)) != named(second, names, ...):
                return False
            are_texts = are_texts and (type(one) is str or one is ...)
        # Python takes `true` for `1`, which matters only if the path selects or compares what is not text.
        if are_texts or self._meets_only_text(first):
            return True
        return all(repr(named(first, names)) == repr(named(second, names)) for names in self._dependencies)

    def _meets_only_text(self, document: Json) -> bool:
        found = [document]
        try:
            for segment in self._segments or ():
                if not (found := segment.values(found, document)):
                    break
        except NotText:
            return False
        return all(type(each) is str for each in found)

    @cached_property
    def _dependencies(self) -> list[Location]:
        return dependencies(self._segments or [])

    @cached_property
    def _compiled(self) -> "JSONPathQuery":
        import jsonpath_rfc9535

        try:
            return jsonpath_rfc9535.compile(self.text)
        except jsonpath_rfc9535.JSONPathError as error:
            raise ValueError(f"{self.text} is not a JSONPath: {error}") from None


class Field(Query):
    """A path of names alone, which can therefore be written to as well."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        if self._segments is None:
            names = _names(self._compiled)
        else:
            names = [each.name if isinstance(each, Members) else None for each in self._segments]
        self.location: Location = tuple(name for name in names if name is not None)
        if None in names:
            raise ValueError(f"{text} must name one field, as $.a.b does")

    def get(self, document: Json) -> Json:
        """The value, or None where there is none."""
        for name in self.location:
            if not isinstance(document, dict):
                return None
            document = document.get(name)
        return document

    def put(self, document: JsonObject, value: Json) -> JsonObject:
        copy: JsonObject = replaced(document, self.location, value)
        return copy

    def without(self, document: Json) -> Json:
        """The document, or a copy that lacks the field."""
        return removed(document, self.location) if self.location and self.nodes(document) else document


class CompositeField(Field):
    """Several fields that make one id, which is the JSON text of their values. Its location is that of the first."""

    def __init__(self, texts: Sequence[str]) -> None:
        super().__init__(texts[0])
        self.parts, self.text = [Field(each) for each in texts], ", ".join(texts)

    def nodes(self, document: Json) -> Nodes:
        return [node for part in self.parts for node in part.nodes(document)]

    def get(self, document: Json) -> Json:
        values = [part.get(document) for part in self.parts]
        return None if values[0] is None else compact(values)

    def put(self, document: JsonObject, value: Json) -> JsonObject:
        """Any value but a whole id goes in the first part."""
        is_whole = isinstance(value, str) and value.startswith("[")
        for part, each in zip(self.parts, json.loads(value) if is_whole else [value], strict=False):
            document = document if each is None else part.put(document, each)
        return document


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


def _names(query: "JSONPathQuery") -> list[str | None]:
    """The name of each segment that is just one name."""
    from jsonpath_rfc9535.segments import JSONPathChildSegment
    from jsonpath_rfc9535.selectors import NameSelector

    names: list[str | None] = []
    for segment in query.segments:
        match segment:
            case JSONPathChildSegment(selectors=[NameSelector(name=name)]):
                names.append(name)
            case _:
                names.append(None)
    return names
