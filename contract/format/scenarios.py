"""Load scenarios, and fill in their variables."""

import re
from collections.abc import Mapping
from pathlib import Path

from troth.contract.documents.jsonfiles import read_json
from troth.contract.documents.paths import Query
from troth.contract.documents.problem import ContractError
from troth.contract.documents.values import Json, JsonObject, compact
from troth.contract.format.folder import meta_schema
from troth.contract.format.manifest import Scenario, Step, Tool

_VARIABLE = re.compile(r"\$\{([A-Za-z][A-Za-z0-9]*)\}")


def load_scenario(path: Path, tools: Mapping[str, Tool]) -> Scenario:
    declared = read_json(path, meta_schema("scenario"))
    known = set(declared.get("fresh", ()))
    steps = []
    for number, each in enumerate(declared["steps"], 1):
        try:
            if each["call"] not in tools:
                raise ValueError(f"the contract has no tool {each['call']!r}")
            if unset := variables_in([each.get("arguments"), each.get("expect")]) - known:
                raise ValueError(f"${{{min(unset)}}} has no value; list it under fresh, or capture it earlier")
            steps.append(parse_step(each))
        except ValueError as error:
            raise ContractError(f"{path}: step {number}: {error}") from None
        known |= each.get("capture", {}).keys()
    fresh, feature = tuple(declared.get("fresh", ())), declared.get("feature")
    by_model = declared.get("judge") == "model"
    return Scenario(path.stem, declared["guarantee"], declared["requirement"], fresh, tuple(steps), feature, by_model)


def variables_in(value: Json) -> set[str]:
    return set(_VARIABLE.findall(compact(value)))


def parse_step(declared: JsonObject) -> Step:
    return Step(
        tool=declared["call"],
        as_owner="as" in declared,
        arguments=declared.get("arguments", {}),
        errors=tuple(declared.get("error", ())),
        expect=tuple((Query(path), value) for path, value in declared.get("expect", {}).items()),
        absent=tuple(map(Query, declared.get("absent", ()))),
        capture={name: Query(path) for name, path in declared.get("capture", {}).items()},
    )


def substituted(value: Json, variables: Mapping[str, Json]) -> Json:
    """A string that is one variable becomes its value, of whatever type. Inside longer text it becomes text."""
    if isinstance(value, dict):
        return {name: substituted(each, variables) for name, each in value.items()}
    if isinstance(value, list):
        return [substituted(each, variables) for each in value]
    if not isinstance(value, str):
        return value
    if whole := _VARIABLE.fullmatch(value):
        return variables[whole[1]]
    return _VARIABLE.sub(lambda match: str(variables[match[1]]), value)
