"""troth validate"""

import gc
import io
import json
import sys
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, cast

import click

from troth.cli.common import contract_option, load_contract
from troth.server.surfaces.commands import reported

if TYPE_CHECKING:
    from troth.contract.validation.payloads import Finding


@click.command()
@click.argument("tool_name", metavar="TOOL")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@contract_option
@click.option("--result", "results", is_flag=True, help="The files hold the tool's results, not its arguments.")
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text", show_default=True)
def validate(tool_name: str, files: tuple[str, ...], contract_name: str, results: bool, form: str) -> None:
    """Give the server's verdict on payloads, offline: size, schema and declared rules.

    A FILE is JSON or JSON Lines, and - is standard input. A payload may be a whole tools/call request.
    """
    from troth.contract import ContractError
    from troth.contract.documents.jsonfiles import Unreadable
    from troth.contract.terminal import printable
    from troth.contract.validation.payloads import judge_file

    contract = load_contract(contract_name)
    with reported(ContractError):
        tool = contract.tool(tool_name)

    # What is loaded so far lasts to the end, so the collector need not look at it again, nor on the way out.
    gc.freeze()
    output = _JsonOutput() if form == "json" else _TextOutput()
    checked = invalid = 0
    unreadable = []
    for file in files:
        name, checked_before = "<stdin>" if file == "-" else printable(file), checked
        try:
            with _opened(file) as stream:
                for judged in judge_file(contract, tool, stream, file, results=results):
                    checked += 1
                    invalid += bool(judged.findings)
                    for finding in judged.findings:
                        output.problem(name, judged.code, finding)
            if checked == checked_before:
                raise Unreadable("it is empty")
        except BrokenPipeError:
            raise
        except (OSError, Unreadable) as error:
            cause = getattr(error, "strerror", None) or str(error)
            unreadable.append({"file": name, "message": cause})
            click.echo(f"Error: cannot read {name}: {cause}", err=True)
    output.finish(checked, invalid, unreadable)
    sys.exit(2 if unreadable else 1 if invalid else 0)


def _opened(file: str) -> AbstractContextManager[io.BufferedReader]:
    if file == "-":
        return nullcontext(io.BufferedReader(cast("io.RawIOBase", sys.stdin.buffer)))
    return io.BufferedReader(io.FileIO(file))


class _TextOutput:
    def problem(self, file: str, code: str | None, finding: "Finding") -> None:
        problem = finding.problem
        what = f"{problem.message} [json]" if problem.rule == "json" else problem
        print(f"{file}:{finding.line}:{finding.column}: {f'{code}: ' if code else ''}{what}")

    def finish(self, checked: int, invalid: int, _unreadable: object) -> None:
        if checked:
            verdict = f"{invalid} invalid" if invalid else "valid" if checked == 1 else "all valid"
            print(f"{checked} payload{'s' * (checked != 1)}, {verdict}")


class _JsonOutput:
    """One JSON object, written as the problems are found so that memory stays flat."""

    def __init__(self) -> None:
        self._separator = ""
        print('{"problems": [', end="")

    def problem(self, file: str, code: str | None, finding: "Finding") -> None:
        place = {"file": file, "line": finding.line, "column": finding.column, "path": finding.problem.path}
        row = place | {"rule": finding.problem.rule, "message": finding.problem.message, "code": code}
        print(f"{self._separator}\n  {json.dumps(row)}", end="")
        self._separator = ","

    def finish(self, checked: int, invalid: int, unreadable: list[dict[str, str]]) -> None:
        totals = {"valid": not invalid and not unreadable, "checked": checked, "invalid": invalid}
        print(f"\n], {json.dumps(totals | {'unreadable': unreadable}).removeprefix('{')}")
