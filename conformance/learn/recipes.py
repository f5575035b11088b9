"""A way to call an offer, and the search for one that the server takes."""

import copy
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from troth.conformance.learn.answers import Answer
from troth.conformance.learn.forms import constant, first_form, other_forms, value_in
from troth.conformance.learn.hints import mentions, seems_to_read, suggests
from troth.conformance.learn.lab import Lab
from troth.conformance.learn.offers import Offer, Slot
from troth.conformance.learn.tracers import shows
from troth.contract.documents.segments import named
from troth.contract.documents.values import Json, JsonObject, canonical

Bound = Mapping[Slot, Json]
"""Values that an experiment fixes. One for an array is its only element, unless it is a list."""

_MOST_TRIES = 20
_LARGEST_PAGE = 10_000


@dataclass(frozen=True, eq=False)
class Recipe:
    offer: Offer
    forms: Mapping[Slot, JsonObject]
    """The arguments that are sent, each with the schema of its values."""
    revision: Slot | None = None
    """The argument that has to be the store's revision."""

    @classmethod
    def plain(cls, lab: Lab, offer: Offer) -> "Recipe":
        forms = {each: first_form(lab, offer, each) for each in offer.slots if each.is_required}
        for slot in (each for each in offer.slots if each.kind == "number" and suggests(each, "wait")):
            forms[slot] = constant(max(slot.schema.get("minimum", 1), 1))
        expecting = (each for each in forms if each.kind == "number" and suggests(each, "revision"))
        return cls(offer, forms, next(expecting, None) if lab.revision_source else None)

    def adding(self, forms: Mapping[Slot, JsonObject]) -> "Recipe":
        return replace(self, forms={**self.forms, **forms})

    def without(self, *slots: Slot) -> "Recipe":
        return replace(self, forms={slot: each for slot, each in self.forms.items() if slot not in slots})

    def with_largest_page(self) -> "Recipe":
        limits = (each for each in self.offer.slots if each.kind == "number" and suggests(each, "limit"))
        return self.adding({each: constant(int(each.schema.get("maximum", _LARGEST_PAGE))) for each in limits})

    @property
    def unused(self) -> list[Slot]:
        return [each for each in self.offer.slots if each not in self.forms]


def arguments_from(offer: Offer, values: Bound) -> JsonObject:
    arguments = copy.deepcopy(offer.skeleton)
    for slot, value in values.items():
        inside: Json = arguments
        for step, following in zip(slot.place, slot.place[1:], strict=False):
            inside = inside[0] if isinstance(step, int) else inside.setdefault(step, [{}] if following == 0 else {})
        inside[slot.name] = value
    return arguments


async def send(lab: Lab, recipe: Recipe, bound: Bound | None = None) -> Answer:
    values: dict[Slot, Json] = {}
    for slot, form in recipe.forms.items():
        has_several = slot.is_many and "type" in form and recipe.offer.array_limits[slot.place].get("maxItems", 2) > 1
        values[slot] = (
            [value_in(form, lab.fresh) for _ in range(1 + has_several)] if slot.is_many else value_in(form, lab.fresh)
        )
    if recipe.revision and lab.revision_source:
        values[recipe.revision] = named((await lab.call(lab.revision_source[0], {})).body, lab.revision_source[1])
    for slot, value in (bound or {}).items():
        values[slot] = [_typed(slot, value)] if slot.is_many and not isinstance(value, list) else _typed(slot, value)
    answer = await lab.call(recipe.offer, arguments_from(recipe.offer, values))
    answer.values = values
    return answer


def _typed(slot: Slot, value: Json) -> Json:
    """An id may be given as a text and taken as a number, or the other way round."""
    if slot.kind == "number" and isinstance(value, str) and value.isdecimal():
        return int(value)
    return str(value) if type(value) is int and slot.schema.get("type") == "string" else value


async def persist(lab: Lab, recipe: Recipe, bound: Bound, tries: int = _MOST_TRIES) -> tuple[Recipe, Answer]:
    """Send it, and let each refusal guide the next try. A change is kept if the server then says something else."""
    given = recipe
    answer, tried, refusals = await send(lab, recipe, bound), set[str](), list[Answer]()
    while answer.seems_refused and answer.response and len(tried) < tries:
        untried = (each for each in _repairs(lab, recipe, answer, bound) if _identity(each, recipe) not in tried)
        if not (repaired := next(untried, None)):
            break
        tried.add(_identity(repaired, recipe))
        newer = await send(lab, repaired, bound)
        if not newer.seems_refused or (newer.shape != answer.shape and newer.shape not in (e.shape for e in refusals)):
            refusals.append(answer)
            recipe, answer = repaired, newer
    if answer.seems_refused:
        return given, next(iter(refusals), answer)
    lab.refusals += refusals
    return recipe, answer


def _identity(repaired: Recipe, recipe: Recipe) -> str:
    changed = [[list(slot.place), form] for slot, form in repaired.forms.items() if recipe.forms.get(slot) != form]
    return canonical(changed)


def _repairs(lab: Lab, recipe: Recipe, refusal: Answer, bound: Bound) -> Iterator[Recipe]:
    offer, text = recipe.offer, refusal.text
    unused = [each for each in recipe.unused if each not in bound]
    for slot in (each for each in unused if mentions(text, each) and not suggests(each, "control")):
        yield recipe.adding({slot: first_form(lab, offer, slot)})
    sent = [each for each in recipe.forms if each not in bound and each is not recipe.revision]
    suspects = [each for each in sent if shows(text, refusal.values[each]) or mentions(text, each)]
    options = [other_forms(lab, slot, recipe.forms[slot], refusal) for slot in suspects or sent]
    # In turns, so that one argument's many options do not use up the tries.
    for _ in range(_MOST_TRIES):
        for slot, forms in zip(suspects or sent, options, strict=True):
            if (form := next(forms, None)) and form != recipe.forms[slot]:
                yield recipe.adding({slot: form})
    for slot in (each for each in unused if each.kind == "text" and not suspects and not seems_to_read(offer)):
        yield recipe.adding({slot: first_form(lab, offer, slot)})
