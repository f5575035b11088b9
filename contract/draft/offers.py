"""An advertised tool, and what its names suggest."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from troth.contract.documents.schema import branches, fields
from troth.contract.documents.values import Json, JsonObject

_VERBS = {
    "read": "get list read search find fetch query open show view lookup describe",
    "create": "create add insert new",
    "replace": "put save upsert set store replace publish write",
    "patch": "update patch edit modify rename",
    "delete": "delete remove forget destroy",
}
_ACTIONS = {verb: action for action, verbs in _VERBS.items() for verb in verbs.split()}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}")
_JOINERS = ("by", "for", "from", "in", "to", "with", "of")


def words(name: str) -> list[str]:
    return [each.lower() for each in _WORD.findall(name)]


def singular(word: str) -> str:
    if word.endswith("ies"):
        return f"{word[:-3]}y"
    if word.endswith(("sses", "xes", "ches", "shes")):
        return word[:-2]
    return word if word.endswith(("ss", "us")) else word.removesuffix("s")


def plural(word: str) -> str:
    if re.search("[^aeiou]y$", word):
        return f"{word[:-1]}ies"
    return f"{word}es" if word.endswith(("s", "x", "ch", "sh")) else f"{word}s"


def own_fields(schema: Json) -> JsonObject:
    """The fields of any alternative. Oddly named ones suggest nothing, and so never get into a path."""
    found = (pair for branch in reversed(branches(schema)) for pair in fields(branch).items())
    return {name: part for name, part in found if _PLAIN_NAME.fullmatch(name)}


def _first_branch(schema: Json) -> JsonObject:
    return next((each for each in branches(schema) if each.get("type") != "null"), {})


def kind(schema: Json) -> str | None:
    branch = _first_branch(schema)
    given = branch.get("type", "object" if "properties" in branch else [])
    return given if isinstance(given, str) else next((each for each in given if each != "null"), None)


def element(schema: Json) -> Json:
    """The schema of an array's elements, or None for anything else."""
    return _first_branch(schema).get("items") if kind(schema) == "array" else None


def named(schema: Json, names: Iterable[str], *kinds: str) -> str | None:
    """The field that has the earliest of these names, however it is cased or joined, and one of these types."""
    found = {"".join(words(name)): name for name, part in own_fields(schema).items() if kind(part) in kinds}
    return next((found[each] for each in names if each in found), None)


@dataclass(frozen=True)
class Offer:
    name: str
    input: JsonObject
    output: JsonObject
    hints: JsonObject

    @cached_property
    def action(self) -> str | None:
        """`read`, or the mode of a write."""
        actions = [_ACTIONS[each] for each in words(self.name) if each in _ACTIONS]
        if self.hints.get("readOnlyHint") is True:
            return "read"
        # get_or_create writes, so a verb that writes wins.
        writing = next((each for each in actions if each != "read"), None)
        return writing or ("read" if actions and self.hints.get("readOnlyHint") is not False else None)

    @property
    def effect(self) -> str | None:
        if self.action == "read":
            return "read"
        return "write" if self.action or self.hints.get("readOnlyHint") is False else None

    @cached_property
    def nouns(self) -> list[str]:
        """The words of its name that may say what it acts on, the likeliest last."""
        parts = words(self.name)
        end = next((index for index, each in enumerate(parts) if each in _JOINERS), len(parts))
        return [singular(each) for each in parts[:end] if each not in _ACTIONS and singular(each).isalpha()]

    @property
    def required(self) -> set[str]:
        return set(self.input.get("required", ()))
