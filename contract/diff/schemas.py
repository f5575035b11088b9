"""How two inlined schemas differ, and what that means for a client."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from troth.contract.diff.compare import OTHER_FIELD, Difference, differences
from troth.contract.diff.forms import bare
from troth.contract.diff.repeats import MOST_REPEATS, repeats_too_often
from troth.contract.diff.witnesses import witness
from troth.contract.documents.schema import Schema, branches, fields
from troth.contract.documents.values import Json, JsonObject, canonical, path_text

Direction = Literal["input", "output"]
Verdict = Literal["breaking", "compatible", "unknown"]


@dataclass(frozen=True)
class SchemaChange:
    path: str
    verdict: Verdict
    message: str
    dropped: bool = False
    """The new schema merely leaves out a constraint that the old one had."""
    witness: Json = None
    """Arguments that only the old schema accepts, or a result that only the new one does."""


def schema_changes(
    old: JsonObject,
    new: JsonObject,
    direction: Direction,
    examples: Sequence[Json] = (),
    keeps_rules: Callable[[Json], bool] = lambda _: True,
) -> list[SchemaChange]:
    """An input may only accept more, and an output only less. Witnesses may be built from the examples."""

    def shows(payload: Json) -> bool:
        return source.accepts(payload) and not target.accepts(payload) and keeps_rules(payload)

    try:
        defaults = _changed_defaults(old, new) if direction == "input" else []
        old, new = bare(old), bare(new)
        if repeats_too_often(old, new):
            message = f"references repeat the changed parts more than {MOST_REPEATS} times, so they are not compared"
            return [SchemaChange("$", "unknown", message), *defaults]
        source, target = (Schema(old), Schema(new)) if direction == "input" else (Schema(new), Schema(old))
        changes: dict[tuple[str, str], SchemaChange] = {}
        for difference in differences(old, new):
            change = _judged(difference, direction, shows, examples)
            # Branches of a union often share a field.
            known = changes.setdefault((change.path, change.message), change)
            if _weight(change) > _weight(known):
                changes[change.path, change.message] = change
        return [*changes.values(), *defaults]
    except Exception:
        # Servers advertise schemas with anything in any keyword.
        return [SchemaChange("$", "unknown", "the schemas differ, and one is not JSON Schema 2020-12")]


def _changed_defaults(old: JsonObject, new: JsonObject) -> list[SchemaChange]:
    """No payload becomes invalid, but one that leaves the field out now means something else."""
    before, after = dict(_defaults(old, "$")), dict(_defaults(new, "$"))
    return [
        SchemaChange(path, "breaking", f"the default {default} became {after[path]}")
        for path, default in before.items()
        if after.get(path, default) != default
    ]


def _defaults(schema: Json, path: str) -> Iterator[tuple[str, str]]:
    # The branches of a union share the fields that stand beside it.
    inner: dict[tuple[str, int], Json] = {}
    for branch in branches(schema):
        if "default" in branch:
            yield path, canonical(branch["default"])
        inner |= {(path_text((name,))[1:], id(part)): part for name, part in fields(branch).items()}
        if "items" in branch:
            inner["[*]", id(branch["items"])] = branch["items"]
    for (step, _), part in inner.items():
        yield from _defaults(part, path + step)


def _weight(change: SchemaChange) -> tuple[int, bool]:
    return ("compatible", "unknown", "breaking").index(change.verdict), change.witness is not None


def _judged(
    difference: Difference, direction: Direction, shows: Callable[[Json], bool], examples: Sequence[Json]
) -> SchemaChange:
    route = difference.route(in_old=direction == "input")
    breaks = difference.narrows if direction == "input" else difference.widens
    shown = None if breaks is False else witness(route, difference.probes, shows, examples)
    verdict: Verdict = "breaking" if breaks or shown is not None else "unknown" if breaks is None else "compatible"
    path = "".join("[*]" if s == 0 else ".*" if s is OTHER_FIELD else path_text((s,))[1:] for _, s in route)
    return SchemaChange(f"${path}", verdict, difference.message, difference.dropped, shown)
