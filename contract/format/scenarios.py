"""Load scenarios, and fill in their variables."""

import re
from collections.abc import Mapping
from pathlib import Path

from troth.contract.documents.jsonfiles import read_json
from troth.contract.documents.paths import Query
from troth.contract.documents.patterns import compiled
from troth.contract.documents.problem import ContractError
from troth.contract.documents.values import Json, JsonObject, compact
from troth.contract.format.folder import meta_schema
from troth.contract.format.manifest import Scenario, Step, Tool

_VARIABLE = re.compile(r"\$\{([A-Za-z][A-Za-z0-9]*)\}")


def load_scenario(path: Path, tools: Mapping[str, Tool]) -> Scenario:
    return parse_scenario(read_json(path, meta_schema("scenario")), path, tools)


def parse_scenario(declared: JsonObject, path: Path, tools: Mapping[str, Tool]) -> Scenario:
    staging = declared.get("stagedBy")
    known = set(declared.get("fresh", ()))
    steps: list[Step] = []
    captured: set[str] = set()
    for number, each in enumerate([{"call": staging["tool"]}] if staging else declared["steps"], 1):
        try:
            if each["call"] not in tools:
                raise ValueError(f"the contract has no tool {each['call']!r}")
            if not each.get("withPrevious"):
                known |= captured
            elif not steps:
                raise ValueError("there is no step before it to be sent with")
            if unset := variables_in([each.get(word) for word in ("arguments", "expect", "matches", "lacks")]) - known:
                raise ValueError(f"${{{min(unset)}}} has no value; list it under fresh, or capture it earlier")
            steps.append(step := parse_step(each))
            for pattern in (*step.matches, *step.lacks):
                pattern_with(pattern, dict.fromkeys(known, "value"))
        except ValueError as error:
            raise ContractError(f"{path}: step {number}: {error}") from None
        captured |= step.capture.keys()
    fresh, feature = tuple(declared.get("fresh", ())), declared.get("feature")
    by_model, staged_by = declared.get("judge") == "model", (staging["check"], staging["tool"]) if staging else None
    guarantee, requirement = declared["guarantee"], declared["requirement"]
    return Scenario(path.stem, guarantee, requirement, fresh, tuple(steps), feature, by_model, staged_by)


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
        with_previous=declared.get("withPrevious", False),
        matches=tuple(declared.get("matches", ())),
        lacks=tuple(declared.get("lacks", ())),
    )


def pattern_with(pattern: str, variables: Mapping[str, Json]) -> re.Pattern[str]:
    """Each variable in it matches just its value."""
    return compiled(_VARIABLE.sub(lambda match: re.escape(str(variables[match[1]])), pattern))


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
