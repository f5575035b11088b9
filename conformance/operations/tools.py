"""One tool of a contract: what it can do, and where its arguments hold what."""

from collections.abc import Mapping
from dataclasses import replace

from troth.conformance.findings import Undecided
from troth.conformance.model.events import Kind, Outcome, Read, Write
from troth.conformance.names import fitted
from troth.conformance.operations.amending import Amender
from troth.conformance.operations.collections import CollectionAdapter
from troth.conformance.operations.ownership import OwnedItems
from troth.conformance.operations.reading import Pager, Reader
from troth.conformance.operations.replies import Reply, scalar
from troth.conformance.operations.results import ResultForm
from troth.conformance.operations.writing import Clearer, Writer
from troth.contract.documents.samples import types_of
from troth.contract.documents.schema import branches, schema_at
from troth.contract.documents.values import Json, JsonObject, Location
from troth.contract.format.guarantees import refusals
from troth.contract.format.manifest import Contract, Tool
from troth.contract.validation.verdict import Verdict, judge


class ToolAdapter:
    def __init__(self, contract: Contract, tool: Tool, collections: Mapping[str, CollectionAdapter]) -> None:
        self.contract, self._tool, self.name, self.effect = contract, tool, tool.name, tool.effect
        self.input, self.output, self.max_bytes, self.guessed = tool.input, tool.output, tool.max_bytes, tool.guessed
        self.is_owners, self.is_listed = tool.scope.owner_only, tool.agent_visible
        self.listed_name, self.is_one_operation = tool.listed_name, tool.operation is not None
        self.form = ResultForm.of(contract, tool)
        self.ignores_unknown_fields = tool.ignores_unknown_fields
        self.refusals = refusals(contract, tool)
        """The codes that it can give, each with its guarantee."""
        self.key_error = tool.idempotency.error if tool.idempotency else None
        self.revision_error = tool.revision.error if tool.revision else None
        self.gives_revision = bool(tool.revision and tool.revision.result)
        self.key_schema = tool.argument_schema(tool.idempotency.key) if tool.idempotency else {}
        self.revision_schema = tool.argument_schema(tool.revision.expected) if tool.revision else {}
        self.revision_place = tool.revision.expected.location if tool.revision else None
        self.seconds_schema = tool.argument_schema(tool.waits.seconds) if tool.waits else {}

        used = [each.collection.name for each in (tool.writes, tool.clears, *tool.reads) if each]
        self.collection = collections[used[0]] if used else None
        """The one that it writes, or else the first that it reads."""
        self.has_parent = bool(used) and used[0] in tool.parents
        writer = Amender if tool.writes and tool.writes.amendment else Writer
        self.writer: Writer | None = writer(contract, tool, tool.writes, collections[used[0]]) if tool.writes else None
        self._writing = Clearer(contract, tool, tool.clears) if tool.clears else self.writer
        self.rules = self._writing.rules if self._writing else None
        self.kind: Kind | None = self.rules.kind if self.rules else None
        self.pager = Pager(tool, tool.paging) if tool.paging else None
        self.readers: dict[str, Reader] = {}
        for reads in tool.reads:
            name, pager = reads.collection.name, None if self.readers else self.pager
            self.readers.setdefault(name, Reader(tool, reads, collections[name], pager))

    @property
    def creates(self) -> bool:
        return self.kind is not None and self.kind.creates

    @property
    def updates(self) -> bool:
        return self.kind is not None and self.kind.updates

    @property
    def amends(self) -> bool:
        return self.kind is not None and self.kind.amends

    @property
    def needs_stored_items(self) -> bool:
        """Whether a valid call has to name an item that was made before."""
        gets = (e.takes_one_id or (e.gets and e.collection.has_server_ids) for e in self.readers.values())
        return any(gets) or (self.writer is not None and not self.creates)

    @property
    def reason_not_to_call(self) -> Undecided | None:
        if self.effect is None:
            return Undecided("the tool declares no effect, so the suite does not call it", remedy="declare its effect")
        if self.effect == "external":
            return Undecided("the tool acts on the outside world, so the suite does not call it", remedy=_OWN_TESTS)
        if "effect" in self.guessed:
            return Undecided("the tool's effect is a guess, so the suite does not call it", remedy=CONFIRM_GUESS)
        if self._tool.requires_confirmation:
            return Undecided("each call of the tool needs the owner's confirmation", remedy=_OWN_TESTS)
        return None

    def judge(self, arguments: Json, most: int | None = 1) -> Verdict:
        return judge(self.contract, self._tool, arguments, most).verdict

    def as_sent(self, arguments: Json) -> Json:
        """Under the server's names, and with those that choose the operation where its tool has several."""
        operation = self._tool.operation
        if not (operation and isinstance(arguments, dict | None)):
            return arguments
        return operation.when | {operation.names.get(name, name): each for name, each in (arguments or {}).items()}

    def typed_id(self, place: Location, item_id: Json) -> Json:
        """An id of the server's making, as the number or the text that this argument takes."""
        kinds = {kind for each in branches(schema_at(self.input.document, place)) for kind in types_of(each)}
        if type(item_id) is int and kinds & {"string", "integer", "number"} == {"string"}:
            return str(item_id)
        is_digits = isinstance(item_id, str) and item_id.isascii() and item_id.isdigit()
        return int(item_id) if is_digits and kinds & {"integer", "number"} and "string" not in kinds else item_id

    def interpret(
        self, arguments: Json, reply: Reply, owned: Mapping[str, OwnedItems]
    ) -> dict[str, tuple[Write | Read, Outcome]]:
        """What a call asked of each collection, and what came of it."""
        found: dict[str, tuple[Write | Read, Outcome]] = {}
        if self._writing and self.collection:
            write = self._writing.decode(arguments, owned[self.collection.name])
            write = replace(write, key=self.key_in(arguments), expected=self.revision_in(arguments))
            outcome = self._writing.outcome(reply)
            outcome = replace(outcome, result=reply.declared) if reply.ok and write.key is not None else outcome
            owned[self.collection.name].record(write, outcome)
            found[self.collection.name] = write, outcome
        for name, reader in self.readers.items():
            read = reader.decode(arguments, owned[name])
            found.setdefault(name, (read, reader.outcome(read, arguments, reply, owned[name])))
        if not reply.is_refused:
            return found
        codes = frozenset(filter(reply.has, self.refusals))
        return {name: (operation, replace(outcome, codes=codes)) for name, (operation, outcome) in found.items()}

    def key_in(self, arguments: Json) -> Json:
        return scalar(self._tool.idempotency.key.get(arguments)) if self._tool.idempotency else None

    def with_key(self, arguments: JsonObject, key: str) -> JsonObject:
        idempotency = self._tool.idempotency
        return idempotency.key.put(arguments, fitted(key, self.key_schema)) if idempotency else arguments

    def key_places(self, arguments: Json) -> list[Location]:
        return [at for at, _ in self._tool.idempotency.key.find(arguments)] if self._tool.idempotency else []

    def revision_in(self, arguments: Json) -> Json:
        return scalar(self._tool.revision.expected.get(arguments)) if self._tool.revision else None

    def has_revision(self, arguments: Json) -> bool:
        return bool(self._tool.revision and self._tool.revision.expected.nodes(arguments))

    def with_revision(self, arguments: JsonObject, revision: Json) -> JsonObject:
        """With None it is left out: an item that is new has no revision of its own yet."""
        if not self._tool.revision:
            return arguments
        expected = self._tool.revision.expected
        filled: JsonObject = expected.without(arguments) if revision is None else expected.put(arguments, revision)
        return filled

    def with_seconds(self, arguments: JsonObject, seconds: float) -> JsonObject:
        return self._tool.waits.seconds.put(arguments, seconds) if self._tool.waits else arguments

    def pins(self, about: CollectionAdapter | None) -> dict[Location, Json]:
        """The arguments that every derived call about a collection has: the pinned ones, and parents as variables."""
        pins = {field.location: value for field, value in self._tool.pinned}
        reader = self.readers.get(about.name) if about else None
        for name, field in self._tool.parents.items():
            # A read of one item may show that item's children too. Then the item is the parent.
            if (parent := self.contract.collections[name].parent) and not (reader and reader.is_the_id(field.location)):
                pins[field.location] = f"${{{parent.variable}}}"
        return pins

    def parents_in(self, arguments: Json) -> dict[str, Json]:
        """By the collection of the children."""
        return {name: field.get(arguments) for name, field in self._tool.parents.items()}

    def id_places(self, arguments: Json) -> list[Location]:
        """Where the arguments refer to items that must exist already, or might."""
        places = self.writer.id_places(arguments) if self.writer else []
        return places + [at for reader in self.readers.values() for at, _ in reader.ids_in(arguments)]

    def name_places(self, arguments: Json) -> list[Location]:
        """Where the arguments hold text that must be the run's own: ids that callers choose, marks and keys."""
        places = self.writer.name_places(arguments) if self.writer else []
        places += [] if self.collection and self.collection.has_server_ids else self.id_places(arguments)
        return places + self.key_places(arguments)

    def unique_places(self, arguments: Json) -> list[Location]:
        return [at for query in self._tool.unique for at, _ in query.find(arguments)]

    def given_places(self, body: Json) -> list[Location]:
        """Where a result gives what a later call may pass back: new ids, revisions and a cursor."""
        tool = self._tool
        new_ids = tool.writes.ids if tool.writes and tool.writes.collection.marker else None
        queries = (new_ids, tool.revision.result if tool.revision else None, tool.paging.next if tool.paging else None)
        places = [at for query in filter(None, queries) for at, _ in query.find(body)]
        return places + [at for reader in self.readers.values() for at in reader.revision_places(body)]

    def without_scenario_arguments(self, arguments: JsonObject) -> JsonObject:
        for field in self._tool.scenario_only:
            arguments = field.without(arguments)
        return arguments


CONFIRM_GUESS = "confirm it, and take it out of `guessed`"
_OWN_TESTS = "cover it in tests of your own"
