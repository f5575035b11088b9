"""Imports what `troth serve` needs, in the process that throw-away servers are forked from."""

import gc
import importlib

# Importing makes a great many objects and frees none.
gc.disable()

import anyio._backends._asyncio  # noqa: E402, F401
import uvicorn.lifespan.on  # noqa: E402
import uvicorn.loops.auto  # noqa: E402
import uvicorn.loops.uvloop  # noqa: E402
import uvicorn.protocols.http.auto  # noqa: E402, F401

from troth.contract import load  # noqa: E402

# By name, since a linter takes an import that nothing uses for a mistake.
for _module in (
    "cli.main",
    "cli.serve",
    "server.assembly",
    "server.storage.sqlite",
    "server.surfaces.listening",
    "server.surfaces.web",
):
    importlib.import_module(f"troth.{_module}")

# This compiles the schemas of the format, which each server would otherwise do again.
load()
gc.freeze()
