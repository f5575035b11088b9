"""A contract's declarations in words."""

import re
from collections.abc import Iterator, Sequence

from troth.contract.documents.paths import CompositeField, Items
from troth.contract.documents.values import compact
from troth.contract.format.amendments import Add, Amendment, Edit, Rename, Set
from troth.contract.format.guarantees import refusals
from troth.contract.format.manifest import Collection, Contract, Paging, Reads, Tool, Writes
from troth.contract.format.prose import RefusalSign, TextForm

Code = Sequence[object]
"""Names from the contract, kept apart from Troth's own words so that they can be escaped."""
Phrase = tuple[str | Code, ...]

_MODES = {"replace": "Stores whole", "create": "Creates", "patch": "Changes fields of", "delete": "Deletes"}
_MODES |= {"add": "Adds to", "edit": "Edits", "set": "Sets fields of", "rename": "Renames"}
_LENIENCIES = {
    "unknownFields": "Arguments that a schema lacks need not be refused",
    "types": "An argument of another type may be converted instead of refused",
    "nulls": "Null in an optional argument is the same as leaving it out",
    "input": "The server may take what a schema forbids, and may refuse any write",
    "form": "A fault that costs neither data nor an answer is only a warning",
}
_ADDED_TO = {"set": ", a set that holds each text once", "list": ", a list that keeps repeats", "text": ", at its end"}


def of_contract(contract: Contract) -> Iterator[Phrase]:
    if contract.durable:
        yield ("An acknowledged write survives a kill of the server",)
    if contract.concurrent:
        yield ("Overlapping calls behave as if they ran one at a time",)
    if contract.single_process:
        yield ("Its guarantees hold only while one process has the store",)
    yield from ((meaning,) for word, meaning in _LENIENCIES.items() if word in contract.lenient)
    yield from (("A result is a refusal, flagged or not, if ", *_of_sign(each)) for each in contract.errors.in_success)
    if not contract.errors.echoes_input:
        yield ("No refusal repeats the text that was sent",)
    for feature in contract.features.values():
        yield "Optional: ", [feature.name]


def _of_sign(sign: RefusalSign) -> Phrase:
    if sign.pattern:
        return "its text begins with a match of ", _written(sign.pattern)
    return ("it has a value at ", [sign.path]) if sign.equals is None else ([sign.path], " is ", [compact(sign.equals)])


def of_collection(collection: Collection) -> Iterator[Phrase]:
    if isinstance(collection.id, CompositeField):
        yield "An item's id is made of ", collection.id.parts
    else:
        yield "An item's id is ", [collection.id], ", which the server makes" if collection.marker else ""
    if collection.read_id:
        yield "The server completes an id: the written one is the first group of ", _written(collection.read_id)
    if collection.unordered:
        yield "The order and the repeats of these arrays may change: ", collection.unordered
    if collection.trimmed:
        yield "White space at the ends may come or go in ", collection.trimmed
    if collection.keeps_latest:
        yield (f"An item may be dropped once {collection.keeps_latest} newer ones have been made",)
    if collection.is_log:
        yield ("It is a log: its entries keep the order in which they were acknowledged",)
    if parent := collection.parent:
        yield "Each item lives in one of ", [parent.collection], ". A parent that is missing gives ", [parent.error]
        if parent.delete_error:
            yield "While a parent has any, its delete gives ", [parent.delete_error]
        elif parent.on_delete:
            yield (f"When their parent is deleted, they {'stay' if parent.on_delete == 'keep' else 'go with it'}",)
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
    if operation := tool.operation:
        chosen: Phrase = (", chosen by the arguments ", [compact(operation.when)]) if operation.when else ()
        yield "It is an operation of the tool ", [operation.of], *chosen
        yield from (([own], " is sent as ", [theirs]) for own, theirs in operation.names.items())
    if tool.has_json_in_text:
        yield ("Its JSON result has other text around it",)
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
    for reads in tool.reads:
        yield from _of_reads(reads)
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


def of_text(text: TextForm) -> Iterator[Phrase]:
    if not text.pattern:
        yield "The result is text, and all of it is read as the field ", [text.field]
        return
    found = "an array, with an object for each match" if text.is_list else "an object, from the first match"
    yield f"The result is text, which is read as {found} of ", _written(text.pattern)
    for name, group in text.groups.items():
        if group.each:
            yield [name], " is an array of the matches of ", _written(group.each)
        if group.is_number:
            yield [name], " holds numbers" if group.each else " is a number"
        for shown, value in group.values.items():
            yield "In ", [name], ", ", [compact(shown)], " stands for ", [compact(value)]


def _written(pattern: re.Pattern[str]) -> Code:
    """With its groups named as a contract names them."""
    return [pattern.pattern.replace("(?P<", "(?<")]


def _place(items: Items) -> Code:
    return [f"{items.field}{'[*]' * items.many}"]


def _of_writes(writes: Writes) -> Iterator[Phrase]:
    atomic = ", all or none" if writes.atomic else ""
    verb = "Appends" if writes.collection.is_log and writes.creates else _MODES[writes.mode]
    yield f"{verb} items of ", [writes.collection.name], ", given at ", _place(writes.items), atomic
    if writes.keeps_revision:
        yield ("The item's revision stays as it is",)
    if writes.amendment:
        yield from _of_amendment(writes.amendment)
    if isinstance(writes.amendment, Rename) and writes.amendment.overwrites:
        yield ("An item that has the new id may be replaced",)
    elif writes.mode == "rename":
        yield (
            ("A new id that is in use gives ", [writes.if_exists])
            if writes.if_exists
            else ("A new id that is in use is refused",)
        )
    which = f"An item that {'exists' if writes.mode == 'create' else 'is missing'}"
    if writes.skips:
        yield (f"{which} is passed over",)
    elif code := writes.if_missing if writes.amendment else writes.if_exists or writes.if_missing:
        yield f"{which} gives ", [code]


def _of_amendment(amendment: Amendment) -> Iterator[Phrase]:
    match amendment:
        case Add(field, added, to, separator):
            between: Phrase = (", after ", [compact(separator)]) if separator and to == "text" else ()
            yield "The text at ", _place(added), " is added to ", [field], _ADDED_TO[to], *between
        case Edit(field, edits, old, new):
            each: Phrase = (", for each edit at ", _place(edits)) if edits.field.location else ()
            yield "The text at ", [old], ", which occurs once in ", [field], ", gives way to that at ", [new], *each
        case Set(constants):
            yield from (([field], " becomes ", [compact(value)]) for field, value in constants)
        case Rename(new_id):
            yield "The item gets the id at ", [new_id]


def _of_reads(reads: Reads) -> Iterator[Phrase]:
    wanted = reads.by_ids or reads.by_id
    chosen: Phrase = (", chosen by ", [wanted]) if wanted else ()
    if reads.partial_from is not None:
        yield (f"A result with {reads.partial_from} items or more may have left others out",)
    if reads.occurs is None:
        yield "Reads items of ", [reads.collection.name], " into ", [reads.items.field], *chosen
    else:
        texts: Phrase = (", and so do the texts of ", reads.occurs) if reads.occurs else ()
        yield "Shows items of ", [reads.collection.name], *chosen, ", as text: each one's id or marker occurs", *texts
    if reads.id:
        yield "Each holds its id at ", [reads.id]
    for field, parts in reads.gathered:
        yield "The array ", [field], " is gathered from ", [parts]
    for each in reads.filters:
        yield "With ", [each.argument], ", it gives only the items that have that value in ", [each.field]
    if search := reads.search:
        yield "It finds the items that have the word at ", [search.query], " in any of ", search.fields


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
