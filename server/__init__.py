"""The reference server. The names here are all that an app may use of it, and docs/apps.md describes them.

Each is imported at its first use, so that a command which needs few of them starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

_MODULES = {
    "clock": ["timestamp"],
    "failures": ["NotYet", "Refusal", "SetupError", "StoreError"],
    "handlers.app": ["App"],
    "handlers.call": ["Call", "Outside", "precheck"],
    "handlers.collection": ["Collection"],
    "handlers.data": ["Data"],
    "handlers.log": ["Log"],
    "handlers.page": ["Page", "Panel", "View"],
    "handlers.queries": ["Index"],
    "handlers.server": ["Outcome", "Server"],
    "storage.collections": ["Record"],
    "storage.logs": ["Entry"],
    "surfaces.app_store": ["AppStore"],
    "surfaces.commands": [
        "CannotDo",
        "allow_read_option",
        "data_folder",
        "db_option",
        "missing_store",
        "open_store",
        "reported",
        "require_store",
        "store_argument",
    ],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}

if TYPE_CHECKING:
    from troth.server.clock import timestamp as timestamp
    from troth.server.failures import NotYet as NotYet
    from troth.server.failures import Refusal as Refusal
    from troth.server.failures import SetupError as SetupError
    from troth.server.failures import StoreError as StoreError
    from troth.server.handlers.app import App as App
    from troth.server.handlers.call import Call as Call
    from troth.server.handlers.call import Outside as Outside
    from troth.server.handlers.call import precheck as precheck
    from troth.server.handlers.collection import Collection as Collection
    from troth.server.handlers.data import Data as Data
    from troth.server.handlers.log import Log as Log
    from troth.server.handlers.page import Page as Page
    from troth.server.handlers.page import Panel as Panel
    from troth.server.handlers.page import View as View
    from troth.server.handlers.queries import Index as Index
    from troth.server.handlers.server import Outcome as Outcome
    from troth.server.handlers.server import Server as Server
    from troth.server.storage.collections import Record as Record
    from troth.server.storage.logs import Entry as Entry
    from troth.server.surfaces.app_store import AppStore as AppStore
    from troth.server.surfaces.commands import CannotDo as CannotDo
    from troth.server.surfaces.commands import allow_read_option as allow_read_option
    from troth.server.surfaces.commands import data_folder as data_folder
    from troth.server.surfaces.commands import db_option as db_option
    from troth.server.surfaces.commands import missing_store as missing_store
    from troth.server.surfaces.commands import open_store as open_store
    from troth.server.surfaces.commands import reported as reported
    from troth.server.surfaces.commands import require_store as require_store
    from troth.server.surfaces.commands import store_argument as store_argument
else:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
