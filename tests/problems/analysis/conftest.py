import json

import click
import pytest
from click.testing import CliRunner

from tests.support.apps import with_data
from troth.server.apps.problems.analysis_commands import COMMANDS
from troth.server.apps.problems.shelves import Shelves

NOW = "2026-01-01T00:00:00.000Z"
VARIABLES = ("ARC_PRIOR_LEDGER", "BINS", "CALIBRATION_JSON", "INVARIANTS_JSON", "STREAK_K")
VARIABLES += ("NOISE_JSON", "NOISE_MDE", "NOISE_UNIT", "CHANNEL_STRICT", "STORE_STRICT")


@pytest.fixture
def db(tmp_path):
    return tmp_path / "troth.db"


@pytest.fixture
def run(tmp_path, db):
    """Keywords are environment variables."""
    own = dict.fromkeys(VARIABLES) | {"TROTH_DB": str(db), "XDG_DATA_HOME": str(tmp_path / "data")}

    def ran(*arguments, **variables):
        environment = own | {name: str(value) for name, value in variables.items()}
        group = click.Group(commands=COMMANDS)
        return CliRunner().invoke(group, list(map(str, arguments)), env=environment, catch_exceptions=False)

    return ran


@pytest.fixture
def ledger(tmp_path):
    """Writes one. A line that is text goes in as it is."""

    def written(*lines):
        path = tmp_path / "ledger.jsonl"
        path.write_text("".join(f"{each if isinstance(each, str) else json.dumps(each)}\n" for each in lines))
        return path

    return written


@pytest.fixture
def store(db):
    """Fills it. Problems get their ids in order, from 1."""

    def filled(problems, sparks):
        def work(data):
            shelves = Shelves(data)
            for each in problems:
                shelves.add("problems", each, NOW)
            for each in sparks:
                shelves.add("sparks", {"problemId": 1, "trick": "t", "idea": "i", "nextStep": "n"} | each, NOW)

        with_data(db, "problems", work)

    return filled
