"""Make a specimen, and find it in a read."""

import re
from collections.abc import Iterable, Mapping

from troth.conformance.learn.answers import Answer
from troth.conformance.learn.lab import Lab
from troth.conformance.learn.offers import Slot
from troth.conformance.learn.recipes import persist, send
from troth.conformance.learn.specimens import Collection, NotUnderstood, Sight, Specimen, View
from troth.conformance.learn.tracers import TRACER, shows, texts_in, tracers_in
from troth.contract.documents.patterns import compiled
from troth.contract.documents.values import Json, Location, compact, walk

_TRIES_FOR_A_KNOWN_TOOL = 3


def at(value: Json, place: Location) -> Json:
    """None where there is nothing."""
    for step in place:
        is_there = step in value if isinstance(value, dict) else isinstance(value, list) and step in range(len(value))
        value = value[step] if is_there else None
    return value


def places_of(value: Json, wanted: Json) -> list[Location]:
    """Where a text with the tracer is, or else an equal value. The shallowest first."""
    if tracers_in(wanted):
        found = (place for place, each in walk(value) if isinstance(each, str) and shows(each, wanted))
    else:
        found = (place for place, each in walk(value) if type(each) is not dict and _alike(each, wanted))
    return sorted(found, key=len)


def _alike(one: Json, other: Json) -> bool:
    return isinstance(one, bool) == isinstance(other, bool) and (one == other or str(one) == str(other))


def through_first_array(place: Location) -> Location | None:
    index = next((number for number, step in enumerate(place) if isinstance(step, int)), None)
    return None if index is None else (*place[:index], 0)


async def parent_id(lab: Lab, collection: Collection, *, is_new: bool = False) -> Json:
    if not collection.parent:
        return None
    if is_new or not collection.present_parent or collection.present_parent[0] != lab.stores:
        parent, _ = await seen_specimen(lab, collection.parent)
        collection.present_parent = lab.stores, parent.id
    return collection.present_parent[1]


async def create(
    lab: Lab, collection: Collection, given: Mapping[str, Json] | None = None, *, is_full: bool = True
) -> Specimen:
    """Try to make an item, with a value in each known field if it is to be full. Its answer may be a refusal."""
    parent = await parent_id(lab, collection)
    bound = {collection.fields[name]: each for name, each in (given or {}).items()}
    bound |= {collection.parent_slot: parent} if collection.parent_slot else {}
    wanted = {slot: collection.forms[n] for n, slot in collection.fields.items() if n not in collection.spoiling}
    texts = {
        slot: form
        for slot, form in wanted.items()
        if slot in collection.creator.forms or (is_full and slot.kind == "text")
    }
    recipe = collection.creator.adding(texts)
    if given:
        answer = await send(lab, recipe, bound)
    else:
        # A cap on items may come with a flag that lifts it.
        repaired, answer = await persist(lab, recipe, bound, _TRIES_FOR_A_KNOWN_TOOL)
        flags = {
            slot: form for slot, form in repaired.forms.items() if slot not in recipe.forms and slot.kind == "flag"
        }
        collection.creator = collection.creator.adding({} if answer.seems_refused else flags)
    return await specimen_from(lab, collection, answer, parent)


async def specimen_from(lab: Lab, collection: Collection, answer: Answer, parent: Json) -> Specimen:
    values = {slot.name: each for slot, each in answer.values.items() if slot in collection.fields.values()}
    specimen = Specimen(values, values[collection.name_field], answer, parent=parent)
    collection.names.append(specimen.name)
    specimen.id = await id_of(lab, collection, specimen)
    return specimen


async def id_of(lab: Lab, collection: Collection, specimen: Specimen) -> Json:
    source, text, body = collection.id_source, specimen.answer.text, specimen.answer.body
    if source is None:
        return specimen.name
    if collection.is_id_listed:
        assert collection.lister
        if not (sight := await look(lab, collection.lister, specimen, by_listing=True)):
            return None
        text, body = sight.text, sight.entry
    if isinstance(source, str):
        return found["id"] if (found := compiled(source).search(text)) else None
    return at(body, source)


async def seen_specimen(
    lab: Lab, collection: Collection, given: Mapping[str, Json] | None = None
) -> tuple[Specimen, Sight]:
    """A new item that reads back. A store that is full or damaged is left for an empty one."""
    for is_last_try in (False, True):
        specimen = await create(lab, collection, given)
        if collection.parent and str(specimen.id) == str(specimen.parent):
            # With one number for both, an argument could be taken for either.
            specimen = await create(lab, collection, given)
        if sight := await look(lab, collection.finder, specimen):
            lab.successes += [specimen.answer, sight.answer]
            return specimen, sight
        if not is_last_try:
            await lab.reset()
    raise NotUnderstood(f"no item could be made to try it on: {specimen.answer.summary}")


async def read(lab: Lab, view: View, specimen: Specimen, *, by_listing: bool = False) -> Answer:
    bound: dict[Slot, Json] = {view.parent: specimen.parent} if view.parent else {}
    if view.query:
        known = (specimen.values[each] for each in view.searched if each in specimen.values)
        return await send(lab, view.recipe, bound | {view.query: next(iter(texts_in(next(known, specimen.name))))})
    if view.handle and not by_listing:
        return await send(lab, view.recipe, bound | {view.handle: specimen.id})
    return await send(lab, view.recipe.without(*filter(None, [view.handle])), bound)


async def look(
    lab: Lab, view: View, specimen: Specimen, sent: Iterable[Json] = (), *, by_listing: bool = False
) -> Sight | None:
    """`sent` are values that the item may have been given since it was made."""
    if view.handle and not by_listing and specimen.id is None:
        return None
    answer = await read(lab, view, specimen, by_listing=by_listing)
    if answer.is_flagged:
        return None
    tracers = tracers_in([specimen.name, specimen.values, list(sent)])
    if view.root is not None and 0 in view.root:
        entries = at(answer.body, view.root[:-1])
        own = (each for each in (entries if isinstance(entries, list) else ()) if _holds(compact(each), tracers))
        return next((Sight(compact(each), each, answer) for each in own), None)
    if view.handle and not by_listing:
        if any(answer.shape == each.shape for each in view.missing) or answer.seems_refused:
            return None
        entry = None if view.root is None else at(answer.body, view.root)
        if view.root is not None and not entry:
            return None
        return Sight(answer.text if entry is None else compact(entry), entry, answer)
    block = lines_about(answer.text, tracers)
    return Sight(block, None, answer) if block else None


def _holds(text: str, tracers: list[str]) -> bool:
    return any(each in text.lower() for each in tracers)


def lines_about(listing: str, tracers: list[str]) -> str:
    """From the first line with one of the tracers, up to a blank line or one that is about another item."""
    block: list[str] = []
    for line in listing.split("\n"):
        if _holds(line, tracers) or (block and line.strip() and not TRACER.search(line)):
            block.append(line)
        elif block:
            break
    return "\n".join(block)


def stranger(lab: Lab, specimen: Specimen, collection: Collection) -> Specimen:
    """One like this that was never made."""
    name = TRACER.sub(lambda found: found[0][:6] + lab.fresh.name()[6:], specimen.name)
    if not collection.has_server_ids:
        return Specimen({collection.name_field: name}, name, specimen.answer, name, specimen.parent)
    if type(specimen.id) is int:
        return Specimen({}, name, specimen.answer, specimen.id + 987_000, specimen.parent)
    known = str(specimen.id)
    unknown = known + "987" if re.search(r"(^|\D)\d{1,4}$", known) and len(known) < 16 else _garbled(known)
    return Specimen({}, name, specimen.answer, unknown, specimen.parent)


def _garbled(text: str) -> str:
    """Of the same form, so that a server which checks that still has to look for it."""
    return text[:-6] + text[-6:].translate(str.maketrans("0123456789abcdefghjkmnpq", "5678901234defabcmnpqghjk"))
