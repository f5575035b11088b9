"""Find the function that serves each tool."""

import importlib
import importlib.util
import inspect
import math
import sys
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, get_type_hints

from pydantic import BaseModel, ValidationError
from sqlalchemy import Connection

from troth.contract.documents.values import JsonObject, normalized
from troth.contract.export.codegen import module_name
from troth.contract.format.manifest import Contract
from troth.server.call import Call
from troth.server.failures import SetupError
from troth.server.servable import require_servable
from troth.server.storage.collections import all_revisions
from troth.server.storage.store import Store


class ResultNotAnObject(Exception):
    """A handler returned something other than a model, a dict or None."""


@dataclass(frozen=True)
class Outside:
    """A handler's result that comes from the outside world. `act` runs once, after the transaction, on a thread.

    For the effect `external`, `unknown` is committed as the receipt first. It stands if `act` never gives a result.
    """

    act: Callable[[], BaseModel | JsonObject]
    unknown: BaseModel | JsonObject | None = None


def as_object(result: BaseModel | JsonObject | None) -> JsonObject:
    if isinstance(result, BaseModel):
        return result.model_dump(mode="json", by_alias=True)
    if not isinstance(result, dict | None):
        raise ResultNotAnObject
    return result or {}


class Handler:
    """A function `(request, call) -> result`. `request` is the model that it is annotated with, or else a dict."""

    def __init__(self, function: Callable[[Any, Call], BaseModel | JsonObject | Outside | None]) -> None:
        parameters = list(inspect.signature(function).parameters)
        if len(parameters) != 2 or inspect.iscoroutinefunction(function):
            raise SetupError(f"The handler {function.__name__} must be a plain function of (request, call).")
        try:
            wanted = get_type_hints(function).get(parameters[0])
        except Exception as error:
            raise SetupError(f"The annotations of the handler {function.__name__} are broken: {error}.") from None
        self._function = function
        self._model = wanted if inspect.isclass(wanted) and issubclass(wanted, BaseModel) else None

    def __call__(self, call: Call) -> JsonObject | Outside:
        result = self._function(as_model(self._model, call.arguments) if self._model else call.arguments, call)
        return result if isinstance(result, Outside) else as_object(result)


def as_model(model: type[BaseModel], arguments: JsonObject) -> BaseModel:
    try:
        return model.model_validate(arguments)
    except ValidationError:
        # To JSON Schema 1e30 is an integer, but it is kept as it was spelled, and to a model that is a float.
        return model.model_validate(normalized(arguments, largest=math.inf))


def handlers_for(contract: Contract, own: Sequence[ModuleType] = ()) -> Mapping[str, Handler]:
    """A tool's handler has its name, with `_` for any `-` or `.`. The operator's own modules come first."""
    require_servable(contract)
    modules = [*own]
    if contract.is_bundled:
        modules.append(_bundled_handlers(contract))
    elif not own:
        raise SetupError(f"{contract.folder} needs handlers. Name their file with --handlers; no other Python is run.")
    handlers = {}
    for name in contract.tools:
        function = name.replace("-", "_").replace(".", "_")
        found = [getattr(each, function) for each in modules if inspect.isfunction(getattr(each, function, None))]
        if not found:
            raise SetupError(f"No handler for {name}. Add `def {function}(request, call)` to the file of --handlers.")
        handlers[name] = Handler(found[0])
    return handlers


def prepare_store(store: Store, contract: Contract) -> None:
    """A bundled contract's handlers may have `first_items(connection, contract)`, for a store that is new to it."""
    first_items = getattr(_bundled_handlers(contract), "first_items", None) if contract.is_bundled else None

    def is_new(connection: Connection) -> bool:
        return not any(name == contract.name for name, _ in all_revisions(connection))

    if first_items and store.run(is_new, write=False):
        store.run(lambda connection: is_new(connection) and first_items(connection, contract), write=True)


def _bundled_handlers(contract: Contract) -> ModuleType:
    return importlib.import_module(f"troth.server.apps.{module_name(contract)}.handlers")


def run_file(path: Path) -> ModuleType:
    """Import a file of handlers. It can import its neighbours, such as the generated `models`."""
    spec = importlib.util.spec_from_file_location(f"troth_handlers_{len(sys.modules)}", path)
    if not (spec and spec.loader and path.is_file()):
        raise SetupError(f"{path} is not a Python file.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    # Each contract's folder has a `models` of its own.
    sys.modules.pop("models", None)
    sys.path.insert(0, str(path.parent.absolute()))
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        lines = [each.lineno for each in traceback.extract_tb(error.__traceback__) if each.filename == spec.origin]
        advice = " Run `troth generate --contract DIR`." if getattr(error, "name", None) == "models" else ""
        raise SetupError(
            f"{path}{f':{lines[-1]}' if lines else ''}: {type(error).__name__}: {error}.{advice}"
        ) from None
    return module
