"""Writes that carry no text, such as "complete". What they do shows in the difference between two reads."""

import re
from collections.abc import Iterator
from dataclasses import replace

from troth.conformance.learn.coverage import reconcile_views
from troth.conformance.learn.hints import says_finish, suggests
from troth.conformance.learn.lab import Lab
from troth.conformance.learn.looking import at, places_of, seen_specimen, stranger
from troth.conformance.learn.prose import changed_span
from troth.conformance.learn.recipes import send
from troth.conformance.learn.specimens import Collection, NotUnderstood, Operation, Sight
from troth.conformance.learn.tracers import tracers_in
from troth.conformance.learn.trials import Trial, apply, occurs
from troth.contract.documents.values import Json, JsonObject, Location, compact, same

_MOMENT = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:|^1[0-9]{9}")
_BLANK: tuple[Json, ...] = (None, "", [], {})
_UNFINISHED = re.compile(r"\b(?:open|pending|todo|active|incomplete)\b|(?<=\[) (?=\])", re.IGNORECASE)
_MOST_SETS = 6


def _leaves(entry: Json, place: Location = ()) -> Iterator[tuple[Location, Json]]:
    for name, each in entry.items() if isinstance(entry, dict) else ():
        yield from _leaves(each, (*place, name)) if isinstance(each, dict) and each else [((*place, name), each)]


def _changes(before: Json, after: Json) -> dict[Location, Json]:
    """Without clocks, versions and whatever differs from one item to the next."""
    changed = {place: each for place, each in _leaves(after) if not same(at(before, place), each)}
    return {
        place: each
        for place, each in changed.items()
        if not (_MOMENT.search(compact(each)) or tracers_in(each) or suggests(str(place[-1]), "revision"))
    }


async def as_set(trial: Trial) -> Operation | None:
    if not trial.after or trial.after.text == trial.before.text or not trial.setting.collection.finder.shows_fields:
        return None
    repeat = await trial.again()
    other = await trial.setting.trial(trial.recipe, preparation=trial.preparation, tries=0)
    if not (repeat.after and other.after):
        return None
    find = _in_prose if trial.after.entry is None else _in_json
    first, elsewhere = find(trial, trial.before, trial.after), find(other, other.before, other.after)
    moved_on = find(repeat, trial.after, repeat.after)
    alike = {name: each for name, each in first.items() if name in elsewhere and same(elsewhere[name], each)}
    constants = {name: each for name, each in alike.items() if name not in moved_on}
    # A repeat that undoes the first call is a fault only where the tool calls itself idempotent.
    undone = {name: each for name, each in alike.items() if name in moved_on and type(each) in (bool, str)}
    constants = constants or (undone if trial.recipe.offer.hints.get("idempotentHint") is True else {})
    if alike and not constants:
        raise NotUnderstood(f"each call changes {min(alike)} again, and a contract has no word for that")
    if not constants:
        return None
    await reconcile_views(trial.setting.lab, trial.setting.collection, trial.specimen, trial.recipe.offer)
    return _declared(trial, constants, trial.after, "two items both came to show")


def _declared(trial: Trial, constants: JsonObject, after: Sight, evidence: str) -> Operation:
    shown = ", ".join(f"{name} = {compact(each)}" for name, each in constants.items())
    operation = trial.operation("set", f"{evidence} {shown}", sets=constants)
    operation.before_and_after = trial.before, after
    return operation


def _in_json(trial: Trial, before: Sight, after: Sight) -> JsonObject:
    collection, changes = trial.setting.collection, _changes(before.entry, after.entry)
    for name, place in collection.places.items():
        old, new = at(before.entry, place), at(after.entry, place)
        if name in trial.specimen.values and not same(old, new) and occurs(compact(new), trial.specimen.values[name]):
            raise NotUnderstood(f"it rewrites the text of {name}, and a contract has no word for how")
    # What it erases beside its work is not what it is for.
    changes = {place: each for place, each in changes.items() if each not in _BLANK} or changes
    names = {place: name for name, place in collection.places.items()}
    for place in changes:
        name = names.setdefault(
            place, str(place[-1]) if place[-1] not in collection.places else "_".join(map(str, place))
        )
        collection.places.setdefault(name, place)
    return {names[place]: each for place, each in changes.items()}


def _in_prose(_trial: Trial, before: Sight, after: Sight) -> JsonObject:
    span = changed_span(before.text, after.text)
    return {span.label: span.new} if span else {}


async def as_unkept_set(trial: Trial) -> Operation | None:
    """By what its reply shows of the item, or else by its saying that it finishes one."""
    setting, before, answer = trial.setting, trial.before, trial.answer
    unknown = await send(
        setting.lab, trial.recipe, setting.aim(trial.recipe, stranger(setting.lab, trial.specimen, setting.collection))
    )
    if unknown.shape == answer.shape or not trial.after or trial.after.text != before.text:
        return None
    for place in places_of(answer.body, trial.specimen.name)[:1] if before.entry else ():
        echo = at(answer.body, place[:-1])
        known = {name: each for name, each in echo.items() if name in before.entry} if isinstance(echo, dict) else {}
        flags = {name: each for name, each in known.items() if isinstance(each, bool | str)}
        if constants := _in_json(trial, before, replace(before, entry=before.entry | flags)):
            return _declared(trial, constants, before, "its reply, and no read after it, showed")
    if not says_finish(trial.recipe.offer) or (answer.changed_files and await _changes_a_byte(trial)):
        return None
    if before.entry is None:
        finished = replace(before, text=_UNFINISHED.sub("done", before.text, count=1))
        constants = _in_prose(trial, before, finished)
    else:
        states = (
            {name: each for name, each in before.entry.items() if suggests(name, "state")}
            if isinstance(before.entry, dict)
            else {}
        )
        done = {
            name: True if each is False else "done"
            for name, each in states.items()
            if each is False or _UNFINISHED.fullmatch(str(each))
        }
        finished, constants = (
            before,
            _in_json(trial, before, replace(before, entry=before.entry | done)) if done else {},
        )
    return _declared(trial, constants, finished, "it acknowledged, and no read then showed") if constants else None


async def _changes_a_byte(trial: Trial) -> bool:
    """A file may be saved again as it was."""
    setting, lab = trial.setting, trial.setting.lab
    specimen, sight = await seen_specimen(lab, setting.collection)
    before = dict(lab.contents())
    await send(lab, trial.recipe, setting.aim(trial.recipe, specimen, sight))
    return dict(lab.contents()) != before


async def independent_sets(lab: Lab, collection: Collection) -> list[Operation]:
    """Those that the contract can hold together. Where one status undoes another by design, only the first is kept."""
    kept: list[Operation] = []
    for operation in collection.sets:
        if len(kept) < _MOST_SETS and all([await _agree(lab, collection, operation, each) for each in kept]):
            kept.append(operation)
    return kept


async def _agree(lab: Lab, collection: Collection, one: Operation, other: Operation) -> bool:
    if collection.finder.root is None:
        return set(one.words["sets"]) == set(other.words["sets"])
    for first, second in ((one, other), (other, one)):
        specimen, _ = await seen_specimen(lab, collection)
        if await apply(lab, collection, first, specimen) and (sight := await apply(lab, collection, second, specimen)):
            wanted = first.words["sets"] | second.words["sets"]
            if not all(same(at(sight.entry, collection.places[name]), each) for name, each in wanted.items()):
                return False
    return True
