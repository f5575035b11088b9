"""One call about a new item, with what a read showed of that item before and after."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from troth.conformance.learn.answers import Answer
from troth.conformance.learn.hints import suggests
from troth.conformance.learn.lab import Lab
from troth.conformance.learn.looking import at, look, seen_specimen
from troth.conformance.learn.offers import Slot
from troth.conformance.learn.recipes import Bound, Recipe, persist, send
from troth.conformance.learn.specimens import Collection, Mode, Operation, Sight, Specimen
from troth.conformance.learn.tracers import shows
from troth.conformance.learn.viewing import parent_slot_of
from troth.contract.documents.values import Json, walk
from troth.contract.draft.offers import words

_TRIES = 5


@dataclass(frozen=True)
class Setting:
    """An offer, with one of its arguments taken for the id of a collection's item."""

    lab: Lab
    collection: Collection
    handle: Slot

    def revision_slot(self, recipe: Recipe, sight: Sight) -> Slot | None:
        """A required argument that is named like the version which the item shows."""
        for slot in (
            each for each in recipe.forms if suggests(each, "revision") and not self.collection.creator.revision
        ):
            for place, value in walk(sight.entry):
                if (
                    place
                    and type(value) in (str, int)
                    and 0 not in place
                    and words(str(place[-1]))[-1:] == words(slot.name)[-1:]
                ):
                    self.collection.item_revision = place
                    return slot
        return None

    def aim(self, recipe: Recipe, specimen: Specimen, sight: Sight | None = None) -> dict[Slot, Json]:
        bound = {self.handle: specimen.id}
        if parent := parent_slot_of(self.collection, recipe.offer, is_write=True):
            bound[parent] = specimen.parent
        if sight and (slot := self.revision_slot(recipe, sight)):
            bound[slot] = at(sight.entry, self.collection.item_revision or ())
        return bound

    async def trial(
        self,
        recipe: Recipe,
        bound: Bound | None = None,
        *,
        held: Iterable[Slot] = (),
        given: Mapping[str, Json] | None = None,
        preparation: Operation | None = None,
        tries: int = _TRIES,
    ) -> "Trial":
        """The arguments that are `held` get what the item holds in the fields of their names."""
        spare, self.collection.spare = self.collection.spare, None
        is_usual = not (given or preparation)
        has_spare = spare is not None and is_usual and spare[0] == self.lab.stores
        specimen, before = spare[1:] if spare and has_spare else await seen_specimen(self.lab, self.collection, given)
        before = (preparation and await apply(self.lab, self.collection, preparation, specimen)) or before
        fixed = {**self.aim(recipe, specimen, before), **{each: specimen.values[each.name] for each in held}}
        recipe, answer = await persist(self.lab, recipe, {**fixed, **(bound or {})}, tries)
        after = await look(self.lab, self.collection.finder, specimen, answer.values.values())
        if is_usual and answer.seems_refused and after and after.text == before.text:
            self.collection.spare = self.lab.stores, specimen, after
        return Trial(self, recipe, specimen, before, answer, after, preparation)


@dataclass(frozen=True)
class Trial:
    setting: Setting
    recipe: Recipe
    specimen: Specimen
    before: Sight
    answer: Answer
    after: Sight | None
    preparation: Operation | None = None

    @property
    def sent_texts(self) -> list[Slot]:
        """The arguments that got a text of their own."""
        aim = self.setting.aim(self.recipe, self.specimen, self.before)
        forms = self.recipe.forms
        return [
            each
            for each in forms
            if each not in aim and forms[each].get("type") == "string" and not suggests(each, "key")
        ]

    @property
    def shown_texts(self) -> list[Slot]:
        return [each for each in self.sent_texts if self.after and occurs(self.after.text, self.answer.values[each])]

    async def again(self, bound: Bound | None = None) -> "Trial":
        """Another call about the same item."""
        setting, before = self.setting, self.after or self.before
        answer = await send(
            setting.lab, self.recipe, {**setting.aim(self.recipe, self.specimen, before), **(bound or {})}
        )
        sent = [*self.answer.values.values(), *answer.values.values()]
        after = await look(setting.lab, setting.collection.finder, self.specimen, sent)
        return Trial(setting, self.recipe, self.specimen, before, answer, after, self.preparation)

    def operation(self, mode: Mode, evidence: str, fields: dict[Slot, str] | None = None, **words: Json) -> Operation:
        setting = self.setting
        setting.lab.successes.append(self.answer)
        item_revision = setting.revision_slot(self.recipe, self.before)
        return Operation(
            replace(self.recipe, revision=None) if item_revision else self.recipe,
            mode,
            self.answer,
            evidence,
            setting.handle,
            parent_slot_of(setting.collection, self.recipe.offer, is_write=True),
            fields or {},
            words,
            item_revision=item_revision,
            preparation=self.preparation,
        )


def occurs(text: str, value: Json) -> bool:
    """A tracer, or else a date."""
    return shows(text, value) or (isinstance(value, str) and bool(value) and value in text)


async def apply(lab: Lab, collection: Collection, operation: Operation, specimen: Specimen) -> Sight | None:
    """Use a known operation on an item. What it adds joins the specimen's values."""
    assert operation.handle
    setting, before = Setting(lab, collection, operation.handle), await look(lab, collection.finder, specimen)
    answer = await send(lab, operation.recipe, setting.aim(operation.recipe, specimen, before))
    if answer.seems_refused:
        lab.refusals.append(answer)
        return None
    for slot, name in operation.fields.items() if operation.words.get("to") in ("set", "list") else ():
        added = answer.values[slot]
        specimen.values[name] = [*specimen.values.get(name, ()), *(added if slot.is_many else [added])]
    return await look(lab, collection.finder, specimen)
