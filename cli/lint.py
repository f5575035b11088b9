"""troth lint"""

import json
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from troth.server.surfaces.commands import CannotDo

if TYPE_CHECKING:
    from troth.contract import Contract
    from troth.contract.lint.findings import Finding, Note


@click.command()
@click.argument("name", metavar="CONTRACT")
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text", show_default=True)
@click.option("--strict", is_flag=True, help="Exit 1 on a warning too.")
def lint(name: str, form: str, strict: bool) -> None:
    """Find mistakes in a contract, and what real clients would drop or refuse.

    CONTRACT is a bundled name or a folder.
    """
    from troth.contract.terminal import printable

    findings = _findings(name)
    errors = sum(each.severity == "error" for each in findings)
    warnings = len(findings) - errors
    if form == "json":
        rows = [asdict(each) | {"severity": each.severity} for each in findings]
        print(json.dumps({"findings": rows, "errors": errors, "warnings": warnings}, indent=2))
    else:
        for each in findings:
            print(printable(f"{each.file}:{each.line}:{each.column}: {each.severity}: {each.message} [{each.rule}]"))
            print(printable(f"  fix: {each.fix}"))
        print(f"{errors} error{'s' * (errors != 1)}, {warnings} warning{'s' * (warnings != 1)}")
    sys.exit(1 if errors or (strict and warnings) else 0)


def _findings(name: str) -> "list[Finding]":
    from troth.contract import ContractError, load
    from troth.contract.lint.findings import ERRORS, MANIFEST, load_findings, placed
    from troth.contract.lint.rules import notes_on
    from troth.contract.terminal import printable

    try:
        contract = load(name)
    except ContractError as error:
        root = Path(name).parent if Path(name).name == MANIFEST else Path(name)
        try:
            (root / MANIFEST).open("rb").close()
        except OSError:
            raise CannotDo(printable(str(error))) from None
        return load_findings(root, error)
    notes = notes_on(contract)
    # Checks cannot be derived from dead paths or wrong examples.
    if not any(note.rule in ERRORS for note in notes):
        notes += _unexercised(contract)
    return placed(contract.folder, notes)


def _unexercised(contract: "Contract") -> "Iterator[Note]":
    from troth.conformance.engine.plan import Options, plan
    from troth.contract.format.guarantees import declarations
    from troth.contract.lint.findings import MANIFEST, Note

    planned = plan(contract, Options(has_owner=True)).checks
    for guarantee, at, tools in declarations(contract):
        # Only the owner may call some tools, and no check an external one. A guessed effect has a finding of its own.
        others = {each.name: each for each in tools if not each.scope.owner_only and each.effect != "external"}
        if (tools and not others) or any("effect" in each.guessed for each in others.values()):
            continue
        own = [each for each in planned if each.check.guarantee == guarantee and each.tool.name in others]
        obstacles = [each.obstacle.message for each in own if each.obstacle]
        if len(obstacles) == len(own):
            message = f"no check can exercise {guarantee} here: {obstacles[0] if obstacles else 'none applies to it'}"
            fix = "give its tools an effect, a valid example, and writes and reads on one collection; or remove it"
            yield Note("unexercised", (MANIFEST, at), message, fix)
    for tool in contract.tools.values():
        if tool.effect is None:
            message = f"{tool.name} declares no effect, so the suite never calls it"
            yield Note("unexercised", (MANIFEST, ("tools", tool.name)), message, 'add "effect": "read" or "write"')
