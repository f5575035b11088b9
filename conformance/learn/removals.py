"""Writes after which an item is gone: deletes, renames, and changes that only hide it."""

from dataclasses import replace

from troth.conformance.learn.admissions import admits_keeping, admits_overwriting
from troth.conformance.learn.constants import as_set
from troth.conformance.learn.coverage import widened
from troth.conformance.learn.hints import is_about, verbs_of
from troth.conformance.learn.looking import create, id_of, look, read, stranger
from troth.conformance.learn.recipes import send
from troth.conformance.learn.specimens import NotUnderstood, Operation
from troth.conformance.learn.tracers import shows
from troth.conformance.learn.trials import Trial


async def as_removal(trial: Trial) -> Operation:
    """For a call after which the finder does not show the item. Raises NotUnderstood."""
    lab, collection, offer = trial.setting.lab, trial.setting.collection, trial.recipe.offer
    if rename := await as_rename(trial):
        return rename
    if collection.finder.lists and await widened(lab, collection, collection.finder, trial.specimen):
        retried = await trial.setting.trial(trial.recipe, tries=0)
        if retried.after and (operation := await as_set(retried)):
            return operation
        if retried.after:
            raise NotUnderstood("it hides an item from a listing, and no field shows that")
    says_delete = "delete" in verbs_of(offer, trial.answer.text)
    still_shown = [view for view in collection.views[1:] if await look(lab, view, trial.specimen)]
    if (still_shown and (not says_delete or (admits_keeping(offer) and collection.finder.lists))) or (
        trial.sent_texts and not says_delete
    ):
        raise NotUnderstood("it takes an item out of one read, and may only hide it")
    for view in (each for each in collection.views if each.handle and each not in still_shown):
        view.missing.append(await read(lab, view, trial.specimen))
    if not await look(lab, collection.finder, await create(lab, collection)):
        raise NotUnderstood("after it, a new item does not read back")
    await _require_that_others_stay(trial)
    return trial.operation("delete", "the item was gone from every read" if not still_shown else "the item was gone")


async def _require_that_others_stay(trial: Trial) -> None:
    """A number that is only a position moves to the next item. A tool that empties the store has no item."""
    setting = trial.setting
    lab, collection = setting.lab, setting.collection
    doomed, later = await create(lab, collection), await create(lab, collection)
    sight = await look(lab, collection.finder, doomed)
    await send(lab, trial.recipe, setting.aim(trial.recipe, doomed, sight))
    listed = await look(lab, collection.lister, later, by_listing=True) if collection.lister else None
    if collection.has_server_ids and listed and str(later.id) not in listed.text.replace(later.name, ""):
        shown = await look(lab, collection.finder, later)
        if (collection.is_id_listed and await id_of(lab, collection, later) != later.id) or not shown:
            raise NotUnderstood("it deletes by a position, which then moves to another item")
    if "delete" not in verbs_of(trial.recipe.offer) and not await look(lab, collection.finder, later):
        raise NotUnderstood("it removes other items too")


async def as_rename(trial: Trial) -> Operation | None:
    lab, collection, offer = trial.setting.lab, trial.setting.collection, trial.recipe.offer
    for slot in (each for each in trial.sent_texts if not (collection.has_server_ids or each.is_many)):
        new_id = trial.answer.values[slot]
        moved = replace(trial.specimen, id=new_id, name=new_id, values={})
        if await look(lab, collection.finder, moved):
            listed = await look(lab, collection.lister, moved, by_listing=True) if collection.lister else None
            if listed and shows(listed.text, trial.specimen.name):
                raise NotUnderstood(f"it gives an item another id, while its {collection.name_field} stays")
            overwrites = {"overwrites": True} if (admission := admits_overwriting(offer)) else {}
            if overwrites:
                lab.note(f"{offer.label} may replace the item that has the new id, as it says: {admission}")
            return trial.operation(
                "rename", "the item showed under the new id", {slot: collection.name_field}, **overwrites
            )
    return None


async def by_whole_item(plain: Trial) -> Operation | None:
    """A delete that has to be given several of the item's texts, which together are its id."""
    collection = plain.setting.collection
    if "rename" in verbs_of(plain.recipe.offer, plain.answer.text) and (rename := await as_rename(plain)):
        return rename
    parts = [each for each in plain.recipe.offer.slots if each.is_required and each.name in collection.fields]
    if collection.has_server_ids or collection.finder.handle or collection.finder.root is None or not parts[1:]:
        return None
    if any(each.handle for each in collection.operations):
        return None
    trial = await plain.setting.trial(plain.recipe, held=parts, tries=0)
    if trial.after:
        return None
    collection.id_parts = list(dict.fromkeys([collection.name_field, *(each.name for each in parts)]))
    return trial.operation("delete", "the item with all of those texts was gone", {each: each.name for each in parts})


async def as_unkept_delete(trial: Trial) -> Operation | None:
    setting, offer = trial.setting, trial.recipe.offer
    is_own = is_about(offer, setting.collection.name, setting.collection.creator.offer)
    has_switch = any(each.kind == "flag" for each in trial.recipe.unused) and not offer.shares_its_slots
    if verbs_of(offer) != {"delete"} or has_switch or admits_keeping(offer) or not is_own:
        return None
    unknown = stranger(setting.lab, trial.specimen, setting.collection)
    if (
        await send(setting.lab, trial.recipe, setting.aim(trial.recipe, unknown))
    ).shape == trial.answer.shape and trial.answer.changed_files:
        return None
    return trial.operation("delete", "it acknowledged a delete, and the item stayed")
