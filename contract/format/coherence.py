"""Declarations that are well formed, but contradict each other or name what does not exist."""

from collections.abc import Iterator

from troth.contract.documents.paths import CompositeField
from troth.contract.documents.values import Json
from troth.contract.format.manifest import Collection, Contract, Reads, Step, Tool
from troth.contract.format.scenarios import variables_in


def incoherences(contract: Contract) -> Iterator[str]:
    variables = set(contract.setup.fresh)
    for step in contract.setup.steps:
        yield from _of_step(contract, step, variables, "setup")
        variables |= step.capture.keys()
    for collection in contract.collections.values():
        yield from _of_collection(contract, collection, variables)
    for tool in contract.tools.values():
        problems = (*_of_tool(contract, tool), *_of_parents(tool), *_of_paging(tool), *_of_ids(tool), *_of_reads(tool))
        yield from (f"{tool.name} {each}" for each in problems)
        yield from _unset([value for _, value in tool.pinned], variables, f"pinned of {tool.name}")
    for feature in contract.features.values():
        for name in {*feature.advertised, *feature.covers} - {*contract.tools, "*"}:
            yield f"the feature {feature.name} names the tool {name!r}, which the contract does not have"
    for each in (*contract.examples, *contract.changes, *contract.scenarios):
        if (named := getattr(each, "feature", None)) and named not in contract.features:
            yield f"{getattr(each, 'name', '')} names the feature {named!r}; declare it under features"


def _unset(value: Json, known: set[str], where: str) -> Iterator[str]:
    for name in sorted(variables_in(value) - known):
        yield f"${{{name}}} has no value in {where}; list it under setup.fresh, or capture it in an earlier step there"


def _of_step(contract: Contract, step: Step, known: set[str], where: str) -> Iterator[str]:
    if step.tool not in contract.tools:
        yield f"{where} calls {step.tool!r}, which the contract does not have"
    yield from _unset(step.arguments, known, where)


def _of_collection(contract: Contract, collection: Collection, variables: set[str]) -> Iterator[str]:
    name = collection.name
    if parent := collection.parent:
        if parent.collection not in contract.collections:
            yield f"{name} lives inside the collection {parent.collection!r}; declare it under collections"
        yield from _unset(f"${{{parent.variable}}}", variables, f"the parent of {name}")
    if collection.is_log and not collection.marker:
        yield f"{name} is appended to, so the server makes its ids; give it a marker"
    if isinstance(collection.id, CompositeField) and (collection.marker or collection.read_id):
        yield f"the id of {name} has several parts, so it goes with neither marker nor readId"
    if collection.read_id and not collection.read_id.groups:
        yield f"readId of {name} needs a group around the id that was written"
    if collection.immutable and not (collection.immutable.paths or collection.immutable.write_once):
        yield f"immutable of {name} needs paths or writeOnce"
    if collection.tidy:
        yield from _of_step(contract, collection.tidy, {"id"}, f"tidy of {name}")
        if "id" not in variables_in(collection.tidy.arguments):
            yield f"tidy of {name} must name its item with ${{id}}"


def _of_tool(contract: Contract, tool: Tool) -> Iterator[str]:
    writes = tool.writes
    if tool.effect in ("read", "wait") and (writes or tool.clears or tool.idempotency or tool.revision):
        yield f"has the effect {tool.effect}, so it cannot declare writes, idempotency or revision"
    if tool.revision and not (writes and writes.collection.revision_per):
        yield "declares revision, so it must write a collection that has one"
    per_item = tool.revision and writes and writes.collection.revision_per == "item"
    if per_item and writes and (writes.items.many or writes.mode == "create"):
        yield "expects an item's revision, so it must write one item that exists"
    if writes and writes.collection.marker and writes.mode == "create" and not writes.ids:
        reads = (each for other in contract.tools.values() for each in other.reads if not _only_searches(other, each))
        lists = (each for each in reads if each.items.many and each.occurs is None and not each.by_ids)
        if not any(each.collection is writes.collection for each in lists):
            yield "creates items whose ids the server makes, so writes.ids must say where they are, or a tool list them"
    if tool.text and tool.has_json_in_text:
        yield "declares text, so it cannot declare jsonInText too"
    if tool.requires_confirmation and not tool.idempotency:
        yield "requires confirmation, so it needs idempotency: an approved call is repeated"
    if (tool.effect == "wait") != bool(tool.waits) or (tool.waits and not tool.reads):
        yield "must have the effect wait, waits and reads all together, or else neither of the first two"


def _only_searches(tool: Tool, reads: Reads) -> bool:
    """With paging or filters, a search whose query is left out is a listing."""
    return bool(reads.search) and not (tool.paging or reads.filters)


def _of_parents(tool: Tool) -> Iterator[str]:
    for use in filter(None, (tool.writes, tool.clears, *tool.reads)):
        if use.parent and not use.collection.parent:
            yield f"names a parent for {use.collection.name}; declare that collection's parent"
    # An id of the server's making is unique among all parents, so it finds its item alone.
    writes = tool.writes
    if writes and writes.collection.parent and not writes.parent and (writes.creates or not writes.collection.marker):
        yield f"writes {writes.collection.name}, which has a parent, so writes.parent must say which"


def _of_ids(tool: Tool) -> Iterator[str]:
    writes = tool.writes
    if writes and writes.mode == "rename" and writes.collection.marker:
        yield "renames items whose ids the server makes; a change of the marker field is a patch"
    if writes and writes.mode == "rename" and writes.items.many:
        yield "renames, so it must take one item"
    is_plain = writes and writes.id is writes.collection.id and not writes.value.location and writes.mode != "rename"
    if writes and isinstance(writes.collection.id, CompositeField) and not is_plain:
        yield "writes items whose id has several parts, so it can declare neither id, value nor rename"
    for reads in tool.reads:
        if isinstance(reads.collection.id, CompositeField) and (
            reads.by_id or reads.by_ids or reads.id or reads.occurs is not None
        ):
            yield "reads items whose id has several parts, so it can declare neither byId, byIds, id nor occurs"


def _of_reads(tool: Tool) -> Iterator[str]:
    for reads in tool.reads:
        if reads.search and (reads.by_id or reads.by_ids):
            yield "searches, so it can declare neither byId nor byIds"
        if reads.filters and (reads.by_id or reads.by_ids or reads.occurs is not None or tool.effect != "read"):
            yield "has filters, so its effect must be read, and it can declare neither byId, byIds nor occurs"
        if (reads.filters or (reads.search and tool.paging)) and not reads.items.many:
            yield "selects any number of items, so reads.items must end in [*]"
        if reads.occurs is not None and (tool.paging or tool.waits or reads.revision or reads.item_revision):
            yield "only shows that texts occur, so it can declare neither paging, waits nor revisions"


def _of_paging(tool: Tool) -> Iterator[str]:
    if not (paging := tool.paging):
        return
    if not tool.reads:
        yield "declares paging, so it needs reads to say what is paged"
    elif paging.order in ("newest", "oldest") and not tool.reads[0].collection.is_log:
        yield f"pages {paging.order} first, so it must read a collection that is appended to"
    elif paging.before and paging.order != "newest":
        yield "declares paging.before, so its order must be newest"
