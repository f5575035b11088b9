import json
import signal
import subprocess
from contextlib import chdir

import pytest
from click.testing import CliRunner

from tests.support.processes import troth
from troth.cli.main import main


def troth_in_this_process(*args, cwd, env=None):
    handlers = {each: signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)}
    try:
        with chdir(cwd):
            result = CliRunner().invoke(main, list(map(str, args)), env=env, catch_exceptions=False)
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    return subprocess.CompletedProcess(args, result.exit_code, result.stdout, result.stderr)


@pytest.fixture
def check(tmp_path):
    """Run `troth check`, here or in a process of its own. The result also has `report`, and `statuses` by check id."""

    def run(*flags, own_process=False, env=None):
        file = tmp_path / "report.json"
        file.unlink(missing_ok=True)
        done = (troth if own_process else troth_in_this_process)("check", *flags, "--json", file, cwd=tmp_path, env=env)
        assert "Traceback" not in done.stderr
        done.report = json.loads(file.read_text()) if file.exists() else None
        done.statuses = {each["id"]: each["status"] for each in done.report["checks"]} if done.report else {}
        return done

    return run
