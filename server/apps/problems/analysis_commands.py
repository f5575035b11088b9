"""troth problems priors | rank | calibrate | invariants"""

import importlib.util
import json
import os
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from troth.server import CannotDo, data_folder, db_option, missing_store, open_store, reported

if TYPE_CHECKING:
    from troth.contract.documents.values import JsonObject
    from troth.server.apps.problems.analysis.ledger import Ledger
    from troth.server.apps.problems.analysis.noise import NoiseModel
    from troth.server.apps.problems.notebook import Notebook

_BAD_LINES_SHOWN = 20
_DAY = click.DateTime(["%Y-%m-%d"])

_ledger_argument = click.argument(
    "path", metavar="[LEDGER]", required=False, envvar="ARC_PRIOR_LEDGER", type=click.Path(path_type=Path)
)


@click.command()
@db_option
def priors(db: str | None) -> None:
    """List each resolved spark's prior beside what happened."""
    from troth.server.apps.problems.analysis.priors import priors_lines

    _show(priors_lines(_notebook(db)))


@click.command()
@db_option
def rank(db: str | None) -> None:
    """Rank the open problems by what their past sparks cost and gave."""
    from troth.server.apps.problems.analysis.reservation import ranking_lines

    _show(ranking_lines(_notebook(db)))


@click.command()
@_ledger_argument
@click.option("--split", type=_DAY, metavar="YYYY-MM-DD", help="Compare the priors from before this day with the rest.")
@click.option("--json", "as_json", is_flag=True, help="Also write the file $CALIBRATION_JSON.")
def calibrate(path: Path | None, split: datetime | None, as_json: bool) -> None:
    """Score the priors in a ledger against its outcomes.

    LEDGER is $ARC_PRIOR_LEDGER by default. $BINS is the number of reliability bins.
    """
    if importlib.util.find_spec("scipy") is None:
        raise CannotDo("calibrate needs the extra troth[stats]: pip install scipy")
    if path is None:
        raise CannotDo("Name a ledger, or set ARC_PRIOR_LEDGER.")

    from troth.server.apps.problems.analysis.bets import bets_of
    from troth.server.apps.problems.analysis.calibration import calibration_of
    from troth.server.apps.problems.analysis.calibration_report import calibration_json, calibration_lines

    bins = _count("BINS", default=4)
    ledger = _ledger(path)
    calibration = calibration_of(bets_of(ledger), bins=bins, split_day=split.date() if split else None)
    _show(calibration_lines(calibration))
    if as_json:
        _save("calibration", calibration_json(calibration), ledger, path)


@click.command()
@_ledger_argument
@click.option("--asof", type=_DAY, metavar="YYYY-MM-DD", help="Leave out the ledger's lines from after this day.")
@click.option("--json", "as_json", is_flag=True, help="Also write the file $INVARIANTS_JSON.")
@db_option
def invariants(path: Path | None, asof: datetime | None, as_json: bool, db: str | None) -> None:
    """Look for experiments that cannot settle anything. Exits 1 on an alert.

    LEDGER is $ARC_PRIOR_LEDGER by default. The noise model is $NOISE_JSON, or $NOISE_MDE with $NOISE_UNIT.
    $STREAK_K is the length of a streak. $CHANNEL_STRICT and $STORE_STRICT each make a warning an alert.
    """
    from troth.server.apps.problems.analysis.invariants import Rules, review
    from troth.server.apps.problems.analysis.ledger import Ledger

    rules = Rules(
        streak=_count("STREAK_K", default=6),
        models=_noise_models(),
        strict_channel=_is_on("CHANNEL_STRICT"),
        strict_store=_is_on("STORE_STRICT"),
    )
    with reported(OSError):
        has_ledger = path is not None and path.exists()
    ledger = _ledger(path) if path and has_ledger else Ledger()
    if not has_ledger:
        _show([f"There is no ledger{f' at {path}' if path else ''}."], err=True)
    found = review(ledger.until(asof.date()) if asof else ledger, _notebook(db), rules)
    _show(found.lines())
    if as_json:
        _save("invariants", found.json(), ledger, path)
    if found.alerts:
        raise click.exceptions.Exit(1)


COMMANDS = (priors, rank, calibrate, invariants)


def stored_notebook(db: str | None) -> "Notebook":
    from troth.server.apps.problems.app import app
    from troth.server.apps.problems.notebook import Notebook

    with open_store(db, app) as store:
        return store.read(Notebook.read)


def _notebook(db: str | None) -> "Notebook":
    """Opening a store would create it, so one that is not there reads as empty."""
    from troth.server.apps.problems.notebook import Notebook

    if name := missing_store(db):
        _show([f"There is no store at {name}."], err=True)
        return Notebook([], [])
    return stored_notebook(db)


def _ledger(path: Path) -> "Ledger":
    from troth.contract.terminal import printable
    from troth.server.apps.problems.analysis.ledger import LedgerError, read_ledger

    try:
        ledger = read_ledger(path)
    except LedgerError as error:
        raise CannotDo(printable(str(error))) from None
    _show((f"{path}:{each.line}: skipped: {each.cause}" for each in ledger.skipped[:_BAD_LINES_SHOWN]), err=True)
    if len(ledger.skipped) > _BAD_LINES_SHOWN:
        _show([f"{path}: {len(ledger.skipped)} lines were skipped in all. --json lists them."], err=True)
    return ledger


def _noise_models() -> list["NoiseModel"]:
    from troth.server.apps.problems.analysis.noise import BadNoiseModel, models_from_environment

    with reported(BadNoiseModel):
        return models_from_environment(os.environ)


def _count(variable: str, *, default: int) -> int:
    try:
        return int(click.IntRange(min=1)(os.environ.get(variable) or default))
    except click.BadParameter:
        raise CannotDo(f"{variable} must be a whole number, 1 or more.") from None


def _is_on(variable: str) -> bool:
    try:
        return bool(click.BOOL(os.environ.get(variable) or False))
    except click.BadParameter:
        raise CannotDo(f"{variable} must be 1 or 0.") from None


def _save(name: str, report: "JsonObject", ledger: "Ledger", ledger_path: Path | None) -> None:
    variable = f"{name.upper()}_JSON"
    target = Path(os.environ.get(variable) or data_folder() / f"{name}.json")
    skipped = [{"line": each.line, "cause": each.cause} for each in ledger.skipped]
    try:
        if ledger_path and ledger_path.exists() and target.exists() and target.samefile(ledger_path):
            raise CannotDo(f"{variable} names the ledger itself. Choose another file.")
        if _is_database(target):
            raise CannotDo(f"{variable} names a store or another database. Choose another file.")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(json.dumps(report | {"skipped": skipped}, indent=2) + "\n", encoding="utf-8")
    except OSError as error:
        raise CannotDo(f"Cannot write {target}: {error.strerror}.") from None
    _show([f"Wrote {target}"], err=True)


def _is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def _show(lines: Iterable[str], *, err: bool = False) -> None:
    from troth.contract.terminal import printable

    for line in lines:
        click.echo(printable(line), err=err)
