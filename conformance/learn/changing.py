"""Find out what an offer does to an item that exists. It is what it does to the tracers that a read shows."""

from contextlib import suppress
from dataclasses import replace

from troth.conformance.learn.constants import as_set, as_unkept_set
from troth.conformance.learn.discovering import is_content
from troth.conformance.learn.forms import first_form
from troth.conformance.learn.hints import seems_to_read, suggests
from troth.conformance.learn.lab import Lab
from troth.conformance.learn.offers import Offer, variants
from troth.conformance.learn.recipes import Recipe
from troth.conformance.learn.removals import as_removal, as_rename, as_unkept_delete, by_whole_item
from troth.conformance.learn.specimens import Collection, NotUnderstood, Operation
from troth.conformance.learn.texts import as_edit, as_patch, as_text_change, field_named_by
from troth.conformance.learn.tracers import shows
from troth.conformance.learn.trials import Setting, Trial
from troth.conformance.learn.unknown_ids import with_unknown_ids
from troth.conformance.learn.viewing import handle_slots, parent_slot_of

_MOST_OPTIONS, _MOST_SETS = 12, 2


async def operations_of(lab: Lab, collection: Collection, offer: Offer) -> list[Operation]:
    """Raises NotUnderstood if it does nothing to this collection that can be told."""
    parent, reason = parent_slot_of(collection, offer, is_write=True), None
    if collection.parent and not (parent or collection.has_server_ids):
        raise NotUnderstood("")
    for handle in handle_slots(collection, offer, besides=parent):
        setting, found = Setting(lab, collection, handle), list[Operation]()
        for variant in variants(offer):
            try:
                found += await _of_variant(setting, variant)
            except NotUnderstood as error:
                reason = reason or error
            if len(found) >= _MOST_SETS or any(each.kind != "set" for each in found):
                break
        if found := await with_unknown_ids(setting, offer, found):
            collection.handle_names.add(handle.name)
            return found
    raise reason or NotUnderstood("")


async def update_by_creator(setting: Setting, creator: Recipe) -> Operation | None:
    """What a creator does to an item whose id it is given again, if that is a change of its texts."""
    plain = await setting.trial(creator.without(setting.handle), tries=0)
    with suppress(NotUnderstood):
        found = await as_text_change(plain) if plain.shown_texts else []
        found += await _with_each_optional_text(setting, plain.recipe, found) if found else []
        return next((each for each in found if each.kind == "add"), None) or (
            await as_patch(plain, found) if found else None
        )
    return None


async def _of_variant(setting: Setting, offer: Offer) -> list[Operation]:
    plain = await setting.trial(Recipe.plain(setting.lab, offer).without(setting.handle))
    if not plain.after:
        return [await as_removal(plain)]
    if edit := await as_edit(plain):
        return [edit]
    if plain.answer.seems_refused and any(shows(plain.answer.text, plain.answer.values[e]) for e in plain.sent_texts):
        raise NotUnderstood(_why_not(plain))
    # An update may insist on one of its optional fields, and a refusal may have led to the wrong one.
    base = plain.recipe.without(*(each for each in plain.recipe.forms if not each.is_required and each.kind == "text"))
    found = await as_text_change(plain) if plain.shown_texts and plain.recipe.forms == base.forms else []
    found += await _with_each_optional_text(setting, base, found)
    # Before as_patch, which may turn a patch into a replace.
    others = [each for each in found if each.kind != "patch"]
    patch = await as_patch(plain, found)
    only_sets = all(each.kind == "set" for each in others)
    if others and not (patch and only_sets):
        if only_sets and not plain.shown_texts and (bare := await as_set(plain)):
            return [bare]
        return [*filter(None, [patch]), *others]
    by_choice = await _with_each_choice(setting, base, has_patch=patch is not None)
    if patch:
        return [patch, *others, *by_choice]
    if found := [*filter(None, [await as_set(plain)]), *by_choice]:
        return found
    if operation := await by_whole_item(plain) or await _after_a_set(plain) or await _unkept(plain):
        return [operation]
    raise NotUnderstood(_why_not(plain))


async def _with_each_optional_text(setting: Setting, base: Recipe, known: list[Operation]) -> list[Operation]:
    """One at a time, since each may do something else: change a field, add to one, or rename."""
    lab, offer, found = setting.lab, base.offer, list[Operation]()
    if any(each.kind != "patch" for each in known) or seems_to_read(offer):
        return []
    for slot in [each for each in base.unused if is_content(each) and each is not setting.handle][:_MOST_OPTIONS]:
        field = field_named_by(setting.collection, slot)
        form = setting.collection.forms[field] if field else first_form(lab, offer, slot)
        if field in setting.collection.spoiling:
            continue
        trial = await setting.trial(base.adding({slot: form}), tries=0)
        with suppress(NotUnderstood):
            if not trial.after:
                found += filter(None, [await as_rename(trial)])
            elif slot in trial.shown_texts:
                found += [each for each in await as_text_change(trial) if slot in each.fields or each.kind == "set"]
    patches = [each for each in (*known, *found) if each.kind == "patch"]
    # Beside a patch, little is learned from one more constant. An array, though, is what a patch most often erases.
    return [
        each for each in found if each.kind != "set" or not patches or list in map(type, each.words["sets"].values())
    ]


async def _with_each_choice(setting: Setting, base: Recipe, *, has_patch: bool) -> list[Operation]:
    """An optional flag or status, which may set a field or make the call a delete."""
    offer, found = base.offer, list[Operation]()
    if seems_to_read(offer) or (offer.shares_its_slots and not has_patch):
        return []
    choices = [each for each in base.unused if each.choices and len(each.place) == 1 and not each.is_many]
    for slot in [each for each in choices if not (suggests(each, "control") or each.name in setting.collection.fields)][
        :4
    ]:
        for value in slot.choices[:3]:
            trial = await setting.trial(replace(base, offer=offer.choosing(slot, value)), tries=0)
            try:
                operation = await as_set(trial) if trial.after else await as_removal(trial)
            except NotUnderstood:
                continue
            if operation:
                found.append(operation)
                break
    return found


async def _after_a_set(plain: Trial) -> Operation | None:
    """Such as "reopen", which has nothing to do to a new item."""
    if plain.sent_texts or seems_to_read(plain.recipe.offer):
        return None
    for earlier in plain.setting.collection.sets[:3]:
        trial = await plain.setting.trial(plain.recipe, preparation=earlier, tries=0)
        if trial.after and (operation := await as_set(trial)):
            if operation.words["sets"].keys() & earlier.words["sets"].keys():
                return operation
            raise NotUnderstood(f"it works only after {earlier.recipe.offer.label}, which a contract cannot say")
    return None


async def _unkept(plain: Trial) -> Operation | None:
    """A write that is acknowledged and stores nothing is declared as it presents itself, for the suite to report."""
    if plain.answer.seems_refused or seems_to_read(plain.recipe.offer) or plain.sent_texts:
        return None
    return await as_unkept_delete(plain) or await as_unkept_set(plain)


def _why_not(plain: Trial) -> str:
    if plain.answer.seems_refused:
        return f"it refused every call that was tried: {plain.answer.summary}"
    if plain.after and plain.after.text != plain.before.text:
        return f"it changes an item of {plain.setting.collection.name} in a way that a contract has no word for"
    return "it changes files, but nothing that a read shows" if plain.answer.changed_files else ""
