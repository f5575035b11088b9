"""What a server lists, as the things that can be tried: one for each tool, or for each value of its `action`."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from troth.conformance.learned import operation_label
from troth.contract.documents.samples import types_of
from troth.contract.documents.schema import branches, fields
from troth.contract.documents.values import Json, JsonObject, Location
from troth.contract.draft.offers import words
from troth.contract.draft.schemas import adopted

_SELECTORS = {"action", "operation", "op", "command", "cmd", "method", "verb", "mode", "subcommand"}
_MOST_ACTIONS, _MOST_OTHER_CHOICES, _MOST_LEVELS = 40, 4, 4
_LISTED = re.compile(r"""['"`]([A-Za-z][\w-]*)['"`]|(?:[:,|(]|\bor)\s*([a-z][\w-]*)(?=\s*(?:[,|).]|or\b|$))""")


@dataclass(frozen=True, eq=False)
class Slot:
    """One argument that holds a value, or an array of such values."""

    place: Location
    """It has 0 for the element of an array of objects."""
    schema: JsonObject
    """Of the value, or of each."""
    is_required: bool
    is_many: bool = False

    @property
    def name(self) -> str:
        return str(self.place[-1])

    @property
    def kind(self) -> Literal["text", "choice", "flag", "number", "other"]:
        if self.schema.keys() & {"enum", "const"}:
            return "choice"
        match next((each for each in types_of(self.schema) if each != "null"), "string"):
            case "string":
                return "text"
            case "boolean":
                return "flag"
            case "integer" | "number":
                return "number"
        return "other"

    @property
    def choices(self) -> list[Json]:
        if self.kind == "flag":
            return [True, False]
        given = [self.schema["const"]] if "const" in self.schema else self.schema.get("enum", ())
        return [each for each in given if each is not None]


@dataclass(frozen=True, eq=False)
class Offer:
    tool: str
    description: str
    hints: JsonObject
    slots: tuple[Slot, ...]
    skeleton: JsonObject
    """The objects and arrays that every call has."""
    array_limits: Mapping[Location, JsonObject]
    when: JsonObject = field(default_factory=dict)
    shares_its_slots: bool = False
    """It is one action of a tool, so an argument may be meant for another."""
    is_taken_at_its_word: bool = True
    """Whether its name and description may say what to try it as."""

    @property
    def label(self) -> str:
        return operation_label(self.tool, self.when)

    def choosing(self, slot: Slot, value: Json) -> "Offer":
        return replace(
            self, slots=tuple(each for each in self.slots if each is not slot), when=self.when | {slot.name: value}
        )


def options_in(text: str) -> list[str]:
    """The words that a description or a refusal quotes or lists."""
    return list(dict.fromkeys(quoted or listed for quoted, listed in _LISTED.findall(text)))


def offers_of(listed: JsonObject) -> Iterator[Offer]:
    description, hints = listed.get("description"), listed.get("annotations")
    for schema in branches(adopted(listed.get("inputSchema"))[0]):
        skeleton, limits = JsonObject(), dict[Location, JsonObject]()
        slots = tuple(_slots(schema, (), skeleton, limits, is_required=True))
        described = description if isinstance(description, str) else ""
        yield from _by_action(
            Offer(listed["name"], described, hints if isinstance(hints, dict) else {}, slots, skeleton, limits)
        )


def _by_action(offer: Offer) -> Iterator[Offer]:
    top = [each for each in offer.slots if len(each.place) == 1 and not each.is_many]
    required = [each for each in top if each.is_required]
    for slot in top:
        is_named = words(slot.name)[-1:] in ([each] for each in _SELECTORS)
        if (is_named and (slot.is_required or not required)) or (required == [slot] and slot.kind == "choice"):
            listed = options_in(f"{slot.schema.get('description', '')}\n{offer.description}") if is_named else []
            if actions := slot.choices or listed:
                told = f"{offer.description}\n{slot.schema.get('description', '')}"
                for action in actions[:_MOST_ACTIONS]:
                    own = _sentences_about(action, told, actions) if actions[1:] else offer.description
                    yield replace(offer.choosing(slot, action), description=own, shares_its_slots=bool(actions[1:]))
                return
    yield offer


def variants(offer: Offer) -> list[Offer]:
    """The offer with each value of its first required choice, such as a status, which may be all that it writes."""
    for slot in offer.slots:
        if slot.is_required and len(slot.place) == 1 and not slot.is_many and slot.choices[1:]:
            return [offer.choosing(slot, each) for each in slot.choices[:_MOST_OTHER_CHOICES]]
    return [offer]


def _sentences_about(action: Json, description: str, actions: list[Json]) -> str:
    def actions_in(text: str) -> list[Json]:
        return [
            each for each in actions if re.search(rf"(?<![\w-]){re.escape(str(each))}(?![\w-])", text, re.IGNORECASE)
        ]

    lines = description.splitlines()
    headed = [each for each in lines if ":" in each and action in actions_in(each.partition(":")[0])]
    sentences = (each for line in lines for each in re.split(r"(?<=[.;])\s", line))
    return " ".join(headed or [each for each in sentences if actions_in(each) == [action]])


def _plainest(schema: Json) -> JsonObject:
    """The alternative to use: text if there is any, and never null."""
    options = [each for each in branches(schema) if types_of(each) != ["null"]] or [{}]
    choices = [value for each in options for value in each.get("enum", [each.get("const")])]
    chosen = next((each for each in options if "string" in types_of(each)), options[0])
    chosen = (
        next(iter(chosen["allOf"])) | chosen if chosen.get("allOf") and isinstance(chosen["allOf"][0], dict) else chosen
    )
    return chosen | {"enum": choices} if options[1:] and None not in choices else chosen


def _slots(
    schema: JsonObject, at: Location, skeleton: JsonObject, limits: dict[Location, JsonObject], *, is_required: bool
) -> Iterator[Slot]:
    for name, declared in fields(schema).items():
        part, place = _plainest(declared), (*at, name)
        is_needed, is_array = is_required and name in schema.get("required", ()), "array" in types_of(part)
        inner = _plainest(part.get("items")) if is_array else part
        if is_array:
            limits[place] = {word: part[word] for word in ("minItems", "maxItems") if word in part}
        may_enter = len(place) < _MOST_LEVELS and not (is_array and 0 in at)
        if fields(inner) and may_enter and (is_needed or not inner.get("required")):
            own = JsonObject()
            skeleton |= {name: [own] if is_array else own} if is_needed else {}
            yield from _slots(inner, (*place, 0) if is_array else place, own, limits, is_required=is_needed)
        elif is_array and not (fields(inner) or {"array", "object"} & {*types_of(inner)}):
            told = {"description": part["description"]} if "description" in part else {}
            yield Slot(place, told | inner, is_needed, is_many=True)
        else:
            yield Slot(place, {"type": "object"} | part if fields(part) else part, is_needed)
