"""Import an app's files, and find in them the function that serves each tool."""

import importlib.util
import inspect
import sys
import traceback
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from troth.contract.format.manifest import Contract
from troth.server.failures import SetupError
from troth.server.handlers.app import App
from troth.server.handlers.catalog import Space
from troth.server.pipeline.handler import Handler
from troth.server.pipeline.servable import require_servable


class Served(NamedTuple):
    space: Space
    handlers: Mapping[str, Handler]
    is_asked_for: bool
    """Otherwise only the owner's tools are served, for the pages."""


def served(contract: Contract, modules: Sequence[ModuleType], *, is_asked_for: bool = True) -> Served:
    """A tool's handler has its name, with `_` for any `-` or `.`. The first module that has one wins."""
    require_servable(contract)
    handlers = {}
    for name, tool in contract.tools.items():
        function = name.replace("-", "_").replace(".", "_")
        found = [getattr(each, function) for each in modules if inspect.isfunction(getattr(each, function, None))]
        if not found:
            raise SetupError(f"No handler for {name}. Add `def {function}(request, call)` to the file of --handlers.")
        if is_asked_for or tool.scope.owner_only:
            handlers[name] = Handler(contract, tool, found[0])
    apps = [each for each in apps_in(modules) if each.contract_name == contract.name]
    return Served(Space(contract, apps), handlers, is_asked_for)


def apps_in(modules: Sequence[ModuleType]) -> list[App]:
    return list(dict.fromkeys(each for module in modules for each in vars(module).values() if isinstance(each, App)))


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
    except (Exception, SystemExit) as error:
        lines = [each.lineno for each in traceback.extract_tb(error.__traceback__) if each.filename == spec.origin]
        advice = " Run `troth generate --contract DIR`." if getattr(error, "name", None) == "models" else ""
        raise SetupError(
            f"{path}{f':{lines[-1]}' if lines else ''}: {type(error).__name__}: {error}.{advice}"
        ) from None
    return module
