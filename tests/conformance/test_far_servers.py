"""A delay changes no verdict, and nor does another writer. The default run waits for few round trips."""

import sys

import pytest

from tests.conformance.neighbour import Neighbour
from tests.conformance.second import CAUGHT_BY, COMMAND, DIALECT_GROUPS, run_plan, running
from tests.conformance.test_dialects import WARNINGS, not_passed
from tests.second.catalogue import FAULTS
from tests.support import delay
from tests.support.delay import delayed
from tests.support.processes import free_port, serving
from troth.conformance import Target

# The other writer is a thread, and must not die unnoticed.
pytestmark = [pytest.mark.thorough, pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")]

# Several times what the server takes for a call, so that the way there decides which calls overlap.
SECONDS = 0.004
OVER_HTTP = [name for name, fault in FAULTS.items() if fault.transport != "stdio"]


def far(*flags):
    """A target that the suite starts itself, and kills along with its proxy."""
    port = str(free_port())
    proxy = [sys.executable, "-S", "-P", delay.__file__, port, str(SECONDS)]
    return Target(
        url=f"http://127.0.0.1:{port}/mcp", command=[*proxy, *COMMAND, "--port", "0", "--data", "{tmp}", *flags]
    )


def dialects(names):
    return [word for name in names.split("+") for word in ("--dialect", name)]


def warnings_of(names):
    return {check: "warn" for name in names.split("+") for check in WARNINGS.get(name, ())}


def test_the_default_run_takes_at_most_600_round_trips_and_leaves_under_700_items(tmp_path):
    with serving(tmp_path / "troth.db") as served, delayed(served.mcp_url, 0.1) as proxy:
        report = run_plan(Target(url=proxy.url))

    assert report.exit_code == 0
    assert proxy.round_trips <= 600
    assert report.left_behind["activities"] < 700


@pytest.mark.parametrize("name", OVER_HTTP)
def test_a_fault_is_caught_from_afar_under_its_guarantee_alone(name):
    if FAULTS[name].guarantee == "durability":
        report = run_plan(far("--fault", name))
    else:
        with running("--fault", name) as url, delayed(url, SECONDS) as proxy:
            report = run_plan(Target(url=proxy.url))

    assert {each.guarantee for each in report.failures} == {FAULTS[name].guarantee}
    assert CAUGHT_BY[name] in {each.id for each in report.failures}


@pytest.mark.parametrize("names", DIALECT_GROUPS)
def test_dialects_pass_every_check_from_afar(names):
    assert not_passed(run_plan(far(*dialects(names)))) == {"protocol/clean-stdout": "skip"} | warnings_of(names)


# Another writer uses up the empty store, and is cut off by a restart.
BESIDE_A_WRITER = [
    each for each in OVER_HTTP if FAULTS[each].guarantee != "durability" and each != "empty-store-any-revision"
]


# The other's write overlaps a call that the suite takes to be alone, or falls into a race and not into its control.
# So these may also fail under another guarantee than their own.
BLAMED_TWICE = ("busy-lock-fails", "filtered-read-revision")


def beside_a_writer(*flags):
    with running(*flags) as url, delayed(url, SECONDS) as proxy, Neighbour(url).writing(per_second=2):
        return run_plan(Target(url=proxy.url))


@pytest.mark.parametrize("name", BESIDE_A_WRITER)
def test_a_fault_is_caught_from_afar_beside_another_writer(name):
    failed = {each.guarantee for each in beside_a_writer("--fault", name).failures}

    assert FAULTS[name].guarantee in failed
    assert len(failed) == 1 or name in BLAMED_TWICE


@pytest.mark.parametrize("names", DIALECT_GROUPS)
def test_dialects_raise_no_alarm_from_afar_beside_another_writer(names):
    report = beside_a_writer(*dialects(names))

    assert {name: each for name, each in not_passed(report).items() if each != "skip"} == warnings_of(names)
    assert report.exit_code == 0
