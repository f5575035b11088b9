"""Which items the reads leave out: those that are done, or all past a number."""

import time

from troth.conformance.learn.admissions import admits_evicting
from troth.conformance.learn.forms import constant
from troth.conformance.learn.hints import suggests
from troth.conformance.learn.lab import Lab
from troth.conformance.learn.looking import at, create, look, parent_id, read
from troth.conformance.learn.offers import Offer
from troth.conformance.learn.recipes import send
from troth.conformance.learn.specimens import Collection, Specimen, View
from troth.conformance.learn.tracers import shows

_CROWD, _CROWD_SECONDS = 130, 2
_WIDEST = ("all", "any", True)


async def widened(lab: Lab, collection: Collection, view: View, hidden: Specimen) -> bool:
    """Whether one more argument makes the read show this item beside a new one. If so, it is always sent."""
    narrow, usual = view.recipe, await create(lab, collection)
    for slot in (each for each in narrow.unused if not suggests(each, "control")):
        for value in sorted(slot.choices, key=lambda each: each not in _WIDEST)[:2]:
            view.recipe = narrow.adding({slot: constant(value)})
            if await look(lab, view, hidden) and (view.query or await look(lab, view, usual)):
                return True
    view.recipe = narrow
    return False


async def reconcile_views(lab: Lab, collection: Collection, specimen: Specimen, cause: Offer) -> None:
    """Each read that does not show this stored item is widened, or no longer trusted to show all."""
    for view in collection.views[1:]:
        if view.partial_from == 0:
            continue
        is_shown = await look(lab, view, specimen) or await widened(lab, collection, view, specimen)
        has_removed_it = not await look(lab, collection.finder, specimen)
        if has_removed_it and view.recipe.offer.hints.get("readOnlyHint") is True:
            return
        if has_removed_it or (not is_shown and not view.lists):
            collection.views.remove(view)
        elif not is_shown:
            view.partial_from = 0
        if not is_shown:
            lab.note(f"{view.recipe.offer.label} leaves out some items that {cause.label} has written.")
        if has_removed_it:
            return


async def drop_listings_that_need_items(lab: Lab, collection: Collection) -> None:
    """For an empty store. What a listing says there is no refusal, unless it is flagged as one."""
    parent = await parent_id(lab, collection, is_new=True)
    for view in [each for each in collection.views if each.lists and not each.handle]:
        answer = await send(lab, view.recipe, {view.parent: parent} if view.parent else {})
        if not (answer.is_flagged or (answer.seems_refused and answer.body is not None)):
            lab.successes.append(answer)
        elif view is not collection.finder:
            collection.views.remove(view)


async def measure_ceilings(lab: Lab, collection: Collection) -> None:
    """Store a crowd of items, and see how many of them are kept, and how many each listing shows."""
    admission = admits_evicting(collection.creator.offer)
    listings = [
        each
        for each in collection.views
        if (each.lists or (each.handle and each.handle.is_many)) and each.partial_from != 0
    ]
    crowd, ends = list[Specimen](), time.monotonic() + _CROWD_SECONDS
    while (listings or admission) and len(crowd) < _CROWD and time.monotonic() < ends:
        if (specimen := await create(lab, collection, is_full=False)).answer.seems_refused:
            break
        crowd.append(specimen)
    if admission and crowd:
        # Where all of them stay, more might not.
        collection.keeps_latest = max(await _count_latest(lab, collection, crowd), 1)
        label, kept = collection.creator.offer.label, collection.keeps_latest
        lab.note(f"{label} may drop all but the latest {kept} items, as it says: {admission}")
    for view in listings:
        limits = [
            form["const"]
            for slot, form in view.recipe.forms.items()
            if suggests(slot, "limit") and type(form.get("const")) is int
        ]
        view.partial_from = min(limits, default=None)
        if crowd and view.lists:
            answer = await read(lab, view, crowd[0], by_listing=True)
            shown = [each for each in crowd if shows(answer.everything, each.name)]
            missing = next((each for each in crowd if each not in shown), None)
            if missing and not answer.is_flagged and not (shown and await _is_lost(lab, collection, missing, shown[0])):
                entries = at(answer.body, view.root[:-1]) if view.root else None
                view.partial_from = (
                    len(entries)
                    if isinstance(entries, list)
                    else sum(shows(answer.everything, e) for e in collection.names)
                )
                lab.note(f"{view.recipe.offer.label} shows no more than about {view.partial_from} items.")


async def _count_latest(lab: Lab, collection: Collection, crowd: list[Specimen]) -> int:
    """How many of the crowd the finder still shows, by bisection from its oldest."""
    gone, kept = 0, len(crowd)
    while gone < kept:
        middle = (gone + kept) // 2
        gone, kept = (gone, middle) if await look(lab, collection.finder, crowd[middle]) else (middle + 1, kept)
    return len(crowd) - gone


async def _is_lost(lab: Lab, collection: Collection, missing: Specimen, shown: Specimen) -> bool:
    """Whether an item that a listing leaves out is also gone from a place that has one which it shows."""
    if collection.keeps_latest:
        return False
    for view in (each for each in collection.views if each.handle or collection.name_field in each.searched):
        if await look(lab, view, shown):
            return not await look(lab, view, missing)
    return lab.is_lost_from_disk(missing.name, beside=shown.name)
