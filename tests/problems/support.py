"""Callers of the problems tools and commands, and the records of a store.json."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from click.testing import CliRunner

from tests.support.apps import pipeline_for
from troth.cli.main import main
from troth.contract import load
from troth.server.handlers.callers import Caller

PROBLEMS = load("problems")
FLAGS = ("--contract", "problems")
TIMES = {"createdAt": "2025-01-02T03:04:05.006Z", "updatedAt": "2025-02-03T04:05:06.007Z"}


def command(db, *arguments):
    """`troth problems`, in this process."""
    return CliRunner().invoke(main, ["problems", *map(str, arguments), "--db", str(db)], catch_exceptions=False)


def waits(*atoms, mode="all", summary="The time is right"):
    return {"summary": summary, mode: list(atoms)}


def lines_in(path, gte=1):
    return {"signal": "fileLines", "path": str(path), "gte": gte}


def sparks(gte):
    return {"signal": "sparkCount", "gte": gte}


PAST, FUTURE = ({"signal": "date", "onOrAfter": day} for day in ("2001-01-01", "2999-01-01"))
MANUAL = {"signal": "manual", "note": "Ask the lab"}
FORBIDDEN = lines_in("/outside/every/root")


def problem(number, **fields):
    return {"id": number, "title": f"Problem {number}", "status": "open", **TIMES} | fields


def parked(number, *atoms, mode="all"):
    return problem(number, status="retired", resolution="Parked", wakeCondition=waits(*atoms, mode=mode))


def spark(number, **fields):
    texts = {"trick": "Bisect", "idea": f"Idea {number}", "nextStep": "Try it"}
    return {"id": number, "problemId": 1, **texts, "status": "pending", **TIMES} | fields


def store_of(problems=(), sparks=()):
    next_problem, next_spark = (max((each["id"] for each in listed), default=0) + 1 for listed in (problems, sparks))
    counters = {"nextProblemId": next_problem, "nextSparkId": next_spark}
    return {"version": 1, **counters, "problems": list(problems), "sparks": list(sparks)}


def importing(db, content):
    """`content` is a document, or the bytes of a file."""
    with TemporaryDirectory() as folder:
        file = Path(folder, "store.json")
        file.write_bytes(content if isinstance(content, bytes) else json.dumps(content, indent=2).encode())
        return command(db, "import", file)


def fill(db, problems=(), sparks=()):
    done = importing(db, store_of(problems, sparks))
    assert done.exit_code == 0, done.output


class Agent:
    """`call(tool, arguments)` gives the result or the refusal."""

    def __init__(self, call):
        self._call = call

    def ok(self, tool, **arguments):
        result = self._call(tool, arguments)
        assert result["ok"], result
        return result

    def refused(self, tool, **arguments):
        result = self._call(tool, arguments)
        assert not result["ok"], result
        return result["error"]

    def add(self, title="Another", **more):
        return self.ok("add_problem", title=title, **more)["problem"]

    def capture(self, problem_id=1, **more):
        texts = {"trick": "Bisect", "idea": "Halve it", "nextStep": "Try it"}
        return self.ok("capture_spark", problemId=problem_id, **texts | more)["spark"]

    def park(self, problem_id, condition):
        change = {"status": "retired", "resolution": "Parked", "wakeCondition": condition}
        return self.ok("update_problem", id=problem_id, **change)["problem"]


class InProcess(Agent):
    def __init__(self, store, runner, *roots):
        self._run = runner.run
        self.pipeline = pipeline_for(store, PROBLEMS, allow_read=roots)
        super().__init__(self._through_pipeline)

    def _through_pipeline(self, tool, arguments):
        return self._run(self.pipeline.call(self.pipeline.actions[tool], arguments, Caller("mcp", "stdio"))).body
