"""Every change between two contracts."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from troth.contract.diff.declarations import Declared, declaration_changes
from troth.contract.diff.renaming import former_names, under_former_names
from troth.contract.diff.schemas import Direction, Verdict, schema_changes
from troth.contract.documents.jsonfiles import read_json
from troth.contract.documents.samples import samples
from troth.contract.documents.schema import Schema
from troth.contract.documents.values import Json, canonical, replaced, walk
from troth.contract.format.manifest import Contract, Scenario, Tool
from troth.contract.validation.rules import changes_at, immutable_changes
from troth.contract.validation.verdict import validate

_MOST_PADDING = 2**20


@dataclass(frozen=True)
class ContractChange:
    where: str
    """A word of the manifest, such as `tools.add_note.input`."""
    path: str | None
    """The place in the payload, for a schema."""
    verdict: Verdict
    message: str
    witness: Json = None


def contract_changes(old: Contract, new: Contract) -> list[ContractChange]:
    """The breaking ones first."""
    before, after = (read_json(each.folder / "contract.json") for each in (old, new))
    names = former_names(old, new)
    new, after = under_former_names(new, after, names)
    changes = [ContractChange(f"tools.{was}", None, "compatible", f"is now {name}") for name, was in names.items()]
    changes += [
        ContractChange(".".join(each.at), None, each.verdict, each.message, _rule_witness(each, old, new))
        for each in declaration_changes(before, after)
    ]
    for name in (each for each in old.tools if each in new.tools):
        changes += _tool_changes(old, new, name)
    refusals = (each.errors.schema if each.errors.has_schema else Schema({}) for each in (old, new))
    changes += _schemas("errors.schema", next(refusals), next(refusals), "output", [])
    changes += _scenario_changes(old, new)
    return sorted(changes, key=lambda each: ("breaking", "unknown", "compatible").index(each.verdict))


def _payloads(old: Contract, new: Contract, tool: str, part: str) -> list[Json]:
    return [each.payload for each in (*old.examples, *new.examples) if (each.tool, each.part) == (tool, part)]


def _arguments(old: Contract, new: Contract, tool: Tool) -> list[Json]:
    offered = (*samples(tool.input.document), *_payloads(old, new, tool.name, "arguments"))
    return [each for each in offered if validate(old, tool.name, each).valid]


def _tool_changes(old: Contract, new: Contract, name: str) -> Iterator[ContractChange]:
    before, after = old.tools[name], new.tools[name]
    examples = _arguments(old, new, before)
    yield from _schemas(
        f"tools.{name}.input", before.input, after.input, "input", examples, lambda x: validate(old, name, x).valid
    )
    results = [*_payloads(old, new, name, "result"), *samples(after.output.document)]
    yield from _schemas(f"tools.{name}.output", before.output, after.output, "output", results)
    if before.default_limit != after.default_limit and before.paging and after.paging:
        message = f"the default was {before.default_limit} and is {after.default_limit}"
        yield ContractChange(f"tools.{name}.paging.limit", None, "compatible", message)


def _schemas(
    where: str,
    old: Schema,
    new: Schema,
    direction: Direction,
    examples: Sequence[Json],
    keeps_rules: Callable[[Json], bool] = lambda _: True,
) -> Iterator[ContractChange]:
    for each in schema_changes(old.document, new.document, direction, examples, keeps_rules):
        yield ContractChange(where, each.path, each.verdict, each.message, each.witness)


def _rule_witness(change: Declared, old: Contract, new: Contract) -> Json:
    """Arguments that a new rule refuses, or an update that it does."""
    if change.verdict != "breaking" or len(change.at) < 3:
        return None
    kind, name, rule = change.at[:3]
    if (kind, rule) == ("collections", "immutable") and not change.message.startswith("lost"):
        return _update_witness(old, new, name)
    if rule not in ("unique", "references", "maxBytes") or change.message.startswith("lost"):
        return None
    for tool in (each for each in old.tools.values() if each.name in new.tools):
        if name != (tool.name if kind == "tools" else tool.writes and tool.writes.collection.name):
            continue
        limit = new.tools[tool.name].max_bytes
        padding = min(limit.limit, _MOST_PADDING) if limit and rule == "maxBytes" else 1
        for tried in (each for base in _arguments(old, new, tool) for each in _variants(base, padding)):
            refused = any(problem.rule == rule for problem in validate(new, tool.name, tried).problems)
            if refused and validate(old, tool.name, tried).valid:
                return tried
    return None


def _update_witness(old: Contract, new: Contract, name: str) -> Json:
    was, fixed = old.collections[name].immutable, new.collections[name].immutable
    guarded = (*was.paths, *was.free) if was else ()
    writers = (t for t in old.tools.values() if t.writes and t.writes.updates and t.writes.collection.name == name)
    if not fixed or not (writer := next(writers, None)):
        return None
    pairs = [each for each in old.changes if each.allowed and each.collection == name]
    updates = [(each.before, each.after) for each in pairs]
    for before in (each.before for each in pairs):
        texts = (found for query in fixed.paths for found in query.find(before) if isinstance(found[1], str))
        edited = (replaced(before, at, text + "2") for at, text in texts if at != old.collections[name].id.location)
        updates += [
            (before, after)
            for after in edited
            if Schema(writer.item_schema).accepts(after) and not any(changes_at(q, before, after) for q in guarded)
        ]
    return next(({"before": b, "after": a} for b, a in updates if immutable_changes(fixed, b, a)), None)


def _variants(arguments: Json, padding: int) -> Iterator[Json]:
    """The arguments, then with an item repeated or a text lengthened."""
    yield arguments
    for location, value in walk(arguments):
        if isinstance(value, str):
            yield replaced(arguments, location, value + "x" * padding)
        elif isinstance(value, list) and value:
            yield replaced(arguments, location, [*value, value[0]])
            # Another rule may already keep whole items from repeating.
            for at, text in walk(value[0]):
                if isinstance(text, str) and len(at) == 1:
                    yield replaced(arguments, location, [*value, replaced(value[0], at, text + "2")])


def _scenario_changes(old: Contract, new: Contract) -> Iterator[ContractChange]:
    before, after = ({each.name: _steps(each) for each in contract.scenarios} for contract in (old, new))
    for name in dict.fromkeys([*before, *after]):
        change = ContractChange(f"scenarios.{name}", None, "compatible", "is new")
        if name not in after:
            renamed = before[name] in after.values()
            yield replace(change, verdict="compatible" if renamed else "breaking", message="is gone")
        elif name not in before:
            yield change
        elif before[name] != after[name]:
            yield replace(change, verdict="unknown", message="its steps changed")


def _steps(scenario: Scenario) -> str:
    steps = [
        [
            step.tool,
            step.as_owner,
            step.with_previous,
            step.arguments,
            sorted(step.matches),
            sorted(step.lacks),
            sorted(step.errors),
            sorted(map(str, step.absent)),
            {str(query): value for query, value in step.expect},
            {name: str(q) for name, q in step.capture.items()},
        ]
        for step in scenario.steps
    ]
    return canonical([scenario.is_judged_by_model, steps])
