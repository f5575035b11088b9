"""Write the pages that are derived from code. With --check, fail if one is out of date instead."""

import json
import sys
from itertools import groupby
from pathlib import Path

from tests.second.catalogue import DIALECTS, FAULTS, REPLICA_FAULTS
from troth.conformance.checks import rank
from troth.conformance.checks.registry import CHECKS
from troth.conformance.engine.plan import Options, plan
from troth.contract import load
from troth.contract.export.markdown import markdown
from troth.contract.format.loader import bundled_names

DOCS = Path(__file__).parent
NOTICE = "<!-- Written by `make docs`. Edit docs/generate.py or the code that it reads. -->"


def checks_page() -> str:
    lines = [
        "# The checks",
        "",
        "What `troth check` runs on the activities contract. Another contract gets the checks for the guarantees that",
        "it declares, and its own scenarios. *Cases* is the number of variants derived from the schemas and examples.",
        "*Runs* marks the checks that are part of a `--read-only` or `--gentle` run, or need the owner's token",
        "or the URLs of [several replicas](check.md#several-replicas), or a server on stdio.",
    ]
    planned = sorted(
        plan(load(), Options(fuzz_seconds=1, has_replicas=True, over_stdio=True)).checks,
        key=lambda each: rank(each.check.guarantee),
    )
    elsewhere = [each for each in CHECKS if each.id not in {one.check.id for one in planned}]
    for guarantee, of_guarantee in groupby(planned, key=lambda each: each.check.guarantee):
        lines += ["", f"## {guarantee}", "", "| Check | Requirement | Cases | Runs |", "|---|---|---|---|"]
        for _, per_tool in groupby(of_guarantee, key=lambda each: each.check.id):
            tools = list(per_tool)
            check, cases = tools[0].check, sum(len(case.parts) or 1 for each in tools for case in each.cases)
            reads = not all(each.writes for each in tools)
            runs = "owner" if check.as_owner else "read-only, gentle" if reads else "gentle" if check.gentle else ""
            runs = ", ".join(filter(None, ["replicas" * check.across_replicas, "stdio" * check.across_processes, runs]))
            lines.append(f"| `{check.id}` | {check.requirement} | {cases} | {runs} |")
    lines += ["", "## For other kinds of tool", "", "| Check | Requirement |", "|---|---|"]
    return "\n".join(lines + [f"| `{each.id}` | {each.requirement} |" for each in elsewhere])


def faults_page() -> str:
    caught_by = json.loads((DOCS.parent / "tests/conformance/caught_by.json").read_text())
    lines = [
        "# What the suite catches",
        "",
        "`tests/second/` is a second implementation of the activities contract that shares no code with Troth. It has",
        f"switches for {len(FAULTS)} faults and {len(DIALECTS)} legal dialects. The tests give each switch a default",
        "run in which the suite launches the server. A fault must fail its own guarantee and no other. A dialect must",
        "fail nothing.",
        "",
        "```sh",
        "make test-all ARGS='tests/conformance/test_faults.py tests/conformance/test_dialects.py'",
        "```",
        "",
        "To see the report for one fault:",
        "",
        "```sh",
        ".venv/bin/troth check http://127.0.0.1:8900/mcp --allow-writes \\",
        "  --launch 'python3 tests/second --port 8900 --data {tmp} --fault chunked-commit'",
        "```",
        "",
        "The races and torn writes here hold their window open for 1 to 10 ms, as a trip to a database would. A",
        "narrower window can escape a single run.",
    ]
    for guarantee, names in groupby(FAULTS, key=lambda name: FAULTS[name].guarantee):
        lines += ["", f"## {guarantee}", "", "| Fault | What it does | Caught by |", "|---|---|---|"]
        lines += [f"| `{name}` | {FAULTS[name].description} | `{caught_by[name]}` |" for name in names]
    lines += [
        "",
        "## Across replicas",
        "",
        f"With `--shared`, several of its processes serve one store. {len(REPLICA_FAULTS)} more faults show only then,",
        "in a run on [two URLs](check.md#several-replicas). `tests/conformance/test_replicas.py` tries them.",
        "",
        "| Fault | What it does | Caught by |",
        "|---|---|---|",
        *(f"| `{name}` | {fault.description} | `{caught_by[name]}` |" for name, fault in REPLICA_FAULTS.items()),
    ]
    lines += quickstart_faults() + tracker_faults()
    lines += ["", "## Dialects that pass", "", "| Dialect | What it does |", "|---|---|"]
    return "\n".join(lines + [f"| `{name}` | {description} |" for name, description in DIALECTS.items()])


def quickstart_faults() -> list[str]:
    faults = json.loads((DOCS.parent / "tests/quickstart/faults.json").read_text())
    caught_by = json.loads((DOCS.parent / "tests/conformance/quickstart_caught_by.json").read_text())
    return [
        "",
        "## In quick-start servers",
        "",
        "`tests/quickstart/` has a to-do server in three forms and a notebook, on the Python SDK's high-level server.",
        f"A model planted {len(faults)} faults in them without sight of the checks.",
        "[The measurements](measurements.md#faults-that-the-checks-had-not-seen) say how many were caught at first.",
        "",
        "| Fault | What it does | Caught by |",
        "|---|---|---|",
        *(f"| `{name}` | {each['description']} | `{caught_by[name].split()[0]}` |" for name, each in faults.items()),
    ]


def tracker_faults() -> list[str]:
    faults = json.loads((DOCS.parent / "tests/tracker/faults.json").read_text())
    return [
        "",
        "## In filters, searches and parents",
        "",
        "`tests/tracker/` has projects, tickets and comments, with a contract in several variants.",
        f"`tests/conformance/test_tracker.py` tries its {len(faults)} faults. Most were written together with the",
        "checks, and [the others without sight of them](measurements.md#faults-that-the-checks-had-not-seen).",
        "",
        "| Fault | What it does | Caught by |",
        "|---|---|---|",
        *(f"| `{name}` | {each['description']} | `{each['caughtBy']}` |" for name, each in faults.items()),
    ]


def main() -> None:
    pages = {f"reference/{name}.md": markdown(load(name)) for name in bundled_names()}
    pages |= {"checks.md": checks_page(), "faults.md": faults_page()}
    for name, page in pages.items():
        path, text = DOCS / name, f"{NOTICE}\n\n{page}\n"
        if "--check" not in sys.argv:
            path.parent.mkdir(exist_ok=True)
            path.write_text(text, encoding="utf-8")
        elif not path.exists() or path.read_text(encoding="utf-8") != text:
            sys.exit(f"docs/{name} is out of date; run `make docs`")


if __name__ == "__main__":
    main()
