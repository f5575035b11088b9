"""Which of a creator's arguments are fields of its items, and where the finder shows them."""

import re

from troth.conformance.learn.coverage import reconcile_views
from troth.conformance.learn.discovering import is_content
from troth.conformance.learn.forms import TEXT, constant, first_form, value_in
from troth.conformance.learn.hints import is_meant_for, suggests
from troth.conformance.learn.lab import Lab
from troth.conformance.learn.looking import at, create, look, parent_id, places_of, read, seen_specimen, specimen_from
from troth.conformance.learn.offers import Slot
from troth.conformance.learn.recipes import Bound, Recipe, persist, send
from troth.conformance.learn.specimens import Collection, Sight, Specimen
from troth.conformance.learn.trials import occurs
from troth.contract.documents.values import Json, Location, same, walk
from troth.contract.draft.offers import words

_MOST_FIELDS, _MOST_CHOICES, _TRIES = 16, 5, 4
_CONDITIONAL = re.compile(r"\b(only|ignored|unless|deprecated|not (used|stored|saved))\b", re.IGNORECASE)


async def learn_fields(lab: Lab, collection: Collection) -> None:
    specimen, sight = await seen_specimen(lab, collection)
    for name, slot in list(collection.fields.items()):
        if not _is_shown(lab, collection, slot, specimen.values[name], sight) and slot is not collection.name_slot:
            del collection.fields[name], collection.forms[name]
            if not slot.is_required:
                collection.creator = collection.creator.without(slot)
    container = collection.name_slot.place[:-1]
    await _drop_needless_texts(lab, collection)
    others = [
        each
        for each in collection.creator.offer.slots
        if each.place[:-1] == container and each.name not in collection.fields
    ]
    for slot in [
        each for each in others if each is not collection.parent_slot and each is not collection.creator.revision
    ][:_MOST_FIELDS]:
        form = collection.creator.forms.get(slot) or first_form(lab, collection.creator.offer, slot)
        if is_content(slot) and "const" not in form and (slot not in collection.creator.forms or "format" in form):
            await _try_text(lab, collection, slot, form)
        elif slot.kind in ("choice", "flag", "number") and collection.finder.root is not None and not slot.is_many:
            await _try_choices(lab, collection, slot, form)


async def _drop_needless_texts(lab: Lab, collection: Collection) -> None:
    """An optional text that was sent only to have a second tracer stays optional."""
    for slot in (each for each in collection.fields.values() if collection.has_server_ids and not each.is_required):
        if slot is not collection.name_slot:
            usual, collection.creator = collection.creator, collection.creator.without(slot)
            specimen = await create(
                lab,
                collection,
                {collection.name_field: value_in(usual.forms[collection.name_slot], lab.fresh)},
                is_full=False,
            )
            collection.creator = collection.creator if await look(lab, collection.finder, specimen) else usual


async def _create_with(
    lab: Lab, collection: Collection, slot: Slot, form: dict[str, Json], tries: int
) -> tuple[Recipe, Specimen]:
    parent = await parent_id(lab, collection)
    bound: Bound = {collection.parent_slot: parent} if collection.parent_slot else {}
    recipe, answer = await persist(lab, collection.creator.adding({slot: form}), bound, tries)
    return recipe, await specimen_from(lab, collection, answer, parent)


async def _try_text(lab: Lab, collection: Collection, slot: Slot, form: dict[str, Json]) -> None:
    recipe, specimen = await _create_with(lab, collection, slot, form, _TRIES)
    if (
        specimen.answer.seems_refused
        or "const" in recipe.forms[slot]
        or recipe.without(slot).forms != collection.creator.without(slot).forms
    ):
        return
    answers = [await read(lab, view, specimen) for view in collection.views]
    if any(each.is_flagged for each in answers):
        collection.spoiling.add(slot.name)
        await lab.reset()
    else:
        sight = await look(lab, collection.finder, specimen)
        if not (sight and _is_shown(lab, collection, slot, specimen.answer.values[slot], sight)):
            return
        await reconcile_views(lab, collection, specimen, recipe.offer)
    collection.fields[slot.name], collection.forms[slot.name] = slot, recipe.forms[slot]


def _is_shown(lab: Lab, collection: Collection, slot: Slot, value: Json, sight: Sight) -> bool:
    """Or ought to be: the item has an empty field of that name, and the text is nowhere on disk."""
    if sight.entry is None:
        return collection.finder.shows_fields and occurs(sight.text, value)
    first = value[0] if slot.is_many else value
    equal = [place for place in places_of(sight.entry, first) if str(at(sight.entry, place)).strip() == first]
    equal = [place[:-1] if slot.is_many and isinstance(place[-1], int) else place for place in equal if place]
    equal = [place for place in equal if all(isinstance(step, str) for step in place)]
    if equal:
        collection.places[slot.name] = min(
            equal, key=lambda place: (words(str(place[-1])) != words(slot.name), len(place))
        )
        return True
    offer, place = collection.creator.offer, _named_place(sight.entry, slot)
    is_meant = is_meant_for(offer, slot)
    is_lost = place and not at(sight.entry, place) and not lab.is_on_disk(value) and not occurs(sight.text, value)
    if place and is_lost and is_meant and not _CONDITIONAL.search(str(slot.schema.get("description", ""))):
        collection.places[slot.name] = place
        return True
    return False


def _named_place(entry: Json, slot: Slot) -> Location | None:
    named = (
        place for place, _ in walk(entry) if place and 0 not in place and words(str(place[-1])) == words(slot.name)
    )
    return min(named, key=len, default=None)


async def _try_choices(lab: Lab, collection: Collection, slot: Slot, form: dict[str, Json]) -> None:
    """The contract has just those values that read back, since a server may round a number or map an option."""
    first = value_in(form, lab.fresh)
    kept = []
    for value in slot.choices[:_MOST_CHOICES] or ([first, first + 1] if type(first) is int else [first]):
        _, specimen = await _create_with(lab, collection, slot, constant(value), 0)
        sight = await look(lab, collection.finder, specimen)
        if sight and not (place := _named_place(sight.entry, slot)):
            return
        if sight and place and same(at(sight.entry, place), value):
            collection.places[slot.name] = place
            await reconcile_views(lab, collection, specimen, collection.creator.offer)
            kept.append(value)
    if kept:
        collection.fields[slot.name], collection.forms[slot.name] = slot, {"enum": kept}


async def request_key(lab: Lab, recipe: Recipe, bound: Bound) -> Slot | None:
    """The argument that makes a resend safe: the same value with other content is refused, and a new one is not."""
    for slot in (
        each for each in recipe.offer.slots if suggests(each, "key") and each not in bound and 0 not in each.place
    ):
        keyed, key = recipe.adding({slot: TEXT}), lab.fresh.name()
        answers = [await send(lab, keyed, {**bound, **each}) for each in ({slot: key}, {slot: key}, {})]
        if [each.seems_refused for each in answers] == [False, True, False]:
            lab.refusals.append(answers[1])
            return slot
    return None
