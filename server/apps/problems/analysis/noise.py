"""The smallest effect that a measurement can detect, and the gate that a registration sets in the same unit."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from troth.contract.documents.explain import schema_problems
from troth.contract.documents.jsonfiles import read_json
from troth.contract.documents.jsontext import JsonText, NotJson
from troth.contract.documents.problem import ContractError
from troth.contract.documents.schema import Schema
from troth.contract.documents.values import Json
from troth.server.apps.problems.analysis.ledger import Entry

# Above this, a number in a criterion is more likely a sample size or a year.
_LARGEST_GATE = 100
_LARGEST_MDE = 1e15
# Neither the 1 of F1, nor a part of 0,5 or 1,000.
_NUMBER = r"(?<![\w.])(?<!\d,)((?:\d++(?:\.\d++)?+|\.\d++)(?:e[-+]?\d++)?+)(?!,\d)"
_FEW_WORDS = r"\D{0,30}?"
_MODEL = Schema(
    {
        "type": "object",
        "required": ["mde", "unit"],
        "properties": {
            "mde": {"type": "number", "exclusiveMinimum": 0, "maximum": _LARGEST_MDE},
            "unit": {"type": "string", "pattern": r"\S"},
        },
    }
)


class BadNoiseModel(Exception):
    pass


@dataclass(frozen=True, slots=True)
class NoiseModel:
    mde: float
    """The minimum detectable effect."""
    unit: str

    def covers(self, registration: Entry) -> bool:
        if registration.unit:
            return registration.unit.lower() == self.unit.lower()
        return re.search(self._unit_pattern, registration.criterion, re.IGNORECASE) is not None

    def gate_of(self, registration: Entry) -> float | None:
        """The stated gate, or the least number in the criterion that has the unit, or the least close to the unit."""
        if registration.gate is not None:
            return abs(registration.gate)
        unit = self._unit_pattern
        for patterns in ([rf"{_NUMBER}\s*+{unit}"], [_NUMBER + _FEW_WORDS + unit, unit + _FEW_WORDS + _NUMBER]):
            found = (each for pattern in patterns for each in re.findall(pattern, registration.criterion, re.I))
            if sizes := [size for size in map(float, found) if 0 < size < _LARGEST_GATE]:
                return min(sizes)
        return None

    @property
    def _unit_pattern(self) -> str:
        """As a word of its own, so that "pp" is in "2pp" and not in "applied"."""
        return rf"(?<![^\W\d]){re.escape(self.unit)}(?![^\W\d])"


def models_from_environment(environment: Mapping[str, str]) -> list[NoiseModel]:
    if source := environment.get("NOISE_JSON"):
        value = _json_or_file(source)
        return [_model(each) for each in (value if isinstance(value, list) else [value])]
    mde, unit = environment.get("NOISE_MDE"), environment.get("NOISE_UNIT", "").strip()
    if not mde and not unit:
        return []
    if not mde or not unit:
        raise BadNoiseModel("Set both NOISE_MDE and NOISE_UNIT, or neither.")
    with suppress(ValueError):
        if 0 < float(mde) <= _LARGEST_MDE:
            return [NoiseModel(float(mde), unit)]
    raise BadNoiseModel(f"NOISE_MDE must be a number such as 0.5, above 0 and at most {_LARGEST_MDE:g}.")


def _json_or_file(source: str) -> Json:
    try:
        return JsonText(source).only_value() if source.lstrip().startswith(("{", "[")) else read_json(Path(source))
    except (NotJson, ContractError) as error:
        raise BadNoiseModel(f"NOISE_JSON: {error}") from None


def _model(value: Json) -> NoiseModel:
    if problem := next(schema_problems(_MODEL, value), None):
        raise BadNoiseModel(f"NOISE_JSON: {problem.path}: {problem.message}")
    return NoiseModel(value["mde"], value["unit"].strip())
