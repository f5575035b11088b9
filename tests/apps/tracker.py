"""The tracker, in the test's own process, with its contract or its handlers changed."""

import json
import shutil
import sys
from types import SimpleNamespace
from unittest.mock import patch

from tests.support.activities import fresh
from tests.support.apps import STDIO, pipeline_for
from tests.support.processes import ROOT
from troth.contract import load
from troth.contract.documents.values import removed, replaced
from troth.server.pipeline.loading import run_file

FOLDER = ROOT / "examples/tracker"
FLAGS = ("--contract", FOLDER, "--handlers", FOLDER / "handlers.py")
GONE = object()

with patch.object(sys, "path", [*sys.path]):
    HANDLERS = run_file(FOLDER / "handlers.py")


def changed_contract(folder, changes):
    """Each change is a file, a location in it, and a value or GONE."""
    shutil.copytree(FOLDER, folder, dirs_exist_ok=True)
    for file, location, value in changes:
        document = json.loads((folder / file).read_text())
        document = removed(document, location) if value is GONE else replaced(document, location, value)
        (folder / file).write_text(json.dumps(document))
    return load(folder)


class Tracker:
    """Calling it gives a tool's result, or the code of its refusal."""

    def __init__(self, store, runner, contract, own):
        self.store, self.run = store, runner.run
        self.pipeline = pipeline_for(store, contract, own=[SimpleNamespace(**own), HANDLERS])

    def __call__(self, tool, **arguments):
        outcome = self.run(self.pipeline.call(self.pipeline.actions[tool], arguments, STDIO))
        return outcome.error or outcome.body

    def open(self, project, title, **fields):
        return self("open_ticket", requestId=fresh(), project=project, title=title, **{"status": "open"} | fields)["id"]

    def titles(self, project, **arguments):
        pages = [self("list_tickets", project=project, **arguments)]
        while pages[-1]["next"]:
            pages.append(self("list_tickets", project=project, cursor=pages[-1]["next"], **arguments))
        return [each["title"] for page in pages for each in page["tickets"]]
