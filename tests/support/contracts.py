"""A copy of the activities contract, for a test to break."""

import json
import shutil

from troth.contract import load
from troth.contract.documents.values import replaced


def copy_of_activities(parent):
    return shutil.copytree(load().folder, parent / "inbox")


def edit(path, location, value):
    path.write_text(json.dumps(replaced(json.loads(path.read_bytes()), location, value), indent=2))
