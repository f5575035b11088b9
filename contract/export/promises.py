"""A contract's declarations in words."""

from collections.abc import Iterator, Sequence

from troth.contract.format.guarantees import refusals
from troth.contract.format.manifest import Collection, Contract, Paging, Reads, Tool, Writes

Code = Sequence[object]
"""Names from the contract, kept apart from Troth's own words so that they can be escaped."""
Phrase = tuple[str | Code, ...]

_MODES = {"replace": "Stores whole", "create": "Creates", "patch": "Changes fields of", "delete": "Deletes"}


def of_contract(contract: Contract) -> Iterator[Phrase]:
    if contract.durable:
        yield ("An acknowledged write survives a kill of the server",)
    if contract.concurrent:
        yield ("Overlapping calls behave as if they ran one at a time",)
    if not contract.errors.echoes_input:
        yield ("No refusal repeats the text that was sent",)
    for feature in contract.features.values():
        yield "Optional: ", [feature.name]


def of_collection(collection: Collection) -> Iterator[Phrase]:
    yield "An item's id is ", [collection.id], ", which the server makes" if collection.marker else ""
    if collection.is_log:
        yield ("It is a log: its entries keep the order in which they were acknowledged",)
    if parent := collection.parent:
        yield "Each item lives in one of ", [parent.collection], ". A parent that is missing gives ", [parent.error]
    if collection.revision_per:
        whose = "Each item" if collection.revision_per == "item" else "The collection"
        yield (f"{whose} has {'a rising' if collection.counts_revisions else 'an opaque'} revision",)
    if collection.unique:
        yield "No value repeats at ", collection.unique
    for each in collection.references:
        yield "Each value at ", [each.source], " is among those at ", [each.target]
    if fixed := collection.immutable:
        if fixed.paths:
            yield "A change to ", fixed.paths, " gives ", [fixed.error]
        if fixed.write_once:
            yield "Once they are set, a change to ", fixed.write_once, " gives ", [fixed.error]
        if fixed.free:
            yield "An implementation may or may not let these change: ", fixed.free


def of_tool(contract: Contract, tool: Tool) -> Iterator[Phrase]:
    owner = ", for the owner alone" if tool.scope.owner_only else ""
    yield f"Effect: {tool.effect or 'unknown'}. Scope: ", [tool.scope.name], owner
    if not tool.agent_visible:
        yield ("Models do not see it",)
    if tool.requires_confirmation:
        yield ("The owner must approve each call",)
    if tool.writes:
        yield from _of_writes(tool.writes)
    if clears := tool.clears:
        yield "Removes all items of ", [clears.collection.name], " in ", [clears.parent]
    if waits := tool.waits:
        yield "Gives each new item once to each ", [waits.waiter], ", oldest first, and waits for ", [waits.seconds]
    if key := tool.idempotency:
        yield "A resent ", [key.key], " gets its first result; with other input it gives ", [key.error]
    if revision := tool.revision:
        yield [revision.expected], " must be the current revision, or the call gives ", [revision.error]
    yield from map(_of_reads, tool.reads)
    if tool.paging:
        yield from _of_paging(tool.paging)
    if tool.unique:
        yield "No value repeats at ", tool.unique
    if size := tool.max_bytes:
        yield f"Arguments over {size.limit:,} bytes give ", [size.error]
    if contract.errors.has_codes or contract.errors.codes:
        yield "Errors: ", list(refusals(contract, tool))
    if tool.guessed:
        yield "Guessed, and not confirmed: ", sorted(tool.guessed)


def _of_writes(writes: Writes) -> Iterator[Phrase]:
    place = f"{writes.items.field}{'[*]' * writes.items.many}"
    atomic = ", all or none" if writes.atomic else ""
    verb = "Appends" if writes.collection.is_log and writes.creates else _MODES[writes.mode]
    yield f"{verb} items of ", [writes.collection.name], ", given at ", [place], atomic
    which = f"An item that {'exists' if writes.mode == 'create' else 'is missing'}"
    if writes.skips:
        yield (f"{which} is passed over",)
    elif code := writes.if_exists or writes.if_missing:
        yield f"{which} gives ", [code]


def _of_reads(reads: Reads) -> Phrase:
    wanted = reads.by_ids or reads.by_id
    chosen: Phrase = (", chosen by ", [wanted]) if wanted else ()
    return "Reads items of ", [reads.collection.name], " into ", [reads.items.field], *chosen


def _of_paging(paging: Paging) -> Iterator[Phrase]:
    order = {"id": " in id order", None: ""}.get(paging.order, f", {paging.order} first,")
    if paging.next:
        yield f"Pages{order}: pass ", [paging.next], " as ", [paging.cursor]
    else:
        yield f"Pages{order} by the offset ", [paging.cursor]
    if paging.before:
        yield "A page starts behind the item that ", [paging.before], " names"
    if paging.stale:
        yield "A cursor from before a change gives ", [paging.stale]
