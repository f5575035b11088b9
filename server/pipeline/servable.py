"""The format describes other people's servers too, so it can say things that this one cannot keep."""

from collections.abc import Iterator

from troth.contract.documents.paths import CompositeField
from troth.contract.documents.schema import schema_at
from troth.contract.documents.values import Location
from troth.contract.format.manifest import Contract, Tool
from troth.server.failures import SetupError

_TEXT, _ID = ("string",), ("string", "integer")


def require_servable(contract: Contract) -> None:
    if obstacle := next(_obstacles(contract), None):
        raise SetupError(f"Cannot serve {contract.name}: {obstacle}.")


def _obstacles(contract: Contract) -> Iterator[str]:
    errors = contract.errors
    if errors.patterns and not errors.has_codes:
        yield "its errors are told by patterns, and this server words its own; give errors.code a path"
    if not (errors.code.location and errors.schema.accepts(errors.body(errors.invalid, "Why it was refused."))):
        yield "errors.schema must accept a refusal of just errors.code, errors.message and top-level constants"
    if errors.in_success:
        yield "it declares errors.inSuccess, and this server flags every refusal as an error; remove that"
    for name, collection in contract.collections.items():
        if isinstance(collection.id, CompositeField):
            yield f"the id of {name} has several parts, and this server stores an item under one; name one field"
        above = contract.collections[collection.parent.collection] if collection.parent else None
        if collection.parent and collection.parent.on_delete and above and above.parent and not above.marker:
            yield f"{name} declares onDelete, but two of {above.name} may have one id; give {above.name} a marker"
        if collection.read_id:
            yield f"{name} declares readId, and this server gives an id back as it was written; remove that"
    for tool in contract.tools.values():
        yield from (f"{tool.name} {each}" for each in _foreign_words(tool))
        yield from (f"{tool.name} {each}" for each in _obstacles_in(tool))


def _foreign_words(tool: Tool) -> Iterator[str]:
    if tool.operation:
        yield "declares operation, and this server lists each entry as a tool of its own; remove that"
    if tool.text or tool.has_json_in_text:
        yield "declares text, and this server answers in JSON; describe the result with output"
    if tool.writes and tool.writes.amendment:
        yield f"writes in the mode {tool.writes.mode}, which this server does not have; use create, replace or patch"
    if tool.writes and tool.writes.keeps_revision:
        yield "declares keepsRevision, and this server renews a revision with every change; remove that"
    for reads in tool.reads:
        if reads.occurs is not None:
            yield "declares reads.occurs, and this server answers in JSON; say where the items are with reads.items"
        if reads.collection.is_log and (reads.search or reads.filters):
            yield "filters or searches a log, and this server narrows one only by a tag; remove that"
        if reads.id:
            yield "declares reads.id, and this server gives an id where the collection says; remove that"
        for _, parts in reads.gathered:
            yield f"gathers {parts} in reads.fields, and this server gives a field whole; name one place"


def _obstacles_in(tool: Tool) -> Iterator[str]:
    if tool.effect is None:
        yield "declares no effect; say whether it is a read or a write"
    for reads in tool.reads:
        if reads.collection.is_log and (reads.by_id or reads.by_ids or (tool.paging and tool.paging.next)):
            yield "reads a log by id or by cursor, and this server pages one by offset and before"
        if reads.items.many and not reads.items.field.location:
            yield "reads into a bare array, and a result is an object; put the items in a field"
        if not reads.items.many and not reads.by_id:
            yield "reads a single item without saying which; add reads.byId"
    if tool.paging and not tool.reads[0].items.many:
        yield "pages through a single item; end reads.items with [*]"
    if tool.writes and tool.writes.collection.is_log and not tool.writes.creates:
        yield "changes an entry of a log, and this server only appends to one, or clears it"
    for what, location, stored in _stored_values(tool):
        kinds = (schema_at(tool.input.document, location) or {}).get("type", "string")
        if set([kinds] if isinstance(kinds, str) else kinds) - {*stored, "null"}:
            yield f"takes {what} of a type that this server does not store; make it {' or '.join(stored)}"


def _stored_values(tool: Tool) -> Iterator[tuple[str, Location, tuple[str, ...]]]:
    if tool.idempotency:
        yield "a key", tool.idempotency.key.location, _TEXT
    if tool.writes:
        yield "an id", tool.writes.items.location(0) + tool.writes.id.location, _ID
    for reads in tool.reads:
        if reads.by_id:
            yield "an id", reads.by_id.location, _ID
        if reads.by_ids:
            yield "an id", (*reads.by_ids.location, 0), _TEXT
