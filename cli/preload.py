"""Imports what `troth serve` needs, in the process that throw-away servers are forked from."""

import gc

# Importing makes a great many objects and frees none.
gc.disable()

import troth.cli.main  # noqa: E402
import troth.cli.serve  # noqa: E402
import troth.server.handlers  # noqa: E402
import troth.server.storage.sqlite  # noqa: E402
import troth.server.surfaces.web  # noqa: E402, F401

gc.freeze()
