"""Paths that can select nothing in the schema that they are about."""

from collections import defaultdict
from collections.abc import Iterator

from troth.contract.documents.values import Json, JsonObject, Location, walk
from troth.contract.format.manifest import Contract, Tool
from troth.contract.lint.findings import MANIFEST, Note, Place
from troth.contract.lint.reach import Dead, Shapes, reach

_IN_ARGUMENTS = {
    *(("unique",), ("idempotency", "key"), ("revision", "expected"), ("reads", "byIds"), ("reads", "byId")),
    *(("paging", "cursor"), ("paging", "offset"), ("paging", "limit"), ("paging", "before")),
    *(("writes", "parent"), ("reads", "parent"), ("waits", "seconds"), ("waits", "waiter"), ("scenarioOnly",)),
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
        paths.of_collection(name, declared)
    refusal = [contract.errors.schema.document] if contract.errors.has_schema else []
    # The paths of a JSON-RPC error start at the error object, not at the body that the schema describes.
    for word in ("code", "message") if contract.errors.form != "rpc" else ():
        if word in manifest.get("errors", {}):
            paths.check(manifest["errors"][word], refusal, "a refusal", (MANIFEST, ("errors", word)))
    for scenario in contract.scenarios:
        for index, step in enumerate(scenario.steps):
            result = refusal if step.errors else [contract.tools[step.tool].output.document]
            used = [(("expect", query.text), query) for query, _ in step.expect]
            for at, query in used + [(("capture", name), query) for name, query in step.capture.items()]:
                place = (f"scenarios/{scenario.name}.json", ("steps", index, *at))
                paths.check(query.text, result, f"the result of {step.tool}", place)
    return paths.notes


def _texts(declared: Json) -> Iterator[tuple[Location, tuple[str, ...], str]]:
    """Each string with its location, and the words that lead to it."""
    for at, value in walk(declared):
        if isinstance(value, str):
            yield at, tuple(step for step in at if isinstance(step, str)), value


class _Paths:
    def __init__(self) -> None:
        self.notes: list[Note] = []
        self._written: dict[str, Shapes] = defaultdict(list)
        self._read: dict[str, Shapes] = defaultdict(list)
        self._renamed: dict[str, list[tuple[str, Place]]] = defaultdict(list)

    def check(self, path: str, shapes: Shapes, what: str, place: Place) -> Shapes:
        """With no shapes there is nothing to go by, or the cause is reported already."""
        try:
            return reach(path, shapes) if shapes else []
        except Dead as dead:
            self.notes.append(Note("dead-path", place, f"{path} matches nothing in {what}: {dead.cause}", dead.fix))
            return []

    def of_tool(self, tool: Tool, declared: JsonObject) -> None:
        def place(*at: str | int) -> Place:
            return MANIFEST, ("tools", tool.name, *at)

        arguments = [tool.input.document], f"the arguments of {tool.name}"
        result = [tool.output.document], f"the result of {tool.name}"
        for at, words, path in _texts(declared):
            if words in _IN_ARGUMENTS or words in _IN_RESULT:
                self.check(path, *(arguments if words in _IN_ARGUMENTS else result), place(*at))
        for field, _ in tool.pinned:
            self.check(field.text, *arguments, place("pinned", field.text))
        if writes := tool.writes:
            items = self.check(declared["writes"]["items"], *arguments, place("writes", "items"))
            what = f"an item of {tool.name}"
            values = self.check(writes.value.text, items, what, place("writes", "value"))
            if not (writes.collection.marker and writes.creates):
                self.check(writes.id.text, items, what, place("writes", "id"))
            if writes.mode != "delete":
                self._written[writes.collection.name] += items + values
        for index, reads in enumerate(tool.reads):
            items = self.check(declared["reads"][index]["items"], *result, place("reads", index, "items"))
            what = f"an item of {tool.name}"
            values = self.check(reads.value.text, items, what, place("reads", index, "value"))
            self._read[reads.collection.name] += items + values
            if reads.item_revision:
                self.check(reads.item_revision.text, items, what, place("reads", index, "itemRevision"))
            for written, read in reads.fields:
                self.check(read.text, values, what, here := place("reads", index, "fields", written.text))
                self._renamed[reads.collection.name].append((written.text, here))

    def of_collection(self, name: str, declared: JsonObject) -> None:
        written, read, what = self._written[name], self._read[name], f"an item of {name}"
        for at, words, path in _texts(declared):
            # An id that the server makes shows only in what is read.
            shapes = (written or read) if words != ("id",) else read if "marker" in declared else written + read
            if words[0] not in ("revision", "parent", "tidy") and words[-1] != "error":
                self.check(path, shapes, what, (MANIFEST, ("collections", name, *at)))
        for path, place in self._renamed[name]:
            if path != declared["id"]:
                self.check(path, written, what, place)
