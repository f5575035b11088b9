import json

import pytest

from tests.support.processes import troth


@pytest.fixture
def check(tmp_path):
    """Run `troth check`. The result also has `report`, and `statuses` by check id."""

    def run(*flags, **settings):
        file = tmp_path / "report.json"
        file.unlink(missing_ok=True)
        done = troth("check", *flags, "--json", file, cwd=tmp_path, **settings)
        assert "Traceback" not in done.stderr
        done.report = json.loads(file.read_text()) if file.exists() else None
        done.statuses = {each["id"]: each["status"] for each in done.report["checks"]} if done.report else {}
        return done

    return run
