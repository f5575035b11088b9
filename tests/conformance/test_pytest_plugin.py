"""An implementer's own pytest run."""

import subprocess
import sys

import pytest

from tests.conformance.second import launched, replicas

THEIR_TESTS = """
import pytest
from troth.conformance import Target

@pytest.fixture
def troth_target():
    return Target(command={command!r}, timeout=3)

@pytest.mark.troth("activities", allow_writes=True, only=["revision", "input/wide-characters"])
def test_contract(troth_check):
    troth_check.verify()
"""


def pytest_on(folder, source):
    (folder / "test_theirs.py").write_text(source)
    # Rewriting the assertions of every installed plugin would take most of the time.
    command = [sys.executable, "-m", "pytest", "--assert=plain", "--strict-markers", "-v", "-rA"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120, check=False)


def test_each_check_is_a_test_with_its_own_outcome(tmp_path):
    target = launched("--fault", "revision-unchecked", "--dialect", "utf16-lengths", stdio=True)
    output = pytest_on(tmp_path, THEIR_TESTS.format(command=target.argv)).stdout

    assert "test_contract[revision/rises-publish_activities] PASSED" in output
    assert "test_contract[revision/past-publish_activities] FAILED" in output
    assert "test_contract[revision/zero-publish_activities] SKIPPED" in output
    assert "test_contract[revision/every-replica-publish_activities] SKIPPED" in output
    assert "expected: the error revision-conflict" in output
    assert "ConformanceWarning" in output


def test_the_fixture_may_give_several_replicas(tmp_path):
    targets = ", ".join(f"Target(url={each.url!r}, command={each.argv!r})" for each in replicas())
    source = THEIR_TESTS.replace("Target(command={command!r}, timeout=3)", f"[{targets}]")
    done = pytest_on(tmp_path, source)

    assert "test_contract[revision/every-replica-publish_activities] PASSED" in done.stdout
    assert done.returncode == 0


@pytest.mark.slow
def test_a_run_that_breaks_off_is_not_green(tmp_path):
    done = pytest_on(tmp_path, THEIR_TESTS.format(command=launched("--hang-after", "9", stdio=True).argv))

    assert done.returncode == 1
    assert "did not answer" in done.stdout


def test_an_unrelated_run_loads_nothing_but_the_plugin_itself(tmp_path):
    source = """
import sys

def test_modules():
    loaded = {name for name in sys.modules if name.startswith("troth")}
    assert loaded == {"troth", "troth.conformance", "troth.conformance.pytest_plugin"}
"""
    assert pytest_on(tmp_path, source).returncode == 0
