"""What a call was about, as its audit row names it.

A row stores the ids of its tool's own collection as plain text, and anything else as `{kind: name}`.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, TypeAlias

from troth.contract.documents.values import Json, JsonObject
from troth.contract.format.manifest import Contract, Tool

Stored: TypeAlias = str | dict[str, str]


class Subject(NamedTuple):
    kind: str
    """`contract/collection` for an item, and otherwise plain words. It is empty if the tool is no longer served."""
    name: str


def named_by(contract: Contract, tool: Tool, arguments: JsonObject) -> list[Stored]:
    found, own = (*_items(tool, arguments), *_parents(contract, tool, arguments)), _own_collection(tool)
    # One argument may name both an item and the parent of others.
    named = dict.fromkeys((collection, str(item_id)) for collection, item_id in found if item_id is not None)
    return [name if collection == own else {f"{contract.name}/{collection}": name} for collection, name in named]


def made_by(tool: Tool, result: JsonObject) -> list[str]:
    return list(map(str, tool.writes.ids.values(result))) if tool.writes and tool.writes.ids else []


def own_kinds(contracts: Iterable[Contract]) -> dict[str, str]:
    """For each tool, the kind of its rows' plain ids."""
    tools = ((contract, tool) for contract in contracts for tool in contract.tools.values())
    return {tool.name: f"{contract.name}/{name}" for contract, tool in tools if (name := _own_collection(tool))}


def as_subject(stored: Stored, own_kind: str) -> Subject:
    return Subject(*next(iter(stored.items()))) if isinstance(stored, Mapping) else Subject(own_kind, stored)


def _own_collection(tool: Tool) -> str | None:
    uses = (tool.writes, *(each for each in tool.reads if each.by_ids), *(each for each in tool.reads if each.by_id))
    return next((each.collection.name for each in uses if each), None)


def _items(tool: Tool, arguments: JsonObject) -> Iterator[tuple[str, Json]]:
    if writes := tool.writes:
        yield from ((writes.collection.name, writes.id.get(each)) for each in writes.items.get(arguments))
        return
    for reads in tool.reads:
        several = (reads.by_ids and reads.by_ids.get(arguments)) or ()
        yield from ((reads.collection.name, each) for each in (*several, reads.by_id and reads.by_id.get(arguments)))


def _parents(contract: Contract, tool: Tool, arguments: JsonObject) -> Iterator[tuple[str, Json]]:
    for name, collection in contract.collections.items():
        if parent := collection.parent:
            # A tool that declares no collection can still say which argument is the parent, by pinning it.
            pinned = (field for field, value in tool.pinned if value == f"${{{parent.variable}}}")
            if field := tool.parents.get(name) or next(pinned, None):
                yield parent.collection, field.get(arguments)
