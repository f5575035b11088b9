"""Writes that carry a text: patches, adds and edits."""

import re
from itertools import permutations

from troth.conformance.learn.admissions import admits_erasing
from troth.conformance.learn.constants import as_set
from troth.conformance.learn.forms import SLUG, constant, is_free
from troth.conformance.learn.hints import is_about, is_meant_for, seems_to_read, suggests, verbs_of
from troth.conformance.learn.looking import at, places_of
from troth.conformance.learn.offers import Slot
from troth.conformance.learn.specimens import Collection, NotUnderstood, Operation
from troth.conformance.learn.tracers import shows, tracers_in
from troth.conformance.learn.trials import Trial, occurs
from troth.contract.documents.values import Location, compact
from troth.contract.draft.offers import plural, singular, words

_SEPARATOR = re.compile(r"[\s,;|-]{0,8}")


def field_named_by(collection: Collection, slot: Slot) -> str | None:
    """`new_title` names `title` too."""
    own = [each for each in words(slot.name) if each not in ("new", "updated")]
    fitting = (name for name, each in collection.fields.items() if words(name) == own and each.is_many == slot.is_many)
    return next(fitting, None)


async def as_text_change(trial: Trial) -> list[Operation]:
    """What the texts that now show have done to the item."""
    collection, replaced = trial.setting.collection, dict[Slot, str]()
    verbs = verbs_of(trial.recipe.offer, trial.answer.text)
    says_add = "add" in verbs and "update" not in verbs and len(trial.shown_texts) == 1
    for slot in trial.shown_texts:
        field = _field_that_got(trial, slot)
        if field is None:
            if not replaced and slot is trial.shown_texts[-1]:
                return [await _to_later_field(trial, trial.shown_texts[0], says_add=says_add)]
        elif field == collection.name_field and not collection.has_server_ids:
            return [trial.operation("rename", "the item showed under the new id, and not the old", {slot: field})]
        elif _keeps(trial, field) or says_add or (collection.fields[field].is_many and _is_one_more(trial, slot)):
            return [await _as_add(trial, slot, field, is_text=not collection.fields[field].is_many)]
        elif collection.fields[field].is_many and not slot.is_many:
            raise NotUnderstood(f"it takes the whole of {field} as one text")
        else:
            replaced[slot] = field
    return [trial.operation("patch", "", replaced)] if replaced else []


def _is_one_more(trial: Trial, slot: Slot) -> bool:
    """Whether a text that has taken the place of an array's elements was meant to join them."""
    return not (slot.is_many or _holds_several(slot) or "update" in verbs_of(trial.recipe.offer))


def _holds_several(slot: Slot) -> bool:
    """As `tags` may, with commas between them."""
    is_plural = any(singular(each) != each for each in words(slot.name)[-1:])
    return not slot.is_many and (is_plural or "separated" in str(slot.schema.get("description")).lower())


def _keeps(trial: Trial, field: str) -> bool:
    assert trial.after
    place = trial.setting.collection.places.get(field)
    shown = trial.after.text if place is None else compact(at(trial.after.entry, place))
    return field in trial.specimen.values and shows(shown, trial.specimen.values[field])


def _field_that_got(trial: Trial, slot: Slot) -> str | None:
    """Of those that a create writes."""
    assert trial.after
    collection, value, text = trial.setting.collection, trial.answer.values[slot], trial.after.text
    named = field_named_by(collection, slot)
    if trial.after.entry is not None:
        known = {name: place for name, place in collection.places.items() if name in collection.fields}
        landed = [name for name, place in known.items() if occurs(compact(at(trial.after.entry, place)), value)]
        return named if named in landed else next(iter(landed), None)
    old = {name: each for name, each in trial.specimen.values.items() if occurs(trial.before.text, each)}
    gone = [name for name, each in old.items() if not occurs(text, each)]
    if named and (named in gone or named not in old):
        return named
    for name, each in old.items():
        between = _between(text, each[-1] if isinstance(each, list) else each, value[0] if slot.is_many else value)
        if between is not None and (_SEPARATOR.fullmatch(between) or (name == named and slot.is_many)):
            return name
    return gone[0] if len(gone) == len(trial.shown_texts) == 1 else None


def _between(text: str, first: str, second: str) -> str | None:
    found = re.search(f"{re.escape(first)}(.*?){re.escape(second)}", text, re.DOTALL)
    return found[1] if found else None


async def _to_later_field(trial: Trial, slot: Slot, *, says_add: bool) -> Operation:
    assert trial.after
    collection, value = trial.setting.collection, trial.answer.values[slot]
    place = next(iter(places_of(trial.after.entry, value)), None)
    second = await trial.again()
    keeps_first = second.after is not None and occurs(second.after.text, value)
    is_in_array = place is not None and any(isinstance(each, int) for each in place)
    if tracers_in(value) and (
        keeps_first or (is_in_array and (says_add or _is_one_more(trial, slot))) or (says_add and not place)
    ):
        if place and not is_in_array:
            raise NotUnderstood("it lengthens a text that no create writes")
        return await _as_add(trial, slot, _later_name(collection, slot, place), is_text=False)
    fixed = {
        each: constant(trial.answer.values[each] if not tracers_in(trial.answer.values[each]) else "noted")
        for each in trial.shown_texts
    }
    if operation := await as_set(await trial.setting.trial(trial.recipe.adding(fixed), tries=0)):
        return operation
    raise NotUnderstood("it writes a field that no create writes")


def _later_name(collection: Collection, slot: Slot, place: Location | None) -> str:
    if place is None:
        name = "_".join(words(slot.name)) or "added"
        name = name if slot.is_many else plural(name)
        return f"added_{name}" if name in collection.fields else name
    place = tuple(0 if isinstance(each, int) else each for each in place)
    name = str(place[place.index(0) - 1])
    collection.places[name] = place[:-1] if place[-1] == 0 else place
    return name


async def _as_add(trial: Trial, slot: Slot, field: str, *, is_text: bool) -> Operation:
    assert trial.after
    collection, value = trial.setting.collection, trial.answer.values[slot]
    first = value[0] if slot.is_many else value
    if is_text:
        held = at(trial.after.entry, collection.places[field]) if trial.after.entry else trial.after.text
        separator = _between(str(held), trial.specimen.values.get(field, ""), first) if _keeps(trial, field) else ""
        if separator is None or not _SEPARATOR.fullmatch(separator) or slot.is_many or field == collection.name_field:
            raise NotUnderstood("it puts a text into an item, but not simply at the end")
        evidence = f"its text showed behind the old one in {field}"
        return trial.operation(
            "add", evidence, {slot: field}, to="text", **({"separator": separator} if separator else {})
        )
    start = await trial.setting.trial(trial.recipe, {slot: first}, tries=0)
    repeat = await start.again({slot: first})
    counts = [each.after.text.count(first) if each.after else 0 for each in (start, repeat)]
    kind = "list" if counts[1] > counts[0] else "set"
    if kind == "set":
        trial.setting.lab.note(f"{trial.recipe.offer.label} keeps a text only once, however often it is added.")
    if repeat.answer.seems_refused:
        trial.setting.lab.refusals.append(repeat.answer)
    operation = trial.operation(
        "add",
        f"its text joined {field}, which {'kept' if kind == 'list' else 'did not keep'} a repeat",
        {slot: field},
        to=kind,
    )
    if is_free(trial.recipe.forms[slot]):
        await _note_habits(trial, operation, slot, field)
    return operation


async def _note_habits(trial: Trial, operation: Operation, slot: Slot, field: str) -> None:
    """Tags are often put in lower case, or trimmed."""
    lab, comma = trial.setting.lab, "," * _holds_several(slot)
    for text in (f"Two{comma} Words {lab.fresh.name()}", f" {lab.fresh.name()} "):
        tried = await trial.setting.trial(trial.recipe, {slot: text}, tries=0)
        if text.strip() == text and not (tried.after and text in tried.after.text):
            operation.recipe = operation.recipe.adding({slot: SLUG})
            signs = "capitals, commas or spaces" if comma else "capitals or spaces"
            lab.note(f"{trial.recipe.offer.label} refuses or respells {signs}, so it gets none.")
            return
        if text.strip() != text and tried.after and f'"{text}"' not in tried.after.text:
            trial.setting.collection.trimmed.add(field)


async def as_patch(plain: Trial, found: list[Operation]) -> Operation | None:
    """One for all fields. An argument that is named like a field counts even if it did nothing, which is a finding."""
    collection, offer = plain.setting.collection, plain.recipe.offer
    patches = [each for each in found if each.kind == "patch"]
    fields = {slot: name for each in patches for slot, name in each.fields.items()}
    is_unkept = not found and not _may_have_stored(plain) and await _presents_itself_as_a_patch(plain)
    if not (patches or is_unkept) or seems_to_read(offer):
        return None
    trials = [plain]
    for slot in (each for each in offer.slots if each not in fields and each is not plain.setting.handle):
        name = field_named_by(collection, slot)
        is_meant = is_meant_for(offer, slot)
        is_id = name == collection.name_field and not collection.has_server_ids
        if name and is_meant and not is_id and name not in fields.values() and all(slot not in e.fields for e in found):
            recipe = (patches[0] if patches else plain).recipe.adding({slot: collection.forms[name]})
            trials.append(trial := await plain.setting.trial(recipe, tries=0))
            fields |= {} if trial.answer.seems_refused else {slot: name}
    if not fields or not (patches or (dropping := _dropping(trials[1:]))):
        return None
    operation = patches[0] if patches else dropping[-1].operation("patch", "")
    shown = [name for each in patches for name in each.fields.values()]
    operation.fields = {slot: name for slot, name in fields.items() if slot.place[:-1] == next(iter(fields)).place[:-1]}
    operation.evidence = (
        f"its texts took the place of the old in {', '.join(dict.fromkeys(shown))}"
        if shown
        else "it acknowledged a change of the item's fields"
    )
    if (admission := admits_erasing(offer)) and await _erases(plain, operation):
        operation.kind = "replace"
        plain.setting.lab.note(f"{offer.label} erases the fields that a call leaves out, as it says: {admission}")
    return operation


def _may_have_stored(trial: Trial) -> bool:
    """Somewhere that no read shows. A file that is only saved again has the item's old texts, and none of the new."""
    lab, sent = trial.setting.lab, (trial.answer.values[each] for each in trial.sent_texts)
    return trial.answer.changed_files and (not lab.is_on_disk(trial.specimen.name) or any(map(lab.is_on_disk, sent)))


def _dropping(trials: list[Trial]) -> list[Trial]:
    """Those whose change was acknowledged, and is nowhere."""
    return [
        each
        for each in trials
        if not (each.answer.seems_refused or _may_have_stored(each))
        and (not each.answer.changed_files or tracers_in([each.answer.values[slot] for slot in each.sent_texts]))
    ]


async def _presents_itself_as_a_patch(plain: Trial) -> bool:
    """By its name, or by a reply that shows the item with the new text."""
    collection, offer = plain.setting.collection, plain.recipe.offer
    if seems_to_read(offer):
        return False
    if "update" in verbs_of(offer) and not offer.shares_its_slots:
        return is_about(offer, collection.name, collection.creator.offer)
    named = {each: name for each in offer.slots if (name := field_named_by(collection, each))}
    for slot in [each for each, name in named.items() if name != collection.name_field][:1]:
        trial = await plain.setting.trial(plain.recipe.adding({slot: collection.forms[named[slot]]}), tries=0)
        shown = trial.answer.everything
        return (
            occurs(shown, trial.answer.values[slot]) and shows(shown, trial.specimen.name) and collection.has_server_ids
        )
    return False


async def _erases(plain: Trial, patch: Operation) -> bool:
    trial = await plain.setting.trial(patch.recipe, tries=0)
    unsent = [name for slot, name in patch.fields.items() if slot not in patch.recipe.forms]
    kept = trial.specimen.values
    return any(name in kept and trial.after and not occurs(trial.after.text, kept[name]) for name in unsent)


async def as_edit(plain: Trial) -> Operation | None:
    """An offer that does nothing with new texts alone may want one that the item holds."""
    setting, offer = plain.setting, plain.recipe.offer
    collection, lab = setting.collection, setting.lab
    if plain.shown_texts or seems_to_read(offer):
        return None
    texts = [each for each in offer.slots if each.kind == "text" and not each.is_many and each is not setting.handle]
    texts = [each for each in texts if "const" not in lab.forms.get(each.name, {})]
    required = [each for each in texts if each.is_required]
    pairs = list(permutations(required, 2)) if len(required) == 2 else []
    pairs += [
        (old, new)
        for old, new in permutations(texts, 2)
        if not required[1:] and suggests(old, "old") and suggests(new, "new")
    ]
    editable = [
        name for name, form in collection.forms.items() if is_free(form) and not collection.fields[name].is_many
    ]
    editable = [name for name in editable if name != collection.name_field]
    for old, new in sorted(pairs, key=lambda pair: not suggests(pair[0], "old"))[:2] if editable else ():
        parts = {name: [lab.fresh.name() for _ in range(3)] for name in editable}
        for name in editable:
            recipe = plain.recipe.without(*texts).adding({old: {"type": "string"}, new: {"type": "string"}})
            given = {each: " ".join(three) for each, three in parts.items()}
            trial = await setting.trial(recipe, {old: parts[name][1]}, given=given, tries=0)
            if new in trial.shown_texts and old not in trial.shown_texts and old.place[:-1] == new.place[:-1]:
                operation = trial.operation(
                    "edit", f"its new text took the place of its old one in {name}", {new: name}
                )
                operation.old = old
                return operation
    return None
