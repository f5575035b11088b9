"""The whole loop, between real server processes and the digest."""

import os
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from tests.problems.support import FLAGS, Agent, command, lines_in, waits
from tests.support.wire import serving_stdio


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loop")
    db, root = folder / "troth.db", folder / "allowed"
    root.mkdir()
    with serving_stdio(db, *FLAGS, "--allow-read", root) as server:
        yield SimpleNamespace(
            db=db,
            root=root,
            agent=Agent(server.call),
            digest=lambda: command(db, "digest", "--allow-read", root).stdout,
        )


def test_a_problem_is_added_sparked_parked_woken_and_solved(site):
    agent, runs = site.agent, site.root / "runs.log"
    number = agent.add("Flaky builds")["id"]
    assert f"  #{number} Flaky builds\n" in site.digest()
    assert number in [each["id"] for each in agent.ok("evoke", trick="Delta debugging")["problems"]]
    spark = agent.capture(number, idea="Shrink the order", prior=0.4, cost=1)["id"]

    runs.write_text("one\n")
    assert agent.park(number, waits(lines_in(runs, 4), summary="Four failures"))["wake"]["progress"] == 0.25
    assert "Flaky builds: Four failures (25%)" in site.digest()
    assert f"  #{number} Flaky builds\n" not in site.digest()

    runs.unlink()
    assert f"Flaky builds: at least 4 lines in {runs}: it does not exist" in site.digest()
    assert "Four failures (" not in site.digest()

    runs.write_text("one\ntwo\nthree\nfour\n")
    assert "Flaky builds: Four failures (ripe). Next: reopen it with update_problem." in site.digest()
    assert "--allow-read" in command(site.db, "digest").stdout
    assert agent.ok("wake_status")["conditions"][0]["state"] == "ripe"

    agent.ok("update_problem", id=number, status="open")
    agent.ok("update_spark", id=spark, status="worked", outcome="Two tests share a port")
    assert f"#{spark} (worked) Shrink the order" in site.digest()
    agent.ok("update_spark", id=spark, value=10)
    agent.ok("update_problem", id=number, status="solved", resolution="Each test has its own port")
    assert "Flaky" not in site.digest()
    assert "Shrink" not in site.digest()


def test_sources_that_could_leak_or_hang_each_get_an_answer(site):
    (outside := site.root.with_name("private")).write_text("secret\n")
    (site.root / "link").symlink_to(outside)
    os.mkfifo(site.root / "pipe")
    # A backtracking engine would never finish this line.
    (long := site.root / "long").write_text("a" * 100_000 + "!\n")
    atoms = [lines_in(outside), lines_in(site.root / "link"), lines_in(site.root / "pipe")]
    atoms += [lines_in(long) | {"signal": "fileMatches", "pattern": each} for each in (r"^(a+)+\1$", "^(a+)+$")]

    *refused, linear = site.agent.capture(wakeCondition=waits(*atoms))["wake"]["atoms"]
    causes = ["--allow-read", "--allow-read", "not a regular file", "linear time"]
    for cause, found in zip(causes, refused, strict=True):
        assert (found["state"], found["progress"]) == ("unreadable", None)
        assert cause in found["reason"]
        assert found["reason"] in site.digest()
    assert (linear["state"], linear["current"]) == ("ripening", 0)


def test_two_processes_lose_none_of_each_others_writes(site):
    number = site.agent.add()["id"]

    def capture_many(agent):
        return [agent.capture(number)["id"] for _ in range(20)]

    with serving_stdio(site.db, *FLAGS) as server, ThreadPoolExecutor() as pool:
        (other := Agent(server.call)).ok("wake_status")
        first, second = pool.map(capture_many, (site.agent, other))
    assert [each["id"] for each in site.agent.ok("get_problem", id=number)["sparks"]] == sorted(first + second)
