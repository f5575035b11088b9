"""The benchmark's workloads still run against Troth. Nothing is timed, and no peer is installed."""

import sqlite3
from argparse import Namespace
from contextlib import closing
from itertools import count

import pytest

from benchmarks import calls, commands, load, queries, scale
from benchmarks.fairness import require_same_work
from benchmarks.payloads import BLOCK
from benchmarks.servers import LEGACY, MODERN, troth_server
from benchmarks.workloads import Agent, in_turns
from tests.support.processes import FORKED_TROTH

pytestmark = pytest.mark.skipif("sys.platform != 'linux'", reason="the benchmark reads costs from Linux's /proc")


def _twice_each(workloads):
    return [each._replace(calls=2) for each in workloads]


def _stored(store):
    with closing(sqlite3.connect(store)) as db:
        return db.execute("SELECT count(*) FROM items").fetchone()[0]


@pytest.mark.slow
def test_the_calls_run_in_both_eras(tmp_path):
    with troth_server(tmp_path / "store.db") as server:
        (agent := Agent(server)).fill()
        require_same_work({"Troth": agent})
        costs = in_turns({"Troth": agent}, {"Troth": (LEGACY, MODERN)}, _twice_each(calls.WORKLOADS), rounds=1)
    assert set(costs) == {(each.name, era, "Troth") for each in calls.WORKLOADS for era in (LEGACY, MODERN)}
    assert all(len(each.latencies) == 2 and each.cells() for each in costs.values())


@pytest.mark.slow
def test_the_calls_run_on_a_store_that_was_made_by_copying(tmp_path, monkeypatch, capsys):
    # A forked server's costs cannot be read by its pid. The other tests here read real ones.
    monkeypatch.setattr("benchmarks.servers.TROTH", FORKED_TROTH)
    clock = count()
    monkeypatch.setattr("benchmarks.workloads.cpu_seconds", lambda _: next(clock))
    monkeypatch.setattr(scale, "WORKLOADS", _twice_each(scale.WORKLOADS))
    scale.run(tmp_path, Namespace(stored=2 * BLOCK, rounds=1))
    assert capsys.readouterr().out.count("| 2,000 |") == len(scale.WORKLOADS)
    # Revising a copied activity would have added one, had the server not found it.
    assert _stored(tmp_path / "large.db") - _stored(tmp_path / "small.db") == BLOCK


@pytest.mark.thorough
def test_the_queries_and_the_loads_run(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(queries, "CALLS", 2)
    monkeypatch.setattr(load, "IDLE_SECONDS", 0.1)
    for section in (queries, load):
        section.run(tmp_path, Namespace(stored=2 * BLOCK, rounds=1))
    printed = capsys.readouterr().out
    assert all(f"| {name} |" in printed for name in (*queries.QUERIES, *load.BODIES))


def test_the_first_tool_list_is_reached(tmp_path):
    assert commands.first_tool_list(tmp_path / "store.db").megabytes > 0
