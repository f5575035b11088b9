"""What a handler is given, and how handlers are found."""

import importlib
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, get_type_hints

from pydantic import BaseModel
from sqlalchemy import Connection

from troth.contract.codegen import module_name
from troth.contract.manifest import Collection, Contract, Tool
from troth.contract.values import JsonObject
from troth.server.clock import timestamp
from troth.server.failures import SetupError
from troth.server.paging import read_page
from troth.server.storage.collections import Record, StoredCollection


@dataclass(frozen=True)
class Call:
    """One validated call, inside its transaction."""

    contract: Contract
    tool: Tool
    arguments: JsonObject
    connection: Connection

    def stored(self, collection: Collection) -> StoredCollection:
        return StoredCollection(self.connection, self.contract.name, collection.name)


@dataclass(frozen=True)
class Read(Call):
    page_bytes: int

    def page(self, view: Callable[[Record], JsonObject]) -> JsonObject:
        """The result's declared fields, with each record of the page shown through `view`."""
        stored = self.stored(self.tool.reads[0].collection)
        return read_page(self.contract, self.tool, self.arguments, stored, view, self.page_bytes)


class Write:
    """The changes of one call. The pipeline saves them with the new revision and the receipt."""

    def __init__(self, call: Call) -> None:
        assert call.tool.writes
        self._id = call.tool.writes.collection.id
        self._stored = call.stored(call.tool.writes.collection)
        self._changed: dict[str, Record] = {}
        self.items: list[JsonObject] = call.tool.writes.items.get(call.arguments)
        """The items as the caller spelled them. Store these, not a model's version of them."""
        self.before = {record.id: record for record in self._stored.scan(map(self._id.get, self.items))}
        """Those of the items that exist already, by id."""
        self.revision = self._stored.revision() + 1
        """The revision that this call produces."""
        self.now = timestamp()

    def put(self, value: JsonObject) -> None:
        """Create the item, or replace its value and keep what is stored beside it."""
        item_id = self._id.get(value)
        known = self.before.get(item_id)
        self._changed[item_id] = Record(item_id, value, known.extra if known else {})

    def save(self) -> None:
        self._stored.save(list(self._changed.values()), self.revision)


class Handler:
    """A function `(request, call) -> result`, whose first annotation is the generated model of its input."""

    def __init__(self, function: Callable[[Any, Any], BaseModel | JsonObject]) -> None:
        self._function = function
        self._model: type[BaseModel] = get_type_hints(function)[next(iter(inspect.signature(function).parameters))]

    def __call__(self, arguments: JsonObject, call: Read | Write) -> JsonObject:
        result = self._function(self._model.model_validate(arguments), call)
        return result.model_dump(mode="json", by_alias=True) if isinstance(result, BaseModel) else result


def bundled_handlers(contract: Contract) -> Mapping[str, Handler]:
    if not contract.is_bundled:
        raise SetupError(f"{contract.folder} has no handlers: only the bundled contracts can be served.")
    module = importlib.import_module(f"troth.server.{module_name(contract)}.handlers")
    return {name: Handler(getattr(module, name)) for name in contract.tools}
