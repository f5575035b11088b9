"""The order of a confined run, its budget, and a violation that does not come again."""

import math
import time

import pytest

from tests.probe.support import cards, probe
from troth.conformance import Target
from troth.conformance.checks.registry import CHECKS, Check, creates
from troth.conformance.client.first_start import confined
from troth.conformance.engine import plan as planning
from troth.conformance.engine.budget import Budget
from troth.conformance.engine.priorities import most_harmful_first
from troth.conformance.engine.runner import Runner
from troth.conformance.findings import Violation
from troth.conformance.learned import Learned
from troth.contract import load

OPTIONS = planning.Options(allow_writes=True, over_stdio=True)


@pytest.fixture(scope="module")
def contract(tmp_path_factory):
    probe(cards("numbered"), "--save", folder := tmp_path_factory.mktemp("learned"), "--only", "state/create")
    return load(folder)


def run(plan, **more):
    with confined(Target(command=cards("numbered")), print) as server:
        return Runner(plan, server, 1, **more).run()


def test_every_kind_of_loss_is_tried_before_a_second_tool_is_killed(contract):
    names = [each.name for each in most_harmful_first(planning.plan(contract, OPTIONS)).checks]

    kinds = (
        "state/create",
        "concurrency/no-lost-write",
        "concurrency/processes-racing",
        "durability/killed-in-mid-write",
        "durability/failed-write",
    )
    order = [
        *(f"{each} [bullace]" for each in kinds),
        "state/significant-text [medlar]",
        "durability/killed-in-mid-write [medlar]",
    ]
    assert [each for each in names if each in order] == order


def test_a_run_with_no_time_left_is_no_pass(contract):
    report = run(
        planning.plan(contract, OPTIONS), budget=Budget(1, time.monotonic()), learned=Learned((), (), (), True, 0)
    )

    assert (report.exit_code, report.verdict) == (2, "Nothing could be checked.")
    assert "the time was up" in {each.reason for each in report.coverage.gaps}


@pytest.mark.parametrize(("times", "status"), [(1, "warn"), (math.inf, "fail")])
def test_a_violation_fails_only_if_it_comes_again_on_an_empty_store(times, status, contract, monkeypatch):
    stored_before = []

    async def fails_at_first(store):
        stored_before.append(len(store.reads.outcome(await store.reads.fetch(store.roles.lister)).listed))
        await store.write(store.new_item())
        if len(stored_before) <= times:
            raise Violation("It went wrong.")

    monkeypatch.setattr(planning, "CHECKS", [*CHECKS, Check("state/trial", "It goes right.", fails_at_first, creates)])
    report = run(planning.plan(contract, planning.Options(allow_writes=True, only=["state/trial"])))

    assert ([each.status for each in report.checks], stored_before) == ([status], [1, 0])
    assert "holds" not in report.verdict
