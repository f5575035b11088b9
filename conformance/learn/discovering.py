"""Find out whether an offer creates items, by looking for its tracers in what the other offers give."""

import re
from collections.abc import Iterator

from troth.conformance.learn.answers import Answer
from troth.conformance.learn.forms import constant, first_form, holds_tracers
from troth.conformance.learn.hints import collection_name, suggests
from troth.conformance.learn.lab import Lab
from troth.conformance.learn.looking import at, create, look, parent_id, places_of, seen_specimen, stranger
from troth.conformance.learn.offers import Offer, Slot
from troth.conformance.learn.prose import id_pattern
from troth.conformance.learn.recipes import Recipe, persist, send
from troth.conformance.learn.specimens import Collection, NotUnderstood, Specimen
from troth.conformance.learn.tracers import shows
from troth.conformance.learn.viewing import FOR_EVERYTHING, NeedsContext, getters, listers
from troth.contract.documents.values import Json, Location, walk

_MOST_CONTEXTS = 2
_OTHER_ID_NAMES = ("key", "slug", "code")
_TOKEN = re.compile(r"[A-Za-z0-9]+(?:[-_][A-Za-z0-9]+)*")

IdSource = Location | str


async def collection_made_by(
    lab: Lab, offer: Offer, others: list[Offer], parent: Collection | None = None, parent_slot: Slot | None = None
) -> Collection:
    """With its views and its ids. Raises NotUnderstood."""
    recipe = Recipe.plain(lab, offer)
    for _ in range(_MOST_CONTEXTS + 1):
        collection = await working_creator(lab, recipe, parent, parent_slot)
        try:
            await _find_views(lab, collection, [each for each in others if each is not offer])
        except NeedsContext as context:
            # Such as a project or a user, which every call names. It is the same from here on.
            lab.forms[context.slot.name] = constant(context.value)
            recipe = collection.creator.adding({context.slot: constant(context.value)})
            continue
        if parent and not await _parent_matters(lab, collection):
            raise NotUnderstood("")
        for slot, form in collection.creator.forms.items():
            if (
                slot.kind == "text"
                and not slot.schema.keys() & {"pattern", "format"}
                and form.keys() & {"const", "pattern"}
            ):
                lab.forms.setdefault(slot.name, {word: form[word] for word in form.keys() & {"const", "pattern"}})
        return collection
    raise NotUnderstood("its items are told apart by more than two texts")


async def _parent_matters(lab: Lab, child: Collection) -> bool:
    """A read goes by the parent, or else a create is refused without one. Otherwise its id is only one more text."""
    assert child.parent
    assert child.parent_slot
    if any(each.parent for each in child.views):
        return True
    unknown = stranger(lab, (await seen_specimen(lab, child.parent))[0], child.parent)
    return (await send(lab, child.creator, {child.parent_slot: unknown.id})).seems_refused


async def working_creator(lab: Lab, recipe: Recipe, parent: Collection | None, parent_slot: Slot | None) -> Collection:
    offer = recipe.offer
    if not (first := next((each for each in offer.slots if each.kind == "text" and each is not parent_slot), None)):
        raise NotUnderstood("it takes no text by which its effect could be traced")
    collection = Collection("", recipe, first, parent, parent_slot)
    bound = {parent_slot: await parent_id(lab, collection)} if parent_slot else {}
    recipe, answer = await persist(lab, recipe, bound)
    if answer.seems_refused:
        raise NotUnderstood(f"it refused every call that was tried: {answer.summary}")
    # A read by an id shows something only if the item has another text.
    optional = [each for each in _by_likeness_to_a_name(recipe.unused) if is_content(each) and each is not parent_slot]
    for slot in (each for each in optional if holds_tracers(first_form(lab, offer, each)) and not each.is_many):
        if len(_traced(recipe, parent_slot)) < 2 and not (offer.shares_its_slots and _traced(recipe, parent_slot)):
            richer, answer = await persist(lab, recipe.adding({slot: first_form(lab, offer, slot)}), bound, 2)
            recipe = recipe if answer.seems_refused else richer
    if not (traced := _traced(recipe, parent_slot)):
        raise NotUnderstood("it takes no text by which its effect could be traced")
    collection.name_slot = name_slot = _by_likeness_to_a_name(traced)[0]
    collection.creator, container = recipe, name_slot.place[:-1]
    own = [each for each in recipe.forms if each.place[:-1] == container and holds_tracers(recipe.forms[each])]
    collection.fields = {each.name: each for each in own if each is not parent_slot and not suggests(each, "key")}
    collection.forms = {name: recipe.forms[each] for name, each in collection.fields.items()}
    collection.name = collection_name(offer, str(container[-2]) if 0 in container else None)
    return collection


def is_content(slot: Slot) -> bool:
    """Whether it is likely to be stored, and not to steer the call or to refer to something."""
    return slot.kind == "text" and not any(suggests(slot, each) for each in ("id", "key", "control", "revision"))


def _traced(recipe: Recipe, parent_slot: Slot | None) -> list[Slot]:
    """The outermost of the single texts that hold a tracer."""
    found = [each for each, form in recipe.forms.items() if holds_tracers(form) and not each.is_many]
    found = [each for each in found if each is not parent_slot and not suggests(each, "key")]
    return [each for each in found if len(each.place) == min(len(other.place) for other in found)]


def _by_likeness_to_a_name(slots: list[Slot]) -> list[Slot]:
    return sorted(slots, key=lambda each: (not each.is_required, each.name != "id", not suggests(each, "name")))


async def _find_views(lab: Lab, collection: Collection, others: list[Offer]) -> None:
    with lab.client.looking_among_packages():
        first, second = await create(lab, collection), await create(lab, collection)
    if second.answer.seems_refused:
        raise NotUnderstood(f"it works only once: {second.answer.summary}")
    collection.views = await listers(lab, collection, others)
    first, second = await create(lab, collection), await create(lab, collection)
    sources = list(_id_sources(first.answer, second.answer, collection))
    listed = await _listed_id(lab, collection, first, second) if not sources else []
    by_name = [(None, each, False) for each in _by_likeness_to_a_name(list(collection.fields.values()))[:2]]
    by_id = [(each, collection.name_slot, bool(listed)) for each in (*sources, *listed)[:2]]
    handles = [*by_name, *by_id] if _is_addressed_by_name(collection, others) else [*by_id, *by_name]
    for collection.id_source, collection.name_slot, collection.is_id_listed in handles:
        if not collection.name_slot.is_many and (found := await getters(lab, collection, others)):
            collection.views = [
                *found,
                *(e for e in collection.views if all(e.recipe.offer is not v.recipe.offer for v in found)),
            ]
            collection.handle_names |= {each.handle.name for each in found if each.handle}
            break
    else:
        if not collection.views:
            changed = "its files changed" if second.answer.changed_files else "no file changed"
            raise NotUnderstood(f"no other tool shows what it was given, and {changed}")
        collection.id_source, collection.name_slot, collection.is_id_listed = handles[0]
    await _choose_finder_and_marker(lab, collection)


async def _choose_finder_and_marker(lab: Lab, collection: Collection) -> None:
    specimen = await create(lab, collection)
    if not any([await look(lab, view, specimen) for view in collection.views]):
        # The listings may be full.
        await lab.reset()
        specimen = await create(lab, collection)
    sights = {view: sight for view in collection.views if (sight := await look(lab, view, specimen))}
    shown = {
        view: {name for name, each in specimen.values.items() if shows(sight.text, each)}
        | ({collection.name_field} if view.handle and not collection.has_server_ids else set())
        for view, sight in sights.items()
    }
    if not shown:
        raise NotUnderstood("what it was given showed in a read once, and not again")
    # As the suite does, it prefers a read by id, and JSON to prose.
    collection.views = sorted(shown, key=lambda e: (not e.handle, e.root is None, -len(shown[e]), -len(sights[e].text)))
    if collection.has_server_ids:
        single = [
            each for name, each in collection.fields.items() if name in shown[collection.finder] and not each.is_many
        ]
        collection.name_slot = max(
            single or [collection.name_slot],
            key=lambda slot: (sum(slot.name in e for e in shown.values()), slot is collection.name_slot),
        )
    else:
        collection.handle_names.add(collection.name_field)
    collection.views = [each for each in collection.views if collection.name_field in shown[each]]
    # A search stands in for a listing only if it shows more items than any does.
    counts = {
        view: sum(shows(sights[view].answer.everything, each) for each in collection.names) for view in collection.views
    }
    for search in [each for each in collection.views if constant(FOR_EVERYTHING[1]) in each.recipe.forms.values()]:
        collection.views.remove(search)
        if all(not each.handle and counts[each] < counts[search] for each in collection.views):
            collection.views.insert(0, search)
    if not collection.views:
        raise NotUnderstood("no read shows the text that names its items")


def _is_addressed_by_name(collection: Collection, others: list[Offer]) -> bool:
    """Rather than by an id of the server's making, going by the arguments of the other offers."""
    slots = [each for offer in others for each in offer.slots if not suggests(each, "key")]
    has_own_id = any(suggests(each, "id") for each in collection.fields.values())
    takes_ids = any(suggests(each, "id") or (each.kind == "number" and each.is_required) for each in slots)
    return has_own_id or (not takes_ids and any(each.name == collection.name_field for each in slots))


def _id_sources(first: Answer, second: Answer, collection: Collection) -> Iterator[IdSource]:
    """What differs between the replies to two creates, and was not sent."""
    if first.body is None:
        yield from _in_prose(first.text, second.text)
    else:
        yield from _in_json(first.body, second.body, {*collection.fields}, first.arguments)


def _in_json(first: Json, second: Json, fields: set[str], sent: Json) -> list[IdSource]:
    found = []
    for place, value in walk(first):
        name = next((each for each in reversed(place) if isinstance(each, str)), "")
        is_token = type(value) is int or (isinstance(value, str) and re.fullmatch(r"\S{1,200}", value))
        is_named_so = suggests(name, "id") or (name.lower() in _OTHER_ID_NAMES and name not in fields)
        is_echo = isinstance(value, str) and bool(places_of(sent, value)) and (name in fields or suggests(name, "key"))
        is_first = not any(step for step in place if isinstance(step, int))
        if is_token and is_named_so and is_first and not is_echo and value != at(second, place):
            found.append(place)
    # A deeper one is that of something inside the item.
    return [each for each in found if len(each) == min(map(len, found))]


def _in_prose(first: str, second: str) -> Iterator[IdSource]:
    others = set(_TOKEN.findall(second))
    for token in _TOKEN.finditer(first):
        is_time = re.search(r"[0-9][:.]$", first[: token.start()]) or re.match(r"[:.][0-9]", first[token.end() :])
        if token[0] not in others and not is_time and "troth" not in token[0].lower():
            yield from filter(None, [id_pattern(first, token.start(), token[0], second)])


async def _listed_id(lab: Lab, collection: Collection, first: Specimen, second: Specimen) -> list[IdSource]:
    if not collection.lister:
        return []
    one, other = [await look(lab, collection.lister, each) for each in (first, second)]
    if not (one and other):
        return []
    if collection.lister.root is None:
        return list(_in_prose(one.text.partition("\n")[0], other.text.partition("\n")[0]))[:1]
    return _in_json(one.entry, other.entry, {*collection.fields}, first.answer.arguments)[:1]
