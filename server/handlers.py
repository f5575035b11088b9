"""Find the function that serves each tool."""

import importlib
import importlib.util
import inspect
import sys
import traceback
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, get_type_hints

from pydantic import BaseModel

from troth.contract.codegen import module_name
from troth.contract.manifest import Contract
from troth.contract.values import JsonObject
from troth.server.call import Call
from troth.server.failures import SetupError
from troth.server.servable import require_servable


class ResultNotAnObject(Exception):
    """A handler returned something other than a model, a dict or None."""


class Handler:
    """A function `(request, call) -> result`. `request` is the model that it is annotated with, or else a dict."""

    def __init__(self, function: Callable[[Any, Call], BaseModel | JsonObject | None]) -> None:
        parameters = list(inspect.signature(function).parameters)
        if len(parameters) != 2 or inspect.iscoroutinefunction(function):
            raise SetupError(f"The handler {function.__name__} must be a plain function of (request, call).")
        try:
            wanted = get_type_hints(function).get(parameters[0])
        except Exception as error:
            raise SetupError(f"The annotations of the handler {function.__name__} are broken: {error}.") from None
        self._function = function
        self._model = wanted if inspect.isclass(wanted) and issubclass(wanted, BaseModel) else None

    def __call__(self, call: Call) -> JsonObject:
        result = self._function(self._model.model_validate(call.arguments) if self._model else call.arguments, call)
        if isinstance(result, BaseModel):
            return result.model_dump(mode="json", by_alias=True)
        if not isinstance(result, dict | None):
            raise ResultNotAnObject
        return result or {}


def handlers_for(contract: Contract, own: Sequence[ModuleType] = ()) -> Mapping[str, Handler]:
    """A tool's handler has its name, with `_` for any `-` or `.`. The operator's own modules come first."""
    require_servable(contract)
    modules = [*own]
    if contract.is_bundled:
        modules.append(importlib.import_module(f"troth.server.{module_name(contract)}.handlers"))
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
