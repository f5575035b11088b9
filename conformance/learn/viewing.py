"""Find the offers that list a collection's items, give one by its id, or search them."""

from dataclasses import dataclass, replace

from troth.conformance.learn.answers import Answer
from troth.conformance.learn.forms import constant, first_form, is_free
from troth.conformance.learn.hints import mentions, nouns_of, reads_first, seems_to_read, seems_to_write, suggests
from troth.conformance.learn.lab import Lab
from troth.conformance.learn.looking import at, create, look, parent_id, places_of, read, stranger, through_first_array
from troth.conformance.learn.offers import Offer, Slot
from troth.conformance.learn.recipes import Bound, Recipe, persist, send
from troth.conformance.learn.specimens import Collection, Sight, Specimen, View
from troth.conformance.learn.tracers import shows, tracers_in
from troth.contract.documents.values import Json, Location, compact, walk
from troth.contract.draft.offers import singular, words

FOR_EVERYTHING = (".", "troth")
"""The working folder, and a word that every tracer has."""
_TRIES = 3


@dataclass
class NeedsContext(Exception):
    """An argument of the creator does not belong to the item, but says where it is kept."""

    slot: Slot
    value: Json


def handle_slots(collection: Collection, offer: Offer, *, besides: Slot | None = None) -> list[Slot]:
    """The arguments that may take an item's id, the likeliest first."""
    has_required = any(each.is_required and each is not besides and each.kind != "choice" for each in offer.slots)
    fitting = [each for each in offer.slots if each.kind in ("text", "number") and each is not besides]
    fitting = [each for each in fitting if each.is_required or offer.shares_its_slots or not has_required]
    constants = {each.name for each, form in collection.creator.forms.items() if "const" in form}
    fitting = [
        each for each in fitting if each.name not in constants and (each.is_required or not suggests(each, "key"))
    ]
    if named := [each for each in fitting if each.name in collection.handle_names]:
        return named[:1]
    nouns = {singular(collection.name), *nouns_of(collection.creator.offer)}
    if not collection.has_server_ids:
        nouns |= set(words(collection.name_field))
        fitting = [each for each in fitting if each.kind == "text"]

    def likeness(slot: Slot) -> int:
        is_named_so = bool(nouns & set(map(singular, words(slot.name))))
        return 2 * suggests(slot, "id" if collection.has_server_ids else "name") + 2 * is_named_so + slot.is_required

    # Once it is known what takes an id of the server's, any text no longer will do.
    least = 2 if collection.has_server_ids and collection.handle_names else 1
    likely = (each for each in fitting if likeness(each) >= least or suggests(each, "id"))
    return sorted(likely, key=likeness, reverse=True)[:2]


def parent_slot_of(collection: Collection, offer: Offer, *, is_write: bool = False) -> Slot | None:
    if not (collection.parent and collection.parent_slot):
        return None
    names = {collection.parent_slot.name, *collection.parent.handle_names}
    # To a write, a bare "id" is rather that of the item itself.
    names -= {"id"} if is_write and collection.has_server_ids and collection.parent_slot.name != "id" else set()
    usable = [each for each in offer.slots if 0 not in each.place and not each.is_many]
    return next((each for each in usable if each.name in names), None)


def _may_read(offers: list[Offer]) -> list[Offer]:
    return sorted((each for each in offers if not seems_to_write(each)), key=reads_first)


def _is_harmless(answer: Answer) -> bool:
    """Some reads count their visits on disk, and some servers save a moment after a write."""
    return not answer.changed_files or seems_to_read(answer.offer)


async def listers(lab: Lab, collection: Collection, offers: list[Offer]) -> list[View]:
    """The last may be a search, for a word that every item has."""
    found: dict[bool, list[View]] = {False: [], True: []}
    pair: list[Specimen] = []
    for offer in _may_read(offers):
        parent, recipe = parent_slot_of(collection, offer), Recipe.plain(lab, offer).with_largest_page()
        open_slots = [
            each for each, form in recipe.forms.items() if each is not parent and form.get("type") == "string"
        ]
        if open_slots[1:] or (collection.parent and not parent):
            continue
        ways = [recipe.adding({open_slots[0]: constant(each)}) for each in FOR_EVERYTHING] if open_slots else [recipe]
        for way in ways:
            pair = pair or [await create(lab, collection), await create(lab, collection)]
            if view := await _as_lister(lab, collection, View(way, parent=parent), pair):
                found[constant(FOR_EVERYTHING[1]) in way.forms.values()].append(view)
                break
            pair = pair if seems_to_read(offer) else []
    return found[False] + found[True][:1]


async def _as_lister(lab: Lab, collection: Collection, view: View, pair: list[Specimen]) -> View | None:
    bound = {view.parent: pair[0].parent} if view.parent else {}
    answer = await send(lab, view.recipe, bound)
    if answer.seems_refused and (limits := [each for each in view.recipe.forms if suggests(each, "limit")]):
        # It may have a ceiling that its schema does not tell.
        view.recipe = view.recipe.adding(dict.fromkeys(limits, constant(100)))
        answer = await send(lab, view.recipe, bound)
    if not (_is_harmless(answer) and all(_shows_any(answer, each) for each in pair)):
        return None
    arrays = filter(None, map(through_first_array, _places(answer, pair[0])))
    for view.root in (*dict.fromkeys(arrays), None):
        one, other = [await look(lab, view, each) for each in pair]
        if one and other and (view.root is None or one.text != other.text):
            break
    else:
        return None
    if view.parent:
        elsewhere = replace(pair[0], parent=await parent_id(lab, collection, is_new=True))
        collection.present_parent = lab.stores, pair[0].parent
        return None if await look(lab, view, elsewhere) else view
    return view


def _shows_any(answer: Answer, specimen: Specimen) -> bool:
    return not answer.is_flagged and any(shows(answer.everything, each) for each in specimen.values.values())


def _places(answer: Answer, specimen: Specimen) -> list[Location]:
    return [place for each in specimen.values.values() if tracers_in(each) for place in places_of(answer.body, each)]


async def getters(lab: Lab, collection: Collection, offers: list[Offer]) -> list[View]:
    """Those that show an item's texts or, if it has none but its id, one that only tells whether it exists."""
    found: list[View] = []
    pair: list[Specimen] = []
    for offer in _may_read(offers):
        parent = parent_slot_of(collection, offer)
        for handle in handle_slots(collection, offer, besides=parent):
            pair = pair or [await create(lab, collection), await create(lab, collection)]
            view = View(
                Recipe.plain(lab, offer).with_largest_page() if handle.is_many else Recipe.plain(lab, offer),
                handle,
                parent,
            )
            # With no files to watch, a write that shows its item is told from a read by what another read shows.
            witness = None if seems_to_read(offer) else next(iter(found), collection.lister)
            before = witness and await look(lab, witness, pair[0])
            is_getter = pair[0].id is not None and await _is_getter(lab, collection, view, *pair)
            after = is_getter and witness and await look(lab, witness, pair[0])
            if is_getter and (
                not before or (after and after.text == before.text and await _agrees(lab, view, pair[0], after))
            ):
                found.append(view)
                break
            pair = pair if seems_to_read(offer) else []
    showing = [each for each in found if each.shows_fields]
    has_other_texts = len(collection.fields) > 1 or collection.has_server_ids
    return showing or ([] if any(has_other_texts or each.root for each in collection.views) else found[:1])


async def _agrees(lab: Lab, view: View, specimen: Specimen, known: Sight) -> bool:
    """A write that stores nothing still shows the item as it meant to leave it."""
    sight = await look(lab, view, specimen)
    if not (sight and isinstance(sight.entry, dict) and isinstance(known.entry, dict)):
        return True
    return all(known.entry.get(name, each) == each for name, each in sight.entry.items() if isinstance(each, bool))


async def _is_getter(lab: Lab, collection: Collection, view: View, wanted: Specimen, other: Specimen) -> bool:
    assert view.handle
    offer, parent = view.recipe.offer, {view.parent: wanted.parent} if view.parent else {}
    if collection.parent and not (view.parent or collection.has_server_ids):
        return False
    beside = [each for each in view.recipe.forms if each is not view.handle and each is not view.parent]
    context = {each: wanted.values[each.name] for each in beside if each.name in wanted.values}
    view.recipe, answer = await persist(lab, view.recipe, {**context, **parent, view.handle: wanted.id}, _TRIES)
    if answer.seems_refused or not _is_harmless(answer) or _shows_any(answer, other):
        return False
    unsent = [each for each in wanted.values.values() if not shows(compact(answer.arguments), each)]
    view.shows_fields = any(shows(answer.everything, each) for each in unsent)
    if context and view.shows_fields and not collection.has_server_ids:
        # Of two texts that it needs, the first tends to be the wider.
        needed = {collection.name_field, *(each.name for each in context)}
        slot = next(each for each in collection.creator.offer.slots if each.name in needed)
        raise NeedsContext(slot, wanted.values[slot.name])
    if any(form.get("type") == "string" for slot, form in view.recipe.forms.items() if slot in beside):
        return False
    if not view.shows_fields and (collection.has_server_ids or not seems_to_read(offer) or view.handle.is_many):
        return False
    view.root = _root_in(answer, wanted) if view.shows_fields else None
    missing = await read(lab, view, stranger(lab, wanted, collection))
    if not view.shows_fields and (answer.changed_files or not missing.seems_refused):
        return False
    if missing.shape == answer.shape or (view.root is None and not missing.text.strip() and not missing.changed_files):
        return False
    if view.root is None and view.handle.is_many and tracers_in(missing.text):
        return False
    view.missing = [missing]
    if not await look(lab, view, wanted) or await _takes_a_change(lab, collection, view, wanted):
        return False
    if not collection.has_server_ids:
        if await look(lab, view, replace(wanted, id=tracers_in(wanted.name)[0])):
            return False
        await _require_unique(lab, collection, view, wanted)
    view.also_lists = any(
        each.recipe.offer is offer and not each.recipe.forms.get(view.handle) for each in collection.views
    )
    return view.root is not None or not view.handle.is_many or not view.also_lists


async def _takes_a_change(lab: Lab, collection: Collection, view: View, specimen: Specimen) -> bool:
    """An update that is given only an id looks like a read."""
    assert view.handle
    offer = view.recipe.offer
    for slot in (each for each in view.recipe.unused if each.name in collection.fields and each is not view.handle):
        if not seems_to_read(offer):
            changing = replace(view, recipe=view.recipe.adding({slot: first_form(lab, offer, slot)}))
            answer = await read(lab, changing, specimen)
            return shows(answer.everything, answer.values[slot])
    return False


async def _require_unique(lab: Lab, collection: Collection, view: View, specimen: Specimen) -> None:
    """Where two items with the same text are both shown under it, that text is no id."""
    if view.root is not None and 0 in view.root and len(collection.fields) > 1:
        twin = await create(lab, collection, {collection.name_field: specimen.name})
        others = [{n: each for n, each in one.values.items() if n != collection.name_field} for one in (specimen, twin)]
        sights = [
            await look(lab, view, Specimen(each, "", twin.answer, specimen.id, specimen.parent)) for each in others
        ]
        if sights[0] and sights[1] and sights[0].text != sights[1].text and not suggests(collection.name_slot, "name"):
            raise NeedsContext(collection.name_slot, specimen.name)


def _root_in(answer: Answer, specimen: Specimen) -> Location | None:
    """The innermost object that has all of the item, or None where its texts are only parts of longer ones."""
    texts = {each.strip() for _, each in walk(specimen.values) if isinstance(each, str)}
    places = [place for place in _places(answer, specimen) if at(answer.body, place).strip() in texts]
    if not (places := [each for each in places if at(answer.body, each) != specimen.id]):
        return None
    holders = [place[:-2] if isinstance(place[-1], int) else place[:-1] for place in places]
    holders = [each for each in holders if each[:1] == holders[0][:1]]
    if array := through_first_array(holders[0]):
        return array
    root = holders[0]
    while not all(each[: len(root)] == root for each in holders):
        root = root[:-1]
    return root


async def searches(lab: Lab, collection: Collection, offers: list[Offer]) -> list[View]:
    """Those that find an item by one word of its text, and none by a word that is only much like it."""
    free = [name for name, form in collection.forms.items() if is_free(form) and name not in collection.spoiling]
    free = [name for name in free if collection.has_server_ids or name != collection.name_field]
    found = []
    for offer in (each for each in _may_read(offers) if free):
        parent, recipe = parent_slot_of(collection, offer), Recipe.plain(lab, offer).with_largest_page()
        texts = [each for each in offer.slots if each.kind == "text" and each is not parent and not each.is_many]
        asked = [each for each in texts if recipe.forms.get(each, {}).get("type") == "string"]
        optional = [each for each in texts if not asked and each not in recipe.forms and _may_be_a_query(offer, each)]
        for query in (each for each in (asked if len(asked) == 1 else optional[:1]) if 0 not in each.place):
            view = View(recipe.without(query), parent=parent, query=query)
            if (parent or not collection.parent) and await _is_search(lab, collection, view, free):
                found.append(view)
    return found


def _may_be_a_query(offer: Offer, slot: Slot) -> bool:
    return suggests(slot, "query") and (
        not offer.shares_its_slots
        or not offer.description
        or mentions(offer.description, slot)
        or "search" in offer.label
    )


async def _is_search(lab: Lab, collection: Collection, view: View, fields: list[str]) -> bool:
    assert view.query
    words_of = {name: lab.fresh.word() for name in fields}
    given = {
        name: [word] if collection.fields[name].is_many else f"{lab.fresh.name()} {word}"
        for name, word in words_of.items()
    }
    specimen = await create(lab, collection, given)
    parent: Bound = {view.parent: specimen.parent} if view.parent else {}
    for name, word in {**words_of, "": lab.fresh.word()}.items():
        answer = await send(lab, view.recipe, {**parent, view.query: word})
        if not _is_harmless(answer) or answer.is_flagged:
            return False
        if shows(answer.everything, specimen.name):
            view.searched.append(name)
            view.root = next(filter(None, map(through_first_array, places_of(answer.body, specimen.name))), None)
        lab.successes += [answer] if view.searched else []
    return bool(view.searched) and "" not in view.searched
