"""How each read of a collection shows an item, in the words of a contract."""

import re
from dataclasses import dataclass, field

from troth.conformance.learn.lab import Lab
from troth.conformance.learn.looking import at, create, look, places_of, seen_specimen
from troth.conformance.learn.prose import Sample, changed_span, form_of_each, form_of_one, generalised
from troth.conformance.learn.specimens import Collection, NotUnderstood, Operation, Sight, Specimen, View
from troth.conformance.learn.trials import apply, occurs
from troth.contract.documents.values import JsonObject, Location, path_text, same

_GROUP_NAME = re.compile("[A-Za-z_][A-Za-z0-9_]*")


def path_of(place: Location) -> str:
    return path_text(place).replace("[0]", "[*]")


@dataclass
class Reading:
    view: View
    example: Sight
    words: JsonObject
    """Of its entry in `reads`."""
    text: JsonObject | None = None


@dataclass
class Survey:
    readings: list[Reading]
    creations: list[Specimen]
    """The plainest item and the fullest."""
    read_id: str | None = None
    defaults: JsonObject = field(default_factory=dict)


@dataclass
class _Exhibit:
    specimen: Specimen
    sights: dict[View, Sight]
    constants: Operation | None = None


async def survey(lab: Lab, collection: Collection) -> Survey:
    """It drops the views that cannot be read, and the writes that no read can then show. Raises NotUnderstood."""
    exhibits = await _exhibits(lab, collection)
    readings, wraps = [], dict[tuple[str, str], None]()
    for view in collection.views:
        shown = [each for each in exhibits if view in each.sights]
        if exhibits[1] not in shown and view is collection.finder:
            raise NotUnderstood("an item with every field does not read back")
        if exhibits[1] in shown and (reading := _reading(collection, view, shown, wraps)):
            readings.append(reading)
    if not readings or readings[0].view is not collection.finder:
        raise NotUnderstood(f"no pattern was found that reads the items in {collection.finder.recipe.offer.label}")
    collection.views = [each.view for each in readings]
    plainest = exhibits[0].sights[collection.finder].entry
    defaults = {
        name: at(plainest, place)
        for name, place in collection.places.items()
        if name not in exhibits[0].specimen.values
    }
    found = Survey(
        readings, [each.specimen for each in exhibits[:2]], defaults={n: each for n, each in defaults.items() if each}
    )
    if wraps:
        before, after = (
            "|".join(dict.fromkeys(generalised(each[side]) for each in wraps if each[side])) for side in (0, 1)
        )
        found.read_id = rf"\A{f'(?:{before})?' if before else ''}([\s\S]*?){f'(?:{after})?' if after else ''}\Z"
    return found


async def _exhibits(lab: Lab, collection: Collection) -> list[_Exhibit]:
    """The plainest item, the fullest, and one for each write that carries no text."""

    async def exhibit(specimen: Specimen, constants: Operation | None = None) -> _Exhibit:
        # The finder comes last, in case it is not as harmless as it says.
        sights = {view: await look(lab, view, specimen) for view in reversed(collection.views)}
        lab.successes += [each.answer for each in sights.values() if each]
        return _Exhibit(specimen, {view: each for view, each in sights.items() if each}, constants)

    async def furnished(specimen: Specimen) -> Specimen:
        for operation in [each for each in collection.operations if each.words.get("to") in ("set", "list")] * 2:
            await apply(lab, collection, operation, specimen)
        _forget_lost_elements(lab, specimen)
        return specimen

    fullest, _ = await seen_specimen(lab, collection)
    found = [await exhibit(await create(lab, collection, is_full=False))]
    if collection.finder not in found[0].sights:
        raise NotUnderstood("an item with just its required fields does not read back")
    found.append(await exhibit(await furnished(fullest)))
    for operation in collection.sets:
        specimen = await furnished(await create(lab, collection))
        for each in filter(None, (operation.preparation, operation)):
            await apply(lab, collection, each, specimen)
        found.append(await exhibit(specimen, operation))
    return found


def _forget_lost_elements(lab: Lab, specimen: Specimen) -> None:
    """An add that loses the earlier texts leaves only its last, by which the array has to be found."""
    for name, held in specimen.values.items():
        if isinstance(held, list) and held[1:] and lab.is_lost_from_disk(held[-2], beside=held[-1]):
            specimen.values[name] = held[-1:]


def _reading(
    collection: Collection, view: View, exhibits: list[_Exhibit], wraps: dict[tuple[str, str], None]
) -> Reading | None:
    fullest = exhibits[min(1, len(exhibits) - 1)]
    sight, is_finder = fullest.sights[view], view is collection.finder
    if view.root is not None and (words := _in_json(collection, view, exhibits, wraps)):
        return Reading(view, sight, words)
    if collection.id_parts or (is_finder and view.root is not None):
        return None
    values = fullest.specimen.values
    texts = [name for name, each in values.items() if occurs(sight.text, each)]
    if view.handle and not view.handle.is_many and len(texts) == 1 and sight.text.strip() == values[texts[0]]:
        return Reading(view, sight, {"items": "$"}, {"field": texts[0]})
    if is_finder and view.shows_fields and (text := _in_prose(collection, view, exhibits, texts)):
        return Reading(view, sight, {"items": "$" if "pattern" in text else "$[*]"}, text)
    if is_finder:
        if view.lists and collection.has_server_ids:
            return None
        collection.operations = [each for each in collection.operations if each.kind != "set"]
    if view.query or not view.shows_fields or (not is_finder and sight.answer.body is not None):
        texts = []
    is_marker = collection.has_server_ids and view.shows_fields and not view.query
    return Reading(
        view, sight, {"occurs": [path_of((each,)) for each in texts if each != collection.name_field or is_marker]}
    )


def _in_json(
    collection: Collection, view: View, exhibits: list[_Exhibit], wraps: dict[tuple[str, str], None]
) -> JsonObject | None:
    assert view.root is not None
    fullest = exhibits[min(1, len(exhibits) - 1)]
    specimen, entry, is_finder = fullest.specimen, fullest.sights[view].entry, view is collection.finder
    words: JsonObject = {"items": path_of(view.root)}
    own_place = ("id",) if collection.has_server_ids else (collection.name_field,)
    id_places = [each for each in places_of(entry, specimen.id) if not any(isinstance(step, int) for step in each)]
    if collection.has_server_ids:
        id_places = [each for each in id_places if str(at(entry, each)) == str(specimen.id) and each]
    id_places.sort(
        key=lambda each: (each != own_place, "id" not in str(each[-1:]).lower(), at(entry, each) != specimen.id)
    )
    if id_places:
        words |= {"id": path_of(id_places[0])} if id_places[0] != own_place else {}
        if not collection.has_server_ids and (shown := at(entry, id_places[0])) != specimen.id:
            before, is_there, after = shown.partition(specimen.id)
            if not is_there:
                return None
            wraps[before, after] = None
    elif 0 in view.root or (isinstance(entry, dict) and own_place[0] in entry):
        return None
    if not is_finder and not view.query and not (view.shows_fields and _agrees(collection, view, exhibits)):
        return None
    marks = places_of(entry, specimen.name)[:1] if collection.has_server_ids else []
    places = collection.places if is_finder else dict(zip([collection.name_field], marks, strict=False))
    used = collection.written_fields
    moved = {
        name: place for name, place in places.items() if place != (name,) and name in used and (name,) != own_place
    }
    if any(0 in place for place in moved.values()) and not is_finder:
        return None
    return words | ({"fields": {path_of((name,)): path_of(place) for name, place in moved.items()}} if moved else {})


def _agrees(collection: Collection, view: View, exhibits: list[_Exhibit]) -> bool:
    """Whether a field that it shows under the item's own name for it is the same as in the finder."""
    for exhibit in (each for each in exhibits if collection.finder in each.sights):
        entry, whole = exhibit.sights[view].entry, exhibit.sights[collection.finder].entry
        for name in (
            each for each in {*collection.places, *exhibit.specimen.values} if isinstance(entry, dict) and each in entry
        ):
            place = collection.places.get(name)
            wanted = exhibit.specimen.values.get(name, entry[name]) if place is None or 0 in place else at(whole, place)
            is_id = name == collection.name_field and not collection.has_server_ids
            if not is_id and not same(entry[name], wanted):
                return False
    return True


def _in_prose(collection: Collection, view: View, exhibits: list[_Exhibit], texts: list[str]) -> JsonObject | None:
    samples = []
    for exhibit in exhibits:
        text = exhibit.sights[view].text
        values = {name: each for name, each in exhibit.specimen.values.items() if name in texts}
        values |= {"id": str(exhibit.specimen.id)} if view.lists and collection.has_server_ids else {}
        if exhibit.constants and exhibit.constants.before_and_after:
            before, after = (each.text for each in exhibit.constants.before_and_after)
            span = changed_span(before, after)
            samples += [Sample(after, {}, {span.label: span})] if span else []
            shown = {name: each for name, each in values.items() if occurs(text, each)}
            samples.append(Sample(text, shown, has_constants=True))
        else:
            samples.append(Sample(text, values))
    names = [*(name for name in texts if view.lists or collection.has_server_ids or name != collection.name_field)]
    names += ["id"] if view.lists and collection.has_server_ids else []
    states = list(dict.fromkeys(name for each in samples for name in each.spans))
    if not all(map(_GROUP_NAME.fullmatch, names)):
        return None
    for wanted in ([*names, *states], names):
        if form := form_of_each(samples, wanted, collection.name_field) if view.lists else form_of_one(samples, wanted):
            collection.operations = [
                each for each in collection.operations if each.kind != "set" or wanted is not names
            ]
            return form
    return None
