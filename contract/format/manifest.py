"""A loaded contract. meta/contract.json says what each word means."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from troth.contract.documents.paths import Field, Items, Query
from troth.contract.documents.problem import ContractError
from troth.contract.documents.schema import Schema, fields, greatest, schema_at
from troth.contract.documents.values import Json, JsonObject
from troth.contract.format.amendments import Amendment
from troth.contract.format.folder import BUNDLED
from troth.contract.format.prose import RefusalSign, TextForm

FORBIDDEN, CONFIRMATION_REQUIRED = "forbidden", "confirmation-required"
_STATUSES = {FORBIDDEN: 403, CONFIRMATION_REQUIRED: 428, "internal-error": 500}
_RPC_INVALID_PARAMS, _RPC_INTERNAL_ERROR = -32602, -32603


@dataclass(frozen=True)
class Errors:
    form: Literal["result", "rpc"] | None
    schema: Schema
    """What Troth's own server sends, where the contract has no schema."""
    has_schema: bool
    code: Field
    has_codes: bool
    """Whether refusals carry their code, rather than prose alone."""
    message: Field | None
    invalid: str
    internal: str | None
    unavailable: str | None
    unknown_tool: str | None
    echoes_input: bool
    codes: Mapping[str, JsonObject]
    patterns: Mapping[str, Schema]
    """For each code that is told by its text, a schema that accepts that text."""
    in_success: tuple[RefusalSign, ...] = ()

    def body(self, code: str, message: str) -> JsonObject:
        """A refusal in this contract's form."""
        constants = {name: part["const"] for name, part in fields(self.schema.document).items() if "const" in part}
        if self.form == "rpc":
            number = _RPC_INTERNAL_ERROR if self.status(code) >= 500 else _RPC_INVALID_PARAMS
            # Clients that were written against the TypeScript SDK match on this opening.
            message = f"MCP error {number}: {message}"
            constants |= {"code": number, "message": message}
        body = self.code.put(constants, code)
        return self.message.put(body, message) if self.message else body

    def status(self, code: str) -> int:
        usual = 500 if code in (self.internal, self.unavailable) else _STATUSES.get(code, 400)
        status: int = self.codes.get(code, {}).get("status", usual)
        return status


@dataclass(frozen=True)
class Scope:
    name: str
    description: str
    owner_only: bool


@dataclass(frozen=True)
class Reference:
    source: Query
    target: Query


@dataclass(frozen=True)
class Immutable:
    error: str
    paths: tuple[Query, ...]
    write_once: tuple[Query, ...]
    free: tuple[Query, ...]


@dataclass(frozen=True)
class Parent:
    collection: str
    variable: str
    error: str
    on_delete: Literal["cascade", "keep", "refuse"] | None = None
    """None leaves it free whether the delete is refused, but no child shows in a parent that is made again."""
    delete_error: str | None = None
    """The code with which a parent that has children refuses its delete."""


@dataclass(frozen=True)
class Collection:
    name: str
    id: Field
    marker: Field | None
    """Set where the server makes the ids."""
    revision_per: Literal["collection", "item"] | None
    counts_revisions: bool
    """Whether a revision is an integer that rises, rather than opaque."""
    unique: tuple[Query, ...]
    references: tuple[Reference, ...]
    immutable: Immutable | None
    parent: Parent | None
    is_log: bool
    """Whether a tool appends to it."""
    tidy: "Step | None"
    read_id: re.Pattern[str] | None = None
    trimmed: tuple[Field, ...] = ()
    unordered: tuple[Field, ...] = ()
    keeps_latest: int | None = None
    """The server may drop an item once this many newer ones have been made."""


@dataclass(frozen=True)
class ByteLimit:
    limit: int
    error: str


@dataclass(frozen=True)
class Writes:
    collection: Collection
    items: Items
    id: Field
    """Where each of the items holds its id."""
    value: Field
    """Where each of the items holds its written fields."""
    mode: Literal["replace", "create", "patch", "delete", "add", "edit", "set", "rename"]
    """The mode `append` loads as `create`, and marks its collection as a log."""
    parent: Field | None
    skips: bool
    """It passes over an item that exists, if it creates, and otherwise over one that is missing."""
    if_exists: str | None
    if_missing: str | None
    atomic: bool
    ids: Query | None
    amendment: Amendment | None = None
    """For the modes add, edit, set and rename."""
    keeps_revision: bool = False

    @property
    def creates(self) -> bool:
        upserts = self.mode == "replace" and not (self.if_missing or self.skips or self.collection.marker)
        return self.mode == "create" or upserts

    @property
    def updates(self) -> bool:
        return self.mode in ("replace", "patch")


@dataclass(frozen=True)
class Clears:
    collection: Collection
    parent: Field


@dataclass(frozen=True)
class Waits:
    seconds: Field
    waiter: Field


@dataclass(frozen=True)
class Idempotency:
    key: Field
    error: str


@dataclass(frozen=True)
class Revision:
    expected: Field
    result: Field | None
    error: str


@dataclass(frozen=True)
class Search:
    query: Field
    fields: tuple[Field, ...]


@dataclass(frozen=True)
class Filter:
    argument: Field
    field: Field


@dataclass(frozen=True)
class Reads:
    collection: Collection
    items: Items
    value: Field
    parent: Field | None
    by_ids: Field | None
    by_id: Field | None
    missing: Field | None
    if_missing: str | None
    revision: Field | None
    item_revision: Field | None
    fields: tuple[tuple[Field, Field], ...]
    """The fields that are read under another name: pairs of the written place and the read one."""
    gathered: tuple[tuple[Field, Query], ...] = ()
    """The arrays that are read as parts of other values: pairs of the written place and a path to the parts."""
    id: Field | None = None
    search: Search | None = None
    occurs: tuple[Field, ...] | None = None
    """For a result that is any text: the fields whose texts occur in it. Then `items` only says how many it shows."""
    partial_from: int | None = None
    """A result with this many items or more may have left others out."""
    filters: tuple[Filter, ...] = ()


@dataclass(frozen=True)
class Paging:
    cursor: Field
    """Where the arguments hold the cursor or, for a tool that pages by offset, the offset."""
    next: Field | None
    """None where it pages by offset."""
    limit: Field | None
    order: Literal["id", "newest", "oldest"] | None
    before: Field | None
    more: Field | None
    stale: str | None


@dataclass(frozen=True)
class Operation:
    """One of the things that a server's tool does."""

    of: str
    when: JsonObject
    names: Mapping[str, str] = field(default_factory=dict)
    """The server's names for the arguments that the contract calls otherwise."""


@dataclass(frozen=True, eq=False)
class Tool:
    name: str
    description: str
    input: Schema
    output: Schema
    """With no `file`, it was left out and accepts anything."""
    effect: Literal["read", "write", "wait", "external"] | None
    scope: Scope
    agent_visible: bool
    requires_confirmation: bool
    audited: bool
    errors: tuple[str, ...]
    ignores_unknown_fields: bool
    guessed: frozenset[str]
    max_bytes: ByteLimit | None
    unique: tuple[Query, ...]
    pinned: tuple[tuple[Field, Json], ...]
    scenario_only: tuple[Field, ...]
    writes: Writes | None
    clears: Clears | None
    waits: Waits | None
    idempotency: Idempotency | None
    revision: Revision | None
    reads: tuple[Reads, ...]
    paging: Paging | None
    operation: Operation | None = None
    text: TextForm | None = None
    has_json_in_text: bool = False

    @property
    def listed_name(self) -> str:
        """The server's name for it."""
        return self.operation.of if self.operation else self.name

    def argument_schema(self, argument: Field) -> JsonObject:
        return schema_at(self.input.document, argument.location) or {}

    @property
    def longest_wait(self) -> float:
        """The most seconds that its schema lets a call wait: infinite with no limit, and 0 if it does not wait."""
        return greatest(self.argument_schema(self.waits.seconds)) if self.waits else 0

    @cached_property
    def parents(self) -> Mapping[str, Field]:
        """For each collection that it uses inside a parent, where its arguments name that parent."""
        uses = (self.writes, self.clears, *self.reads)
        return {each.collection.name: each.parent for each in uses if each and each.parent}

    @cached_property
    def item_schema(self) -> JsonObject:
        """The schema of one written item."""
        assert self.writes
        return schema_at(self.input.document, self.writes.items.location(0)) or {}

    @cached_property
    def default_limit(self) -> int | None:
        return self.argument_schema(self.paging.limit).get("default") if self.paging and self.paging.limit else None


Level = Literal["must", "should", "may"]


@dataclass(frozen=True)
class Example:
    name: str
    reason: str
    level: Level
    tool: str
    valid: bool
    part: Literal["arguments", "result"]
    payload: Json
    feature: str | None = None


@dataclass(frozen=True)
class Change:
    """An item before and after an update."""

    name: str
    reason: str
    level: Level
    collection: str
    allowed: bool
    before: JsonObject
    after: JsonObject
    feature: str | None = None


@dataclass(frozen=True)
class Step:
    tool: str
    as_owner: bool
    arguments: JsonObject
    errors: tuple[str, ...]
    expect: tuple[tuple[Query, Json], ...]
    absent: tuple[Query, ...]
    capture: Mapping[str, Query]
    with_previous: bool = False
    matches: tuple[str, ...] = ()
    lacks: tuple[str, ...] = ()


@dataclass(frozen=True)
class Scenario:
    name: str
    guarantee: str
    requirement: str
    fresh: tuple[str, ...]
    steps: tuple[Step, ...]
    feature: str | None = None
    is_judged_by_model: bool = False
    staged_by: tuple[str, str] | None = None
    """The check and the tool that are run in place of the steps."""


@dataclass(frozen=True)
class Setup:
    fresh: tuple[str, ...] = ()
    steps: tuple[Step, ...] = ()

    @property
    def variables(self) -> list[str]:
        return [*self.fresh, *(name for step in self.steps for name in step.capture)]


@dataclass(frozen=True)
class Feature:
    name: str
    description: str
    advertised: Mapping[str, tuple[Field, ...]]
    covers: Mapping[str, tuple[str, ...]]


@dataclass(frozen=True, eq=False)
class Contract:
    name: str
    version: str
    description: str
    instructions: str
    folder: Path
    durable: bool
    concurrent: bool
    errors: Errors
    collections: Mapping[str, Collection]
    tools: Mapping[str, Tool]
    examples: tuple[Example, ...]
    changes: tuple[Change, ...]
    scenarios: tuple[Scenario, ...]
    setup: Setup = Setup()
    features: Mapping[str, Feature] = field(default_factory=dict)
    single_process: bool = False
    lenient: frozenset[str] = frozenset()

    @property
    def is_bundled(self) -> bool:
        return self.folder.resolve() == (BUNDLED / self.name).resolve()

    def children(self, name: str) -> list[Collection]:
        """The collections whose items live inside those of the named one."""
        return [each for each in self.collections.values() if each.parent and each.parent.collection == name]

    def descendants(self, name: str) -> list[Collection]:
        """Its children, and those further down that a delete reaches through them."""
        found = self.children(name)
        for each in found:
            if each.parent and each.parent.on_delete in ("cascade", None):
                found += [child for child in self.children(each.name) if child not in found]
        return found

    def tool(self, name: str) -> Tool:
        if name not in self.tools:
            raise ContractError(f"{self.name} has no tool {name!r}. Its tools are {', '.join(self.tools)}.")
        return self.tools[name]
