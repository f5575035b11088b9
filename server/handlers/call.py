"""What a handler is given, and what it gives back for the outside world."""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel

from troth.contract.documents.values import Json, JsonObject
from troth.contract.format.manifest import Reads, Tool
from troth.server.failures import Mistake
from troth.server.handlers.callers import Caller
from troth.server.handlers.catalog import SEEN, key_of
from troth.server.handlers.collection import Collection
from troth.server.handlers.data import Data
from troth.server.handlers.log import Log
from troth.server.handlers.log_pages import read_log_page, read_unseen
from troth.server.handlers.paging import read_page
from troth.server.handlers.transaction import Transaction
from troth.server.handlers.writing import Write, planned_writes
from troth.server.storage.collections import Record


@dataclass(frozen=True)
class Outside:
    """A handler's result that comes from the outside world. `act` runs once, after the transaction, on a thread.

    For a tool that is no read, `unknown` is committed as the receipt first. It stands if `act` never gives a result.
    """

    act: Callable[[], BaseModel | JsonObject]
    unknown: BaseModel | JsonObject | None = None
    _: KW_ONLY
    settle: Callable[[Data, JsonObject], None] | None = None
    """Gets the result, `unknown` included, in the transaction that stores it. After a crash it never runs."""
    failure: Callable[[JsonObject], str | None] | None = None
    """For a result that means that the thing was not done, gives the reason in the owner's words. Else None."""


class Wait(NamedTuple):
    is_over: bool = True
    """The time is up, so the handler has to answer."""
    others: Sequence[str] = ()
    """Who else was waiting in the same parent when the call began."""


class Call(Data):
    """One validated call, inside its transaction. docs/handlers.md lists the attributes that are public."""

    wait = Wait()

    def __init__(
        self,
        transaction: Transaction,
        contract: str,
        tool: Tool,
        arguments: JsonObject,
        caller: Caller,
        page_bytes: int = 0,
    ) -> None:
        super().__init__(transaction, contract)
        self.tool, self.caller, self._page_bytes = tool, caller, page_bytes
        self.arguments = arguments
        """As the caller spelled them. Store these, not a model's version of them."""
        self.canonical_arguments: str | None = None
        self._usual: Collection | None = None

    @cached_property
    def id(self) -> str:
        """New for each call that runs."""
        return secrets.token_hex(12)

    def collection(self, name: str | None = None, parent: Json = None) -> Collection:
        """By default, the one that the tool declares that it writes or reads, or else the contract's only one.

        Ids that callers choose are unique within their parent, so each parent has a collection of its own.
        """
        if name is None and parent is None:
            self._usual = self._usual or self.collection(self._own_collection())
            return self._usual
        name = name or self._own_collection()
        if parent is not None or name not in self.tool.parents:
            return super().collection(name, parent)
        if not self.contract.collections[name].marker:
            return super().collection(name, self.parent_id(name))
        collection = super().collection(name)
        collection.named_parent = key_of(self.parent_id(name))
        return collection

    def log(self, name: str | None = None, parent: Json = None) -> Log:
        name = name or self._own_collection()
        return super().log(name, self.parent_id(name) if parent is None else parent)

    def parent_id(self, name: str | None = None) -> Json:
        """The parent that the arguments name for a collection, or None."""
        field = self.tool.parents.get(name or self._own_collection())
        return field.get(self.arguments) if field else None

    @cached_property
    def writes(self) -> list[Write]:
        """Planned once, when the pipeline checks them, and so against the store as the handler finds it."""
        return list(planned_writes(self.tool, self.arguments, self.collection())) if self.tool.writes else []

    @property
    def items(self) -> list[JsonObject]:
        """Each written item, whole, as it is to be stored; for a delete, as it was. Skipped ones are left out."""
        return [(each.before or {}) if each.after is None else each.after for each in self.writes if each.fits]

    @property
    def revision(self) -> Json:
        """The revision that this write produces: an integer, or text where it is opaque."""
        return self.collection().shown(self.collection().revision + 1)

    def page(self, view: Callable[[Record], JsonObject] | None = None, *, tag: str | None = None) -> JsonObject:
        """The declared fields of a read's result, with each record of the page shown through `view`."""
        if not self.tool.reads:
            raise Mistake(f"page() serves a tool's reads, and {self.tool.name} declares none")
        reads = self.tool.reads[0]
        name, collection = reads.collection.name, self.collection(reads.collection.name)

        def shown(record: Record) -> JsonObject:
            item = view(record) if view else reads.value.put({}, _as_read(reads, record.value))
            return reads.item_revision.put(item, collection.shown(record.revision)) if reads.item_revision else item

        if not reads.collection.is_log:
            return read_page(self.contract, self.tool, self.arguments, collection, shown, self._page_bytes)
        if self.tool.waits:
            marks = self.transaction.collection(self.contract.name, SEEN + name, key_of(self.parent_id(name)))
            return read_unseen(self.tool, self.arguments, self.log(name), marks, shown, tag, is_over=self.wait.is_over)
        return read_log_page(self.contract, self.tool, self.arguments, self.log(name), shown, tag)

    def _own_collection(self) -> str:
        if use := self.tool.writes or self.tool.clears or next(iter(self.tool.reads), None):
            return use.collection.name
        if len(self.contract.collections) != 1:
            raise Mistake(f"{self.tool.name} declares no collection that it writes or reads, so name one")
        return next(iter(self.contract.collections))


PRECHECK = "_troth_precheck"
_Handler = TypeVar("_Handler", bound=Callable[..., object])


def precheck(check: Callable[[Any, Call], object]) -> Callable[[_Handler], _Handler]:
    """Give a handler a `check(request, call)` that may raise a Refusal, and changes nothing.

    It runs before the owner is asked for approval, so that they are not asked in vain, and again before the handler.
    """

    def marked(handler: _Handler) -> _Handler:
        setattr(handler, PRECHECK, check)
        return handler

    return marked


def _as_read(reads: Reads, value: JsonObject) -> JsonObject:
    moved = [(read, found) for written, read in reads.fields for _, found in written.find(value)]
    for written, _ in reads.fields:
        value = written.without(value)
    for read, found in moved:
        value = read.put(value, found)
    return value
