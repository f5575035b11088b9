"""What a server does to every text as a matter of design, or of display. The contract then promises no more."""

import re

from troth.conformance.learn.admissions import admits_cutting, admits_normalising
from troth.conformance.learn.forms import SLUG, is_free
from troth.conformance.learn.lab import Lab
from troth.conformance.learn.looking import at, create, look, places_of, read, seen_specimen
from troth.conformance.learn.specimens import Collection, Sight, Specimen
from troth.conformance.learn.tracers import shows
from troth.conformance.learn.trials import apply
from troth.conformance.names import VERSION_SIGN
from troth.contract.documents.values import Json

_LONGEST_SLUG = 48
"""A server that makes slugs cuts them too."""
_LONG_TEXTS = (10_000, 300)
_SIGNS = "\"'\\|<>&*_`[#\u00e9"
_CONTROLS = "\n\r\t\x1b\x0c\u0085\u2028\u200d"
_AS_DISPLAYED = re.compile(r"\s+|.*[\\&<].*", re.DOTALL)
_CLASSES = {"\u00e9": r"\u0080-\uffff", "\x1b": r"\u0000-\u001f", "\u200d": r"\u200b-\u200f\u2060-\u206f\ufeff"}


async def learn_habits(lab: Lab, collection: Collection) -> None:
    for name in (each for each, slot in collection.fields.items() if slot.is_many):
        sight = await look(lab, collection.finder, await create(lab, collection, {name: []}, is_full=False))
        if not sight or (sight.entry is not None and _shown(collection, name, sight) != []):
            collection.never_empty.add(name)
    for name in [each for each, form in collection.forms.items() if is_free(form) and each not in collection.spoiling]:
        is_id = name == collection.name_field and not collection.has_server_ids
        if not await (_takes_any_id(lab, collection) if is_id else _takes_words(lab, collection, name)):
            longest = min(collection.forms[name].get("maxLength", _LONGEST_SLUG), _LONGEST_SLUG)
            collection.forms[name] = SLUG | {"maxLength": longest}
            lab.note(
                f"{collection.creator.offer.label} refuses or respells capitals or spaces in {name}, so it gets none."
            )
            continue
        await _note_trimming(lab, collection, name)
        if name != collection.name_field and not collection.fields[name].is_many:
            await _note_empty_text(lab, collection, name)
        if is_id and collection.finder.handle:
            # It is asked for, and so need not be shown.
            continue
        await _note_previews(lab, collection, name)
        if collection.finder.root is None and not await _is_bare(lab, collection, name):
            await _note_escapes(lab, collection, name)


async def note_kept_revisions(lab: Lab, collection: Collection) -> None:
    """A comment, for one, may not count as a new version of what it is about."""
    unguarded = [
        each for each in collection.operations if each.kind in ("add", "set", "patch") and not each.item_revision
    ]
    for operation in unguarded if (place := collection.item_revision) else ():
        specimen, before = await seen_specimen(lab, collection)
        after = await apply(lab, collection, operation, specimen)
        if after and place and at(after.entry, place) == at(before.entry, place):
            operation.words["keepsRevision"] = True


async def provoke_refusals(lab: Lab, collection: Collection) -> None:
    """A refusal that is not flagged has to be known by its words."""
    texts = {name: "not so!" for name, form in collection.forms.items() if "format" in form}
    for name, text in ({collection.name_field: ""} | texts).items() if collection.finder.root is None else ():
        await _written(lab, collection, name, text)


async def _written(lab: Lab, collection: Collection, name: str, text: str) -> tuple[Specimen, Sight | None]:
    specimen = await create(lab, collection, {name: text}, is_full=False)
    sight = await look(lab, collection.finder, specimen)
    if specimen.answer.seems_refused:
        lab.refusals.append(specimen.answer)
    else:
        await _reset_if_damaged(lab, collection, specimen)
    return specimen, sight


async def _reset_if_damaged(lab: Lab, collection: Collection, specimen: Specimen) -> None:
    """A store that an item's text has damaged is left. The suite sends such texts too, and reports that."""
    if collection.lister and (await read(lab, collection.lister, specimen, by_listing=True)).is_flagged:
        await lab.reset()


def _shown(collection: Collection, name: str, sight: Sight) -> Json:
    if sight.entry is None:
        return sight.text
    value = at(sight.entry, collection.places[name]) if name in collection.places else None
    return value[0] if isinstance(value, list) and value else value


async def _takes_words(lab: Lab, collection: Collection, name: str) -> bool:
    text = f"{lab.fresh.name()}{VERSION_SIGN}Two Words"[: collection.forms[name].get("maxLength")]
    specimen, sight = await _written(lab, collection, name, text)
    shown = str(sight and _shown(collection, name, sight))
    return not specimen.answer.seems_refused and (text in shown or not shows(shown, text))


async def _takes_any_id(lab: Lab, collection: Collection) -> bool:
    """An id that is respelled may let two items overwrite each other, and then it is the suite's to try."""
    name, text = collection.name_field, f"{lab.fresh.name()} Xy"
    specimen, sight = await _written(lab, collection, name, text)
    if specimen.answer.seems_refused or not sight:
        return False
    shown = [str(at(sight.entry, place)) for place in places_of(sight.entry, text)] if sight.entry else [sight.text]
    is_respelled = any(shows(each, text) for each in shown) and not any(text in each for each in shown)
    is_folded = bool(
        await look(lab, collection.finder, Specimen({}, text, specimen.answer, text.lower(), specimen.parent))
    ) and bool(collection.finder.handle)
    if not (is_respelled or is_folded):
        return True
    creators = [each for each in collection.operations if not each.handle]
    can_overwrite = any(not each.words.get("ifExists") or each.words["ifExists"] == "skip" for each in creators)
    if not can_overwrite:
        return False
    for offer in (each.recipe.offer for each in creators):
        if admission := admits_normalising(offer):
            lab.note(f"{offer.label} respells {name}, as it says: {admission}")
            return False
    return True


async def _note_trimming(lab: Lab, collection: Collection, name: str) -> None:
    text = f" {lab.fresh.name()} "
    _, sight = await _written(lab, collection, name, text)
    if not sight:
        return
    shown = _shown(collection, name, sight)
    if (
        isinstance(shown, str)
        and shown != text
        and (shown.strip() == text.strip() or (sight.entry is None and shows(shown, text)))
    ):
        collection.trimmed.add(name)
        if name == collection.name_field and not collection.has_server_ids:
            # It would be read back under another id.
            _exclude(collection, name, r"^\s|\s$")


def _exclude(collection: Collection, name: str, pattern: str) -> None:
    earlier = collection.forms[name].get("not", {}).get("pattern")
    collection.forms[name] = collection.forms[name] | {"not": {"pattern": "|".join(filter(None, (earlier, pattern)))}}


async def _note_empty_text(lab: Lab, collection: Collection, name: str) -> None:
    """Many servers take it for a text that was not given, and store null or their default."""
    _, sight = await _written(lab, collection, name, "")
    if sight and sight.entry is not None and _shown(collection, name, sight) != "":
        collection.forms[name] = {"minLength": 1} | collection.forms[name]


async def _note_previews(lab: Lab, collection: Collection, name: str) -> None:
    """A read may show only the start of a long text. It is lost only if the disk does not have the end either."""
    for length in (min(each, collection.forms[name].get("maxLength", each)) for each in _LONG_TEXTS):
        # Two at the end, since a database's page may end inside one.
        start, *ends = (lab.fresh.name() for _ in range(3))
        end = " ".join(ends)
        if (room := length - len(start) - len(end) - 1) < 0:
            return
        text = f"{start}{(' word' * room)[:room]} {end}"
        specimen = await create(lab, collection, {name: text}, is_full=False)
        if specimen.answer.seems_refused:
            lab.refusals.append(specimen.answer)
            continue
        for view in collection.views:
            sight = await look(lab, view, specimen)
            if sight and start in sight.text and ends[-1] not in sight.text:
                shown = _common_start(text, sight.text[sight.text.index(start) :])
                is_marked = re.match(r"\s*(\.\.\.|…|\[|\()", sight.text[sight.text.index(start) + len(shown) :])
                if view is not collection.finder:
                    view.shows_fields = False
                elif any(map(lab.is_on_disk, ends)) or (is_marked and not lab.is_on_disk(start)):
                    _limit_to(collection, name, shown)
                    lab.note(f"{view.recipe.offer.label} shows only the first {len(shown)} characters of {name}.")
                elif admission := admits_cutting(creator := collection.creator.offer):
                    _limit_to(collection, name, shown)
                    lab.note(f"{creator.label} cuts {name} at {len(shown)} characters, as it says: {admission}")
        await _reset_if_damaged(lab, collection, specimen)
        return


def _limit_to(collection: Collection, name: str, shown: str) -> None:
    collection.forms[name] = collection.forms[name] | {"maxLength": len(shown.rstrip())}


def _common_start(one: str, other: str) -> str:
    return one[: next((n for n, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1]), len(other))]


async def _is_bare(lab: Lab, collection: Collection, name: str) -> bool:
    _, sight = await _written(lab, collection, name, text := lab.fresh.name())
    return sight is not None and sight.text.strip() == text and collection.finder.handle is not None


async def _note_escapes(lab: Lab, collection: Collection, name: str) -> None:
    """Prose may escape a sign or fold a line to keep its layout, which says nothing of what is stored."""
    displayed = ""
    for signs in (_SIGNS, _CONTROLS):
        text = lab.fresh.name() + "".join(f"q{number}{sign}z{number}" for number, sign in enumerate(signs))
        if len(text) > collection.forms[name].get("maxLength", len(text)):
            displayed += signs
            continue
        _, sight = await _written(lab, collection, name, text)
        whole = sight.answer.text[sight.answer.text.find(text[:20]) :] if sight else ""
        unseen = ""
        for number, sign in enumerate(signs if sight else ""):
            found = re.search(f"q{number}(.*?)z{number}", whole, re.DOTALL)
            unseen += "" if found else sign
            displayed += sign if found and found[1] != sign and _AS_DISPLAYED.fullmatch(found[1]) else ""
        displayed += "" if unseen and await _is_stored_only_up_to(lab, collection, name, unseen[0]) else unseen
    if displayed:
        shown = " ".join(ascii(each)[1:-1] for each in displayed)
        lab.note(f"{collection.finder.recipe.offer.label} may not show these as they are, so {name} gets none: {shown}")
    _, sight = await _written(lab, collection, name, text := f"{lab.fresh.name()}  x")
    folded = (
        r"|\s\s"
        if sight and text not in sight.text and len(text) <= collection.forms[name].get("maxLength", 99)
        else ""
    )
    ranges = "".join(_CLASSES.get(each, f"\\u{ord(each):04x}") for each in displayed)
    # Nor can prose tell a blank text from none.
    _exclude(collection, name, rf"^\s*${folded}" + f"|[{ranges}]" * bool(ranges))


async def _is_stored_only_up_to(lab: Lab, collection: Collection, name: str, sign: str) -> bool:
    """Whether the disk has the text before the sign and not the text behind it, which is then lost and not hidden."""
    start, end = lab.fresh.name(), lab.fresh.name()
    await _written(lab, collection, name, f"{start}{sign}{end}")
    return lab.is_lost_from_disk(end, beside=start)
