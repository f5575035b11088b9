"""Check any implementation of a contract from the outside."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from troth.conformance.client.target import Target, Unreachable
    from troth.conformance.engine.results import CheckResult, Report
    from troth.conformance.engine.runner import run_suite

__all__ = ["CheckResult", "Report", "Target", "Unreachable", "run_suite"]

_HOMES = {
    "CheckResult": "engine.results",
    "Report": "engine.results",
    "Target": "client.target",
    "Unreachable": "client.target",
    "run_suite": "engine.runner",
}


def __getattr__(name: str) -> object:
    # Lazy, because every pytest run on the machine imports this package on the way to the plugin.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
