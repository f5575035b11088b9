"""The declared rules that a schema cannot express: uniqueness, references and immutable fields."""

from collections import Counter
from collections.abc import Hashable, Iterator

from troth.contract.documents.paths import Query
from troth.contract.documents.problem import Problem
from troth.contract.documents.values import Json, Location, canonical, path_text
from troth.contract.format.manifest import Collection, Immutable, Tool


def rule_problems(tool: Tool, arguments: Json) -> Iterator[Problem]:
    for query in tool.unique:
        if _has_repeats(query, arguments):
            yield from _repeats(query, arguments, ())
    # The arguments of a delete or an amendment name an item, and do not hold its fields.
    if not (writes := tool.writes) or writes.mode == "delete" or writes.amendment:
        return
    collection, entries = writes.collection, writes.items.get(arguments)
    if not (collection.unique or collection.references):
        return
    for index, item in enumerate(map(writes.value.get, entries) if writes.value.location else entries):
        if isinstance(item, dict) and not _keeps_rules(collection, item):
            base = writes.items.location(index) + writes.value.location
            yield from item_problems(collection, item, base, whole=writes.mode != "patch")


def _keeps_rules(collection: Collection, item: Json) -> bool:
    """Asked first, since only a problem needs the locations, and they are most of the cost."""
    for query in collection.unique:
        if _has_repeats(query, item):
            return False
    for reference in collection.references:
        if sources := reference.source.values(item):
            targets = reference.target.values(item)
            if len(sources) == 1 and type(sources[0]) is str:
                if sources[0] not in targets:
                    return False
            elif not set(map(_identity, targets)).issuperset(map(_identity, sources)):
                return False
    return True


def _has_repeats(query: Query, document: Json) -> bool:
    values = query.values(document)
    return len(values) > 1 and len(set(map(_identity, values))) < len(values)


def item_problems(collection: Collection, item: Json, base: Location, *, whole: bool = True) -> Iterator[Problem]:
    """A patch is not `whole`: what it refers to may be in the stored item."""
    for query in collection.unique:
        yield from _repeats(query, item, base)
    for reference in collection.references if whole else ():
        for location, value in reference.source.nodes(item):
            if _identity(value) not in map(_identity, reference.target.values(item)):
                message = f"refers to nothing; use one of the values at {reference.target} of {path_text(base)}"
                yield Problem(base + location, "references", message)


def _repeats(query: Query, document: Json, base: Location) -> Iterator[Problem]:
    first_seen: dict[Hashable, Location] = {}
    for location, value in query.nodes(document):
        first = first_seen.setdefault(_identity(value), location)
        if first != location:
            yield Problem(base + location, "unique", f"repeats {path_text(base + first)}; make them differ")


def immutable_changes(immutable: Immutable, before: Json, after: Json) -> list[Location]:
    """Where an update changes an immutable value: in `after`, or in `before` for one that is gone."""
    changes = []
    for query in immutable.paths:
        changes += changes_at(query, before, after)
    for query in immutable.write_once:
        if any(each is not None for each in query.values(before)):
            changes += changes_at(query, before, after)
    return changes


def changes_at(query: Query, before: Json, after: Json) -> list[Location]:
    if query.surely_same(before, after):
        return []
    old_nodes, new_nodes = query.nodes(before), query.nodes(after)
    if old_nodes == new_nodes and all(isinstance(value, str) for _, value in new_nodes):
        return []
    old, new = _selected(old_nodes), _selected(new_nodes)
    old_counts, new_counts = Counter(value for _, value in old), Counter(value for _, value in new)
    arrived = [location for location, value in new if new_counts[value] > old_counts[value]]
    return arrived or [location for location, value in old if old_counts[value] > new_counts[value]]


def _selected(nodes: list[tuple[Location, Json]]) -> list[tuple[Location, Hashable]]:
    # A value is known by the names that lead to it: positions may shift, but two fields may not trade values.
    return [
        (location, (tuple(step for step in location if isinstance(step, str)), _identity(value)))
        for location, value in nodes
    ]


def _identity(value: Json) -> Hashable:
    """Equal for equal values. Most are text, which need not be spelled out."""
    return value if isinstance(value, str) else (canonical(value),)
