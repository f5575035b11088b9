"""Cases that travel together keep out of each other's way, and what goes wrong among them is blamed as it is alone."""

import asyncio
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from tests.conformance.second import CAUGHT_BY, COMMAND, CONTRACT, launched, run_plan, running
from tests.support.delay import delayed
from tests.support.lengths import thorough
from tests.support.processes import stop
from troth.conformance import Target, run_suite
from troth.conformance.driver.convoy import MOST_AT_ONCE, Convoy, Turn, pooled, quiet, turn_to_call
from troth.conformance.engine.events import CallMade, CheckStarted, RunStarted
from troth.conformance.engine.plan import Options, plan
from troth.conformance.engine.runner import Runner
from troth.conformance.reports import terminal

TOUCHY = (sys.executable, "-S", str(Path(__file__).with_name("touchy_server.py")))
REFUSALS, TEXTS, IMMUTABLE = "input/required", "state/significant-text", "immutability/change-refused"


def travel(*cases):
    return asyncio.run(Convoy(lambda: False).travel([lambda _, case=case: case() for case in cases]))


def test_no_write_falls_inside_a_quiet_stretch_or_beside_another_call():
    log = []

    async def call(name, *, only_reads):
        async with turn_to_call(only_reads=only_reads):
            log.append(f"<{name}")
            await asyncio.sleep(0)
            log.append(f"{name}>")

    async def refuse():
        async with quiet():
            await call("x", only_reads=False)
            await call("r", only_reads=True)

    async def write_twice():
        await call("W", only_reads=False)
        await call("r", only_reads=True)
        await call("W", only_reads=False)

    travel(refuse, write_twice, refuse)

    assert log[:2] == log[-2:] == ["<W", "W>"]
    assert sorted(log[2:5]) == ["<r", "<x", "<x"]


def test_parts_share_a_call_as_far_as_it_has_room_and_each_gets_its_own_answer():
    served = []

    async def serve(parts):
        served.append(parts)
        return [each.upper() for each in parts]

    parts = [("one", "a", 0.5), ("other", "b", 0.1), ("one", "c", 0.6), ("one", "d", 0.5)]
    answers = travel(*(lambda each=each: pooled(Turn.ALONE, *each, serve) for each in parts))

    assert (served, answers) == ([["a", "d"], ["b"], ["c"]], ["A", "B", "C", "D"])


def touchy(weakness, *flags):
    target = launched()
    return replace(target, command=[*TOUCHY, weakness, *target.argv[len(COMMAND) :], *flags])


@contextmanager
def deployed(weakness, data):
    with subprocess.Popen(
        [*TOUCHY, weakness, "--port", "0", "--data", data], stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            stop(process)


def test_what_shows_only_among_other_cases_fails_nothing_and_is_not_kept_quiet():
    [result] = run_plan(touchy("fails-in-a-crowd"), only={REFUSALS}).checks

    assert (result.status, result.unconfirmed) == ("warn", True)
    assert "did not come back when this one ran by itself" in result.message


def test_a_change_that_got_through_fails_though_it_does_so_only_once():
    [failure] = run_plan(touchy("one-change-gets-through"), only={IMMUTABLE}).failures

    assert failure.message.startswith("A request that must be refused was accepted. That was among")


def test_a_failure_elsewhere_does_not_turn_that_into_a_pass():
    target = touchy("one-change-gets-through", "--fault", fault := "receipt-has-own-id")
    report = run_plan(target, only={IMMUTABLE, CAUGHT_BY[fault]})

    assert {each.guarantee for each in report.failures} == {"state"}
    assert [(each.status, each.unconfirmed) for each in report.checks if each.id == IMMUTABLE] == [("warn", True)]


def test_a_write_that_is_to_be_one_revision_behind_is_just_that():
    report = run_plan(touchy("mixed-batch-one-behind"), only={"revision/past", "revision/past-for-any-write"})

    assert [(each.id, each.case) for each in report.failures] == [("revision/past-for-any-write", "a mixed batch")]


def test_a_server_that_exits_only_among_overlapping_calls_fails_concurrency():
    report = run_plan(touchy("exits-in-a-crowd"), only={REFUSALS})

    assert [(each.guarantee, each.message) for each in report.failures] == [
        ("concurrency", "The server exited during a call.")
    ]


@pytest.mark.thorough
def test_a_server_with_too_little_room_gets_its_cases_in_turn():
    report = run_plan(replace(touchy("stalls-in-a-crowd"), timeout=2), only={REFUSALS})

    assert (report.exit_code, [each.status for each in report.checks]) == (0, ["warn"])
    assert "the rest of the run went case by case" in report.checks[0].message


def test_on_a_throwaway_store_the_text_that_broke_it_is_named():
    [failure] = run_plan(touchy("poisoned-by-a-slash"), only={TEXTS, "state/unusual-text"}).failures

    assert (failure.id, failure.case) == (TEXTS, "a slash in a batch")


def test_on_a_store_that_stays_broken_the_check_that_broke_it_is_named_with_its_writes(tmp_path):
    with deployed("poisoned-by-a-slash", tmp_path) as url:
        report = run_plan(Target(url=url), only={TEXTS, "state/unusual-text", REFUSALS})

    [failure] = report.failures
    assert (failure.id, failure.message) == (TEXTS, "After this write, the store can no longer be read.")
    assert "'a/b'" in str(failure.calls)


@pytest.mark.parametrize(
    ("contract", "gentle", "most"),
    [thorough(CONTRACT, False, MOST_AT_ONCE), (CONTRACT, True, 1), (replace(CONTRACT, concurrent=False), False, 1)],
    ids=["by default", "gentle", "not concurrent"],
)
def test_calls_overlap_only_where_they_may(contract, gentle, most):
    only = "immutability/change-refused" if gentle else "input/nulls"
    with running() as url, delayed(url, 0.2 if most > 1 else 0.002) as proxy:
        report = run_suite(Target(url=proxy.url), contract, allow_writes=True, gentle=gentle, only=[only])

    assert (report.exit_code, proxy.most_at_once) == (0, most)


def test_calls_take_turns_once_the_server_has_asked_for_a_pause():
    with running("--rate-limit", 25) as url, delayed(url, 0.002) as proxy:

        def forget_the_first_check(event):
            if isinstance(event, CheckStarted):
                proxy.most_at_once = 0

        only = ["immutability/change-refused", "input/unknown-fields"]
        planned = plan(CONTRACT, Options(allow_writes=True, only=only))
        report = Runner(planned, Target(url=proxy.url), 1, [forget_the_first_check]).run()

    assert ({each.status for each in report.checks}, proxy.most_at_once) == ({"pass"}, 1)


def test_the_cases_that_remain_are_counted_down_with_the_calls():
    events, planned = [], plan(CONTRACT, Options(allow_writes=True, only=["atomicity"]))
    with running() as url:
        report = Runner(planned, Target(url=url), 1, [events.append]).run()

    left = [each.cases_left for each in events if isinstance(each, CallMade)]
    assert (len(left), left[0], left[-1]) == (report.calls, sum(len(each.cases) for each in planned.checks), 1)
    assert left == sorted(left, reverse=True)


def test_a_log_says_what_remains_only_after_a_silence(monkeypatch, capsys):
    monkeypatch.setattr(terminal.time, "monotonic", lambda: now)
    now = 0
    show = terminal.Terminal()
    show(RunStarted("activities", "there", 1, 9))
    for now in (1, 6, 7):
        show(CheckStarted("input/types") if now == 1 else CallMade(now, 40))

    assert capsys.readouterr().out.splitlines()[1:] == ["[1/9] 40 cases left after 6 calls: input/types"]
