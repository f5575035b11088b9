"""Paths that can select nothing in the schema that they are about."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

from troth.contract.documents.paths import CompositeField, Field
from troth.contract.documents.values import Json, JsonObject, Location, walk
from troth.contract.format.manifest import Collection, Contract, Reads, Tool, Writes
from troth.contract.lint.findings import MANIFEST, Note, Place
from troth.contract.lint.reach import Dead, Shapes, reach
from troth.contract.lint.results import result_shape

_IN_ARGUMENTS = {
    *(("unique",), ("idempotency", "key"), ("revision", "expected"), ("reads", "byIds"), ("reads", "byId")),
    *(("paging", "cursor"), ("paging", "offset"), ("paging", "limit"), ("paging", "before")),
    *(("writes", "parent"), ("reads", "parent"), ("waits", "seconds"), ("waits", "waiter"), ("scenarioOnly",)),
    ("reads", "search", "query"),
}
_IN_RESULT = {
    ("writes", "ids"),
    ("revision", "result"),
    ("reads", "missing"),
    ("reads", "revision"),
    ("paging", "next"),
    ("paging", "more"),
}


def dead_paths(contract: Contract, manifest: JsonObject) -> list[Note]:
    paths = _Paths()
    for tool in contract.tools.values():
        paths.of_tool(tool, manifest["tools"][tool.name])
    for name, declared in manifest.get("collections", {}).items():
        paths.of_collection(contract.collections[name], declared)
    refusal = [contract.errors.schema.document] if contract.errors.has_schema else []
    # The paths of a JSON-RPC error start at the error object, not at the body that the schema describes.
    for word in ("code", "message") if contract.errors.form != "rpc" else ():
        if word in manifest.get("errors", {}):
            paths.check(manifest["errors"][word], refusal, "a refusal", (MANIFEST, ("errors", word)))
    # Only an error schema says what a refusal holds, and a sign may be in a field that successes have too.
    results = [result_shape(tool)[0] for tool in contract.tools.values()] if refusal else []
    for index, sign in enumerate(contract.errors.in_success):
        if sign.path:
            paths.check(
                sign.path.text, refusal + results, "any result", (MANIFEST, ("errors", "inSuccess", index, "path"))
            )
    for scenario in contract.scenarios:
        for index, step in enumerate(scenario.steps):
            shape, called = result_shape(contract.tools[step.tool])
            used = [(("expect", query.text), query) for query, _ in step.expect]
            for at, query in used + [(("capture", name), query) for name, query in step.capture.items()]:
                place = (f"scenarios/{scenario.name}.json", ("steps", index, *at))
                paths.check(query.text, refusal if step.errors else [shape], called, place)
    return paths.notes


def _texts(declared: Json) -> Iterator[tuple[Location, tuple[str, ...], str]]:
    """Each string with its location, and the words that lead to it."""
    for at, value in walk(declared):
        if isinstance(value, str):
            yield at, tuple(step for step in at if isinstance(step, str)), value


def _place(tool: Tool, *at: str | int) -> Place:
    return MANIFEST, ("tools", tool.name, *at)


def _id_paths(where: Field) -> list[str]:
    return [each.text for each in where.parts] if isinstance(where, CompositeField) else [where.text]


def _with_fields(paths: Iterable[str]) -> Shapes:
    names: dict[str | int, JsonObject] = {name: {} for path in paths for name in Field(path).location[:1]}
    return [{"type": "object", "properties": names}] if names else []


@dataclass
class _Uses:
    """What the tools tell of one collection's items."""

    written: Shapes = field(default_factory=list)
    read: Shapes = field(default_factory=list)
    amended: list[tuple[str, Place]] = field(default_factory=list)
    """The fields that the modes add, edit and set change."""
    renamed: list[tuple[str, Place]] = field(default_factory=list)
    """The fields that are read from another place."""
    shown: list[tuple[str, Place]] = field(default_factory=list)
    """The fields that are searched or filtered, or that occur in a text."""
    is_read_as_prose: bool = False
    needs_id: bool = False
    """Whether a tool holds the id where the collection says."""


class _Paths:
    def __init__(self) -> None:
        self.notes: list[Note] = []
        self._uses: dict[str, _Uses] = defaultdict(_Uses)

    def check(self, path: str, shapes: Shapes, what: str, place: Place) -> Shapes:
        """With no shapes there is nothing to go by, or the cause is reported already."""
        try:
            return reach(path, shapes) if shapes else []
        except Dead as dead:
            self.notes.append(Note("dead-path", place, f"{path} matches nothing in {what}: {dead.cause}", dead.fix))
            return []

    def of_tool(self, tool: Tool, declared: JsonObject) -> None:
        arguments = [tool.input.document], f"the arguments of {tool.name}"
        shape, called = result_shape(tool)
        for at, words, path in _texts(declared):
            if words in _IN_ARGUMENTS:
                self.check(path, *arguments, _place(tool, *at))
            elif words in _IN_RESULT:
                self.check(path, [shape], called, _place(tool, *at))
        for pinned, _ in tool.pinned:
            self.check(pinned.text, *arguments, _place(tool, "pinned", pinned.text))
        if tool.writes:
            items = self.check(declared["writes"]["items"], *arguments, _place(tool, "writes", "items"))
            self._of_writes(tool, tool.writes, declared["writes"], items)
        for index, (reads, words_of_read) in enumerate(zip(tool.reads, declared.get("reads", ()), strict=True)):
            here = partial(_place, tool, "reads", index)
            uses = self._uses[reads.collection.name]
            uses.is_read_as_prose |= tool.text is not None or reads.occurs is not None
            named = (each for each in _texts(words_of_read) if each[1] in (("occurs",), ("search", "in")))
            uses.shown += [(path, here(*at)) for at, _, path in named]
            for each in reads.filters:
                self.check(each.argument.text, *arguments, here("filters", each.argument.text))
                uses.shown.append((each.field.text, here("filters", each.argument.text)))
            if reads.occurs is None:
                self._of_reads(tool, reads, self.check(words_of_read["items"], [shape], called, here("items")), here)

    def _of_writes(self, tool: Tool, writes: Writes, declared: JsonObject, items: Shapes) -> None:
        uses, what = self._uses[writes.collection.name], f"an item of {tool.name}"
        here = partial(_place, tool, "writes")
        values = self.check(writes.value.text, items, what, here("value"))
        if not (writes.collection.marker and writes.creates):
            uses.needs_id |= "id" not in declared and not writes.collection.marker
            for path in _id_paths(writes.id):
                self.check(path, items, what, here("id"))
        if writes.mode != "delete" and not writes.amendment:
            uses.written += items + values
        edits = self.check(declared.get("edits", "$"), items + values, what, here("edits"))
        for word in (each for each in ("added", "newId", "old", "new") if each in declared):
            self.check(declared[word], edits, f"an edit of {tool.name}" if "edits" in declared else what, here(word))
        if "field" in declared:
            uses.amended.append((declared["field"], here("field")))
        uses.amended += [(path, here("sets", path)) for path in declared.get("sets", ())]

    def _of_reads(self, tool: Tool, reads: Reads, items: Shapes, here: Callable[..., Place]) -> None:
        uses, what = self._uses[reads.collection.name], f"an item of {tool.name}"
        values = self.check(reads.value.text, items, what, here("value"))
        uses.read += items + values
        # A read by one id need not repeat it.
        uses.needs_id |= not (reads.id or reads.by_id)
        if reads.id:
            self.check(reads.id.text, items, what, here("id"))
        if reads.item_revision:
            self.check(reads.item_revision.text, items, what, here("itemRevision"))
        for written, read in (*reads.fields, *reads.gathered):
            self.check(read.text, values, what, here("fields", written.text))
            uses.renamed.append((written.text, here("fields", written.text)))

    def of_collection(self, collection: Collection, declared: JsonObject) -> None:
        uses, what = self._uses[collection.name], f"an item of {collection.name}"
        amended = _with_fields(path for path, _ in uses.amended)
        written = uses.written + amended if uses.written else []
        # Prose may leave out any field, and so does not tell which ones there are.
        is_shown_whole = bool(uses.read) and not uses.is_read_as_prose
        known = uses.written + uses.read + _with_fields(path for path, _ in uses.renamed)
        stored = known + amended if written or is_shown_whole else []
        # An id that the server makes shows only in what is read.
        with_id = uses.read if collection.marker else uses.written + uses.read
        by_word = {"id": with_id if uses.needs_id else [], "trimmed": stored, "unordered": stored}
        for at, words, path in _texts(declared):
            if words[0] not in ("revision", "parent", "tidy", "readId") and words[-1] != "error":
                shapes = by_word.get(words[0], written or uses.read)
                self.check(path, shapes, what, (MANIFEST, ("collections", collection.name, *at)))
        renamed = [(path, place) for path, place in uses.renamed if path not in _id_paths(collection.id)]
        for paths, shapes in (
            (renamed, written),
            (uses.shown, stored),
            (uses.amended, known if is_shown_whole else []),
        ):
            for path, place in paths:
                self.check(path, shapes, what, place)
