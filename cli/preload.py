"""Imports what `troth serve` needs, in the process that throw-away servers are forked from."""

import gc

# Importing makes a great many objects and frees none.
gc.disable()

import anyio._backends._asyncio  # noqa: E402, F401
import uvicorn.lifespan.on  # noqa: E402
import uvicorn.loops.auto  # noqa: E402
import uvicorn.loops.uvloop  # noqa: E402
import uvicorn.protocols.http.auto  # noqa: E402, F401

import troth.cli.main  # noqa: E402
import troth.cli.serve  # noqa: E402
import troth.server.handlers  # noqa: E402
import troth.server.storage.lists  # noqa: E402
import troth.server.storage.sqlite  # noqa: E402
import troth.server.surfaces.web  # noqa: E402
import troth.server.workspace.handlers  # noqa: E402
import troth.server.workspace.pages  # noqa: E402, F401
from troth.contract import load  # noqa: E402

# This compiles the schemas of the format, which each server would otherwise do again.
load()
gc.freeze()
