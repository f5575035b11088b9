"""troth diff"""

import json
import sys
from collections import Counter
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from troth.cli.common import load_contract

if TYPE_CHECKING:
    from troth.contract.diff.contracts import ContractChange

_WIDEST = 600
_EXIT_CODES = {"breaking": 1, "unknown": 2, "compatible": 0}


@click.command()
@click.argument("old")
@click.argument("new")
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text", show_default=True)
def diff(old: str, new: str, form: str) -> None:
    """Say whether NEW breaks a client that was written for OLD.

    Each is a bundled name or a folder. Exits 1 on a break, and otherwise 2 if a change cannot be decided.
    """
    from troth.contract.diff.contracts import contract_changes

    changes = contract_changes(load_contract(old), load_contract(new))
    verdict = changes[0].verdict if changes else "compatible"
    if form == "json":
        print(json.dumps({"verdict": verdict, "changes": [asdict(each) for each in changes]}, indent=2))
    else:
        for each in changes:
            _show(each)
        counts = Counter(each.verdict for each in changes)
        print(", ".join(f"{count} {name}" for name, count in counts.items()) or "No changes")
    sys.exit(_EXIT_CODES[verdict])


def _show(change: "ContractChange") -> None:
    from troth.contract.documents.values import compact
    from troth.contract.terminal import printable

    print(printable(f"{change.verdict}: {change.where}{f' {change.path}' if change.path else ''}: {change.message}"))
    if change.verdict == "unknown":
        print("  Troth cannot decide whether this breaks a client; compare the two yourself")
    if change.witness is not None:
        is_result = change.path and not change.where.endswith(".input")
        text = compact(change.witness)
        text = text if len(text) <= _WIDEST else f"{text[:_WIDEST]}... (whole with --format json)"
        print(printable(f"  {'now possible, was invalid' if is_result else 'was valid, now refused'}: {text}"))
