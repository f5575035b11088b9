"""Look for habits that make a run of experiments say less than it seems to."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from troth.contract.documents.values import JsonObject
from troth.server.apps.problems.analysis.bets import Bet, Standing, bets_of
from troth.server.apps.problems.analysis.ledger import Ledger
from troth.server.apps.problems.analysis.noise import NoiseModel
from troth.server.apps.problems.analysis.notes import Finding, finding_of
from troth.server.apps.problems.notebook import RESOLVED, Notebook

MINIMUM_COVERAGE = 0.7
_NAMES_SHOWN = 10


@dataclass(frozen=True, slots=True)
class Rules:
    streak: int
    models: Sequence[NoiseModel]
    strict_channel: bool
    strict_store: bool


@dataclass(frozen=True, slots=True)
class Notice:
    rule: str
    message: str
    is_alert: bool = True

    def __str__(self) -> str:
        return f"{'ALERT' if self.is_alert else 'WARN'} {self.rule}: {self.message}"


@dataclass(frozen=True, slots=True)
class Review:
    notices: list[Notice]
    verdicts: int
    classified: int

    @property
    def alerts(self) -> list[Notice]:
        return [each for each in self.notices if each.is_alert]

    @property
    def warnings(self) -> list[Notice]:
        return [each for each in self.notices if not each.is_alert]

    def lines(self) -> Iterator[str]:
        yield from map(str, self.alerts + self.warnings)
        yield (
            f"Alerts: {len(self.alerts)}. Warnings: {len(self.warnings)}. "
            f"Verdicts classified: {self.classified} of {self.verdicts}."
        )

    def json(self) -> JsonObject:
        return {
            "alerts": [str(each) for each in self.alerts],
            "warnings": [str(each) for each in self.warnings],
            "verdicts": self.verdicts,
            "classified": self.classified,
        }


def review(ledger: Ledger, notebook: Notebook, rules: Rules) -> Review:
    bets = bets_of(ledger)
    verdicts = sorted(((bet.verdict, bet) for bet in bets if bet.verdict), key=lambda each: each[0].line)
    findings = [(bet, finding) for verdict, bet in verdicts if (finding := finding_of(verdict))]
    notices = [
        *_park_streaks(findings, rules),
        *_power(bets, rules.models),
        *_channel(bets, rules.strict_channel),
        *_vocabulary(ledger),
        *_orphans(notebook, rules.strict_store),
        *_coverage(len(findings), len(verdicts)),
    ]
    return Review(notices, len(verdicts), len(findings))


def _park_streaks(findings: Sequence[tuple[Bet, Finding]], rules: Rules) -> Iterator[Notice]:
    series = {
        f" in {model.unit}": [
            (bet, each) for bet, each in findings if bet.registration and model.covers(bet.registration)
        ]
        for model in rules.models
    }
    for scope, counted in (series or {"": list(findings)}).items():
        last = counted[-rules.streak :]
        if len(last) == rules.streak and all(finding is Finding.NOISE for _, finding in last):
            ids = _listed([bet.id for bet, _ in last])
            advice = "Measure more finely, or try larger changes."
            yield Notice("park-streak", f"the last {len(last)} classified verdicts{scope} were noise ({ids}). {advice}")


def _power(bets: Sequence[Bet], models: Sequence[NoiseModel]) -> Iterator[Notice]:
    unchecked = []
    for bet in bets:
        if bet.standing is not Standing.IN_FLIGHT or not (registration := bet.registration):
            continue
        gates = [(model, model.gate_of(registration)) for model in models if model.covers(registration)]
        for model, gate in gates:
            if gate is not None and gate < model.mde:
                yield Notice(
                    "power",
                    f"{bet.id} has a gate of {gate:g} {model.unit}, and the least that can be detected is "
                    f"{model.mde:g}. {_sample_needed(model.mde, gate)}",
                )
        if models and all(gate is None for _, gate in gates):
            unchecked.append(bet.id)
    if unchecked:
        yield Notice("power", f"not checked, for want of a gate in a known unit: {_listed(unchecked)}.", is_alert=False)


def _sample_needed(mde: float, gate: float) -> str:
    ratio = mde / gate if gate else math.inf
    factor = ratio * ratio
    return f"It needs {factor:.3g} times the sample." if math.isfinite(factor) else "No sample is large enough."


def _channel(bets: Sequence[Bet], strict: bool) -> Iterator[Notice]:
    if lacking := [bet.id for bet in bets if bet.registration and not bet.registration.channel]:
        yield Notice("channel", f"registered without a channel: {_listed(lacking)}.", is_alert=strict)


def _vocabulary(ledger: Ledger) -> Iterator[Notice]:
    lines: dict[tuple[str, str], list[str]] = defaultdict(list)
    for entry in ledger.entries:
        for field_and_word in entry.unknown_words.items():
            lines[field_and_word].append(str(entry.line))
    for (field, word), numbers in lines.items():
        place = f"line{'s' if len(numbers) > 1 else ''} {_listed(numbers)}"
        yield Notice("vocabulary", f'the {field} "{word}" is not known ({place}).')


def _orphans(notebook: Notebook, strict: bool) -> Iterator[Notice]:
    for spark in notebook.sparks:
        is_waiting = spark["status"] not in RESOLVED and spark["wakeCondition"]
        if is_waiting and not spark["exhaustion"] and spark["claimType"] != "universal":
            message = (
                f"spark #{spark['id']} waits on a condition, and nothing says when to give up. Set its exhaustion."
            )
            yield Notice("orphaned-existential", message, is_alert=strict)


def _coverage(classified: int, verdicts: int) -> Iterator[Notice]:
    if verdicts and classified / verdicts < MINIMUM_COVERAGE:
        message = f"only {classified} of {verdicts} verdicts read as noise or as decisive, so a streak could go unseen."
        yield Notice("coverage", message, is_alert=False)


def _listed(names: Sequence[str]) -> str:
    rest = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {rest} more" if rest > 0 else "")
