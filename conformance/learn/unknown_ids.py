"""What an offer does about an id that does not exist: refuse it, pass over it, or create the item."""

from dataclasses import replace

from troth.conformance.learn.admissions import admits_overwriting, forbids_overwriting
from troth.conformance.learn.hints import seems_to_read
from troth.conformance.learn.looking import look, seen_specimen, stranger
from troth.conformance.learn.offers import Offer, Slot
from troth.conformance.learn.recipes import Recipe, persist, send
from troth.conformance.learn.specimens import Operation
from troth.conformance.learn.texts import field_named_by
from troth.conformance.learn.trials import Setting, occurs

REFUSED = {"error": "refused"}


async def with_unknown_ids(setting: Setting, offer: Offer, found: list[Operation]) -> list[Operation]:
    """The operations with what they do about such an id, and a create if the offer is one too."""
    lab, collection = setting.lab, setting.collection
    if not found and (collection.has_server_ids or seems_to_read(offer)):
        return []
    known, sight = await seen_specimen(lab, collection)
    if not found:
        unknown, recipe = stranger(lab, known, collection), Recipe.plain(lab, offer).without(setting.handle)
        recipe, answer = await persist(lab, recipe, setting.aim(recipe, unknown), 2)
        if answer.seems_refused or not await look(lab, collection.finder, unknown):
            return []
        return await _as_creator(setting, Operation(recipe, "create", answer, "", setting.handle), None)
    result = []
    for operation in found:
        unknown = stranger(lab, known, collection)
        answer = await send(lab, operation.recipe, setting.aim(operation.recipe, unknown, sight))
        has_created = not collection.has_server_ids and await look(lab, collection.finder, unknown)
        if has_created and operation.kind in ("patch", "replace"):
            result += await _as_creator(setting, replace(operation, answer=answer), operation)
            continue
        is_refused = answer.seems_refused or (answer.shape != operation.answer.shape and not answer.changed_files)
        if answer.seems_refused:
            lab.refusals.append(answer)
            operation.words["ifMissing"] = REFUSED
        elif is_refused and not has_created and answer.body is None:
            lab.refusals.append(answer)
        elif operation.kind == "replace":
            operation.words["ifMissing"] = "skip"
        result.append(operation)
    return result


async def _as_creator(setting: Setting, creating: Operation, update: Operation | None) -> list[Operation]:
    collection = setting.collection
    fields: dict[Slot, str] = {setting.handle: collection.name_field} | (update.fields if update else {})
    texts = [
        each for each, form in creating.recipe.forms.items() if form.get("type") == "string" and each not in fields
    ]
    others = [name for name in collection.fields if name != collection.name_field]
    sole = others[0] if len(others) == len(texts) == 1 else None
    fields |= {slot: name for slot in texts if (name := field_named_by(collection, slot) or sole)}
    if len({each.place[:-1] for each in fields}) > 1 or setting.handle.is_many:
        return [update] if update else []
    setting.lab.successes.append(creating.answer)
    parent = next(
        (
            each
            for each in creating.answer.values
            if collection.parent_slot and each.name == collection.parent_slot.name
        ),
        None,
    )
    operation = Operation(creating.recipe, "create", creating.answer, "", None, parent, fields)
    operation.evidence = f"an item that it was given showed in {collection.finder.recipe.offer.label}"
    return await with_known_ids(setting, operation, update)


async def with_known_ids(setting: Setting, creator: Operation, update: Operation | None) -> list[Operation]:
    """A creator of items with their callers' ids, with what it does about an id that is in use.

    `update` is the patch that it has been seen to be for such an id.
    """
    lab, offer = setting.lab, creator.recipe.offer
    trial = await setting.trial(creator.recipe.without(setting.handle), tries=0)
    if trial.answer.seems_refused and not trial.shown_texts:
        lab.refusals.append(trial.answer)
        creator.words["ifExists"] = REFUSED
    elif not trial.shown_texts and trial.sent_texts and trial.after:
        # A success in other words may be a refusal, and then it is not certain enough to be a rule.
        is_alike = trial.answer.shape == creator.answer.shape or trial.answer.body is not None
        creator.words |= {"ifExists": "skip"} if is_alike and not admits_overwriting(offer) else {}
        if not is_alike and trial.answer.changed_files:
            # It has made a second item, whose id a text cannot tell from the first's.
            collection = setting.collection
            collection.views[1:] = [each for each in collection.views[1:] if each.root is not None or not each.lists]
        elif not is_alike:
            lab.refusals.append(trial.answer)
        if is_alike and admits_overwriting(offer):
            creator.kind = "replace"
    elif trial.shown_texts and (promise := forbids_overwriting(offer)):
        lab.note(f"{offer.label} is held to refusing an id that is in use, since it says: {promise}")
        creator.words["ifExists"] = REFUSED
    elif update and update.kind in ("patch", "replace") and trial.after:
        sent = {creator.fields.get(each) for each in trial.recipe.forms}
        unsent = [
            each
            for name, each in trial.specimen.values.items()
            if name in creator.fields.values() and name not in sent and name != setting.collection.name_field
        ]
        if not admits_overwriting(offer):
            lab.note(f"{offer.label} replaces an item whose id it is given again.")
        if any(occurs(trial.after.text, each) for each in unsent) or _may_merge(creator, setting):
            return [creator, update]
        creator.kind, creator.evidence = "replace", f"{creator.evidence}, and its texts took the place of the old"
    elif update:
        return [creator, update]
    return [creator]


def _may_merge(creator: Operation, setting: Setting) -> bool:
    """A write that cannot name every field of an item is not held to erasing the others."""
    later = any(
        each.kind in ("set", "add") and each.words.get("to") != "text" for each in setting.collection.operations
    )
    return later or set(creator.fields.values()) != set(setting.collection.fields)
