"""Examples, and pairs of before and after, that disagree with their label."""

from collections.abc import Iterator

from troth.contract.documents.explain import schema_problems
from troth.contract.documents.jsonfiles import read_json
from troth.contract.documents.schema import Schema, schema_at
from troth.contract.documents.values import path_text, same
from troth.contract.format.folder import Folder
from troth.contract.format.manifest import Change, Contract, Example
from troth.contract.lint.findings import Note, Place
from troth.contract.validation.rules import immutable_changes
from troth.contract.validation.verdict import validate, validate_result


def mislabelled(contract: Contract, folder: Folder) -> Iterator[Note]:
    # The loader keeps both kinds in the order of their files.
    examples, changes = iter(contract.examples), iter(contract.changes)
    for path in folder.files_in("examples"):
        for index, entry in enumerate(read_json(path)):
            place = f"examples/{path.name}", (index,)
            if entry.get("tool") in contract.tools:
                yield from _example(contract, next(examples), place)
            else:
                yield from _change(contract, next(changes), place)


def _example(contract: Contract, example: Example, place: Place) -> Iterator[Note]:
    file, at = place
    verdict = (validate if example.part == "arguments" else validate_result)(contract, example.tool, example.payload)
    if example.valid and not verdict.valid:
        problem = verdict.problems[0]
        message = f"{example.name} is labelled valid, but {problem}"
        fix = "correct the payload or the schema, or set valid to false"
        yield Note("example-label", (file, (*at, example.part, *problem.location)), message, fix)
    elif verdict.valid and not example.valid:
        message = f"{example.name} is labelled invalid, but breaks no schema and no rule"
        yield Note(
            "example-label", (file, (*at, "valid")), message, "add the rule that it breaks, or set valid to true"
        )


def _change(contract: Contract, change: Change, place: Place) -> Iterator[Note]:
    def note(word: str, message: str, fix: str) -> Note:
        return Note("change-label", (place[0], (*place[1], word)), f"{change.name} {message}", fix)

    collection = contract.collections[change.collection]
    schemas = [
        Schema(schema_at(tool.item_schema, writes.value.location) or {})
        for tool in contract.tools.values()
        if (writes := tool.writes) and writes.collection is collection and writes.mode in ("create", "replace")
    ]
    for word, item in (("before", change.before), ("after", change.after)):
        # An item that is the arguments themselves lacks their key and revision here.
        problems = [[p for p in schema_problems(s, item) if p.location[:1] not in _beside(contract)] for s in schemas]
        if problems and all(problems):
            yield note(word, f"has an item that no tool takes: {problems[0][0]}", "make both items valid")
    changed = immutable_changes(collection.immutable, change.before, change.after) if collection.immutable else []
    if not same(collection.id.get(change.before), collection.id.get(change.after)):
        yield note("after", "has two ids, so it is no update", "give before and after the same id")
    elif change.allowed and changed:
        message = f"is labelled allowed, but changes the immutable {path_text(changed[0])}"
        yield note("allowed", message, "keep that value, or set allowed to false")
    elif not change.allowed and not changed:
        fix = "add the path to immutable.paths, or set allowed to true"
        yield note("allowed", "is labelled refused, but changes nothing immutable", fix)


def _beside(contract: Contract) -> set[tuple[str | int, ...]]:
    flat = (tool for tool in contract.tools.values() if tool.writes and not tool.writes.items.field.location)
    guards = (each for t in flat for each in (t.idempotency and t.idempotency.key, t.revision and t.revision.expected))
    return {field.location[:1] for field in guards if field}
