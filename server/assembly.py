"""Put together what one process serves, from the operator's files and the bundled apps."""

import importlib
import importlib.util
from collections.abc import Sequence
from types import ModuleType

from troth.contract import load
from troth.contract.format.manifest import Contract
from troth.server import apps
from troth.server.failures import SetupError
from troth.server.handlers.catalog import SERVER_STATE
from troth.server.pipeline.loading import Served, apps_in, served


def assembled(contracts: Sequence[Contract], own: Sequence[ModuleType] = ()) -> list[Served]:
    """A handler in the operator's own modules takes the place of a bundled one."""
    names = [each.name for each in contracts]
    for contract in contracts:
        if contract.name == SERVER_STATE and not contract.is_bundled:
            raise SetupError(
                f"Approvals and scopes are stored under the name {SERVER_STATE}. Give your contract another."
            )
        if not (contract.is_bundled or own):
            raise SetupError(
                f"{contract.folder} needs handlers. Name their file with --handlers; no other Python is run."
            )
    for app in apps_in(own):
        if app.contract_name not in (*names, SERVER_STATE):
            raise SetupError(f"{app.file} has an App of {app.contract_name}, and no --contract has that name.")
    # The pages need the owner's part of this one, whichever contracts were asked for.
    always = [module for name in apps.ALWAYS_SERVED for module in _modules_of(name)]
    state = served(load(SERVER_STATE), [*own, *always], is_asked_for=SERVER_STATE in names)
    found = [state if each.name == SERVER_STATE else served(each, [*own, *bundled_modules(each)]) for each in contracts]
    return found if state.is_asked_for else [*found, state]


def bundled_modules(contract: Contract) -> list[ModuleType]:
    return _modules_of(contract.name) if contract.is_bundled else []


def _modules_of(app: str) -> list[ModuleType]:
    return [importlib.import_module(each) for each in apps.module_names(app) if importlib.util.find_spec(each)]
