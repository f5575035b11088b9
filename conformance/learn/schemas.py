"""The input schema of a learned entry: the arguments that the experiments used, in the forms that worked."""

from collections.abc import Mapping

from troth.conformance.learn.offers import Offer
from troth.contract.documents.samples import TYPE_NAMES
from troth.contract.documents.values import Json, JsonObject, Location, compact

_TOLD = (
    "format",
    "pattern",
    "minLength",
    "maxLength",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "maxItems",
)


def type_of(value: Json) -> JsonObject:
    return {"type": TYPE_NAMES[type(value)]} if type(value) in TYPE_NAMES else {}


def input_schema(offer: Offer, parts: Mapping[Location, JsonObject | None], required: set[Location]) -> JsonObject:
    """A part that is None is required and not described, so that it is never taken for a field of the item."""
    schema: JsonObject = {"type": "object"}
    for place, part in parts.items():
        inside = schema
        for depth, step in enumerate(place, 1):
            if isinstance(step, int):
                continue
            if place in required and step not in inside.setdefault("required", []):
                inside["required"].append(step)
            if depth == len(place):
                inside.setdefault("properties", {}).update({} if part is None else {step: described(part)})
            elif place[depth] == 0:
                array = described({"type": "array", "items": {"type": "object"}} | offer.array_limits[place[:depth]])
                inside = inside.setdefault("properties", {}).setdefault(step, array)["items"]
            else:
                inside = inside.setdefault("properties", {}).setdefault(step, {"type": "object"})
    return schema


def described(form: JsonObject) -> JsonObject:
    """With its type, and with its limits in words, which some clients need."""
    if "const" in form or "enum" in form:
        kinds = [type_of(each) for each in form.get("enum", [form.get("const")])]
        form = (kinds[0] if all(each == kinds[0] for each in kinds) else {}) | form
    form = form | ({"items": described(form["items"])} if "items" in form else {})
    limits = [
        f"{word} {form[word] if isinstance(form[word], str) else compact(form[word])}" for word in _TOLD if word in form
    ]
    return form | ({"description": f"Has {', '.join(limits)}"} if limits else {})
