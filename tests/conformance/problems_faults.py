"""A --handlers file that plants a fault in the reference server: the one named in the file at $PROBLEMS_FAULT."""

import os
from pathlib import Path

from troth.contract.validation.rules import immutable_changes
from troth.server.pipeline import guarantees


def changes(immutable, before, after):
    what, _, field = Path(os.environ["PROBLEMS_FAULT"]).read_text().partition(" ")
    found = immutable_changes(immutable, before, after)
    if what == "never-fills" and before.get(field) != after.get(field):
        return [(field,)]
    if what == "passes-over" and (field,) in found:
        after[field] = before.get(field)
    return [each for each in found if each != (field,) or what == "never-fills"]


guarantees.immutable_changes = changes
