"""The default run catches every planted fault, under its own guarantee and no other.

A default run for each takes a quarter of an hour of CPU. So CI gives each fault to the check that must catch it, and
only a sample to a default run. `make test-all` gives that to them all.
"""

from pathlib import Path

import pytest

from tests.conformance.second import CAUGHT_BY, REPLICATED_PLAN, launched, run_plan, with_fault
from tests.second.catalogue import FAULTS, REPLICA_FAULTS
from tests.support.lengths import sampled
from troth.conformance import run_suite
from troth.conformance.checks.registry import CHECKS, Phase

LOOK_BACK = {each.id for each in CHECKS if each.phase is Phase.REVIEW}
# test_other_servers.py shows its warning.
ONLY_WARN = {"protocol/advertised-schema"}
# By the faults of test_quickstart.py, and test_shapes.py for the last.
SHOWN_ELSEWHERE = {"annotations/true-hints", "state/significant-text", "state/nothing-else-changes", "state/items-stay"}
CAUGHT_ALONE = {"concurrency/linearizable": "no-write-lock", "cursor/pages-agree": "cursor-skips-one"}


# The first fault of each guarantee that the checks of others are most likely to trip over.
FAR_REACHING = [
    next(name for name, fault in FAULTS.items() if fault.guarantee == each)
    for each in ("errors", "revision", "idempotency", "atomicity")
]
# Writes that are broken on purpose take a restart each, and test_throwaway.py has a quicker server for those.
ONE_FOR_EACH_CHECK = {CAUGHT_BY[name]: name for name in reversed(FAULTS) if name != "short-write-acknowledged"}.values()


@pytest.mark.parametrize("name", sampled(FAULTS, ONE_FOR_EACH_CHECK, in_ci=FAULTS))
def test_a_fault_is_caught_by_its_check(name):
    """Alone, as the rerun command of its failure has it, unless it only looks back on the calls of others."""
    earlier = ("errors/invalid-input", "state/create", "revision/past") if CAUGHT_BY[name] in LOOK_BACK else ()
    report = run_plan(with_fault(name), only={*earlier, CAUGHT_BY[name]})

    assert CAUGHT_BY[name] in {each.id for each in report.failures}


@pytest.mark.parametrize("name", sampled(FAULTS, ["no-receipts"], in_ci=FAR_REACHING))
def test_a_fault_is_caught_under_its_guarantee_alone(name):
    report = run_plan(with_fault(name))

    assert report.exit_code == 1
    assert {each.guarantee for each in report.failures} == {FAULTS[name].guarantee}
    assert CAUGHT_BY[name] in {each.id for each in report.failures}


@pytest.mark.parametrize(("check", "name"), CAUGHT_ALONE.items())
def test_a_check_that_another_always_forestalls_catches_a_fault_by_itself(check, name):
    report = run_suite(with_fault(name), allow_writes=True, only=["state/create", check], seed=1)

    assert [each.id for each in report.failures] == [check]


def test_every_check_has_a_fault_that_it_must_catch():
    assert CAUGHT_BY.keys() == (FAULTS | REPLICA_FAULTS).keys()
    assert {each.check.id for each in REPLICATED_PLAN.checks if not each.check.as_owner} == {
        *CAUGHT_BY.values(),
        *CAUGHT_ALONE,
        *ONLY_WARN,
        *SHOWN_ELSEWHERE,
    }


@pytest.mark.slow
def test_several_faults_at_once_do_not_hide_each_other():
    names = ["no-receipts", "future-revision-accepted", "no-rollback", "account-id-mutable", "cursor-never-stale"]
    names += ["revision-read-before-lock", "updates-not-saved"]
    report = run_suite(launched(*(word for name in names for word in ("--fault", name))), allow_writes=True)

    assert {each.guarantee for each in report.failures} == {FAULTS[name].guarantee for name in names}


@pytest.mark.parametrize("name", ["revision-before-replay", "no-rollback", "revision-read-before-lock", "write-behind"])
def test_faults_show_over_stdio_too(name):
    guarantee = FAULTS[name].guarantee
    report = run_suite(launched("--fault", name, stdio=True), allow_writes=True, only=[guarantee])

    assert {each.guarantee for each in report.failures} == {guarantee}


def test_the_second_implementation_shares_no_code_with_troth():
    sources = [path.read_text() for path in (Path(__file__).parents[1] / "second").glob("*.py")]
    assert sources
    assert not any("import troth" in each or "from troth" in each for each in sources)
