"""The order of the experiments."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

from troth.conformance.client.target import Unreachable
from troth.conformance.findings import own_fault
from troth.conformance.learn.changing import operations_of, update_by_creator
from troth.conformance.learn.constants import independent_sets
from troth.conformance.learn.coverage import drop_listings_that_need_items, measure_listings
from troth.conformance.learn.discovering import collection_made_by
from troth.conformance.learn.fields import learn_fields, request_key
from troth.conformance.learn.habits import learn_habits, note_kept_revisions, provoke_refusals
from troth.conformance.learn.hints import (
    admits_forgetting,
    likeliest_first,
    names_a_kind,
    seems_to_read,
    seems_to_write,
    suggests,
    verbs_of,
)
from troth.conformance.learn.lab import Lab, OutOfTime
from troth.conformance.learn.looking import look, parent_id, seen_specimen
from troth.conformance.learn.offers import Offer, offers_of
from troth.conformance.learn.recipes import Recipe, send
from troth.conformance.learn.specimens import Collection, NotUnderstood, Operation
from troth.conformance.learn.survey import Survey, survey
from troth.conformance.learn.trials import Setting
from troth.conformance.learn.unkept import unkept_collection
from troth.conformance.learn.unknown_ids import with_known_ids
from troth.conformance.learn.viewing import handle_slots, searches
from troth.contract.documents.values import walk
from troth.contract.draft.files import TOOL_NAME

_MOST_COLLECTIONS, _MOST_READS = 6, 5
_SHARE_FOR_EXPLORING = 0.45
_OUT_OF_TIME = "the time for learning was up before it was tried"


@dataclass
class Knowledge:
    """What the experiments have shown."""

    offers: list[Offer]
    surveys: dict[Collection, Survey] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)
    """Why an offer was not understood, by its label."""
    is_durable: bool = False
    fault: str | None = None


class Learner:
    def __init__(self, lab: Lab, say: Callable[[str], None]) -> None:
        self._lab, self._say = lab, say
        listed = (
            each for name, each in lab.client.tools.items() if TOOL_NAME.fullmatch(name) and each.get("name") == name
        )
        self._offers = [offer for each in listed for offer in offers_of(each)]
        self._known = Knowledge(self._offers)
        self._collections: list[Collection] = []
        self._explained: set[Offer] = set()
        self._tried: set[tuple[Offer, Collection | None]] = set()

    async def learn(self) -> Knowledge:
        lab, ends = self._lab, self._lab.ends
        lab.ends = time.monotonic() + (ends - time.monotonic()) * _SHARE_FOR_EXPLORING
        with suppress(OutOfTime):
            await self._explore()
            with suppress(NotUnderstood):
                self._known.surveys |= [] if self._collections else [await unkept_collection(lab, self._offers)]
            if not (self._collections or self._known.surveys):
                # Names and descriptions may mislead.
                self._offers[:] = [replace(each, is_taken_at_its_word=False) for each in self._offers]
                await self._explore()
        lab.ends = ends
        # What worked only because of something that a tool has set meanwhile would fail in the checks.
        await lab.reset()
        for collection in self._collections:
            with suppress(NotUnderstood, OutOfTime):
                await drop_listings_that_need_items(lab, collection)
        for collection in self._collections:
            self._say(f"how {collection.name} read back")
            try:
                with self._own_faults_noted():
                    await self._finish(collection)
            except (NotUnderstood, OutOfTime) as error:
                self._known.reasons |= dict.fromkeys(collection.labels, str(error) or _OUT_OF_TIME)
        self._say("what a restart keeps")
        lab.ends = float("inf")
        await self._learn_durability()
        tried = {offer for offer, _ in self._tried}
        for offer in self._offers:
            usual = "no call that was tried wrote or showed an item" if offer in tried else _OUT_OF_TIME
            self._known.reasons[offer.label] = (
                lab.silent.get(offer.label) or self._known.reasons.get(offer.label) or usual
            )
        return self._known

    async def _explore(self) -> None:
        lab = self._lab
        for offer in (each for each in self._offers if not seems_to_write(each)):
            if (
                not any(each.is_required for each in offer.slots)
                and not (answer := await send(lab, Recipe.plain(lab, offer))).seems_refused
            ):
                lab.openers.append(answer)
        lab.successes += lab.openers
        numbers = ((e.offer, place) for e in lab.openers for place, each in walk(e.body) if type(each) is int)
        lab.revision_source = next((e for e in numbers if 0 not in e[1] and suggests(str(e[1][-1]), "revision")), None)

        await self._try_all(offers := sorted(self._offers, key=likeliest_first))
        # One such as "reopen" needs a state that a later one has brought about.
        bare = [each for each in offers if sum(e.is_required for e in each.slots) <= 1 and not seems_to_read(each)]
        self._tried -= {(offer, each) for offer in bare for each in self._collections if each.sets}
        await self._try_all(bare)

    async def _try_all(self, offers: list[Offer]) -> None:
        """With each new collection it begins again, since an earlier offer may be about that one."""
        known = None
        while known != (known := len(self._collections)):
            for offer in offers:
                await self._try(offer)
                if len(self._collections) != known:
                    break

    async def _try(self, offer: Offer) -> None:
        for collection in [*sorted(self._collections, key=lambda each: not each.parent), None]:
            if offer in self._explained or (offer, collection) in self._tried:
                continue
            self._say(offer.label)
            try:
                with self._own_faults_noted():
                    await (self._as_change(offer, collection) if collection else self._as_creator(offer))
            except NotUnderstood as reason:
                earlier = self._known.reasons.get(offer.label, "")
                if not earlier or (earlier.startswith("it refused") and str(reason) and collection):
                    self._known.reasons[offer.label] = str(reason)
            self._tried.add((offer, collection))

    @contextmanager
    def _own_faults_noted(self) -> Iterator[None]:
        """A server may answer in any way at all, and what trips up one experiment need not end the others."""
        try:
            yield
        except (LookupError, TypeError, ValueError, AttributeError, AssertionError) as error:
            self._known.fault = own_fault(error)
            raise NotUnderstood(self._known.fault.rstrip(".")) from error

    async def _as_change(self, offer: Offer, collection: Collection) -> None:
        found, reason = list[Operation](), None
        try:
            found = await operations_of(self._lab, collection, offer)
        except NotUnderstood as error:
            reason = error
        adds_objects = any(each.mode == "add" and self._is_inside_objects(collection, each) for each in found)
        if (adds_objects or not found) and not collection.parent and not seems_to_read(offer):
            with suppress(NotUnderstood):
                return await self._as_creator_inside(
                    offer, collection, unless_bare=bool(found) and collection.finder.shows_fields
                )
        if not found:
            raise reason or NotUnderstood("")
        for operation, handle in ((each, each.handle) for each in found if each.mode == "add" and each.handle):
            specimen, sight = await seen_specimen(self._lab, collection)
            aim = Setting(self._lab, collection, handle).aim(operation.recipe, specimen, sight)
            operation.key = await request_key(self._lab, operation.recipe, aim)
        collection.operations += found
        self._explained.add(offer)
        return None

    @staticmethod
    def _is_inside_objects(collection: Collection, add: Operation) -> bool:
        [name] = add.fields.values()
        return name not in collection.fields and (name not in collection.places or 0 in collection.places[name])

    async def _as_creator_inside(self, offer: Offer, parent: Collection, *, unless_bare: bool) -> None:
        """What is only ever added to its parent is checked more closely as a field of that."""
        slots = [
            each
            for each in handle_slots(parent, offer)
            if 0 not in each.place and not each.is_many and (each.is_required or offer.shares_its_slots)
        ]
        if not slots or parent.is_id_listed or len(self._collections) >= _MOST_COLLECTIONS:
            raise NotUnderstood("")
        child = await collection_made_by(self._lab, offer, self._offers, parent, slots[0])
        is_only_text = not child.has_server_ids and all(each.root is None and not each.handle for each in child.views)
        is_only_text = is_only_text and (unless_bare or bool(child.labels & parent.labels))
        if is_only_text or (unless_bare and not (child.has_server_ids and self._has_own_tools(child))):
            raise NotUnderstood("")
        await self._adopt(child)

    def _has_own_tools(self, child: Collection) -> bool:
        parent_names = child.parent.handle_names if child.parent else set()
        slots = (slot for each in self._offers for slot in handle_slots(child, each) if slot.name not in parent_names)
        return any(each.name.lower().startswith(child.name[:4]) and each.name not in child.fields for each in slots)

    async def _as_creator(self, offer: Offer) -> None:
        if seems_to_read(offer) and not (await send(self._lab, Recipe.plain(self._lab, offer))).changed_files:
            return
        if len(self._collections) >= _MOST_COLLECTIONS:
            raise NotUnderstood(f"{_MOST_COLLECTIONS} collections were known already")
        handles = {name for each in self._collections if not each.has_server_ids for name in each.handle_names}
        if "create" not in verbs_of(offer) and any(each.is_required and each.name in handles for each in offer.slots):
            return
        collection = await collection_made_by(self._lab, offer, self._offers)
        for known in self._collections:
            if (known.finder.recipe.offer, known.finder.root) == (
                collection.finder.recipe.offer,
                collection.finder.root,
            ) and collection.finder.handle:
                raise NotUnderstood(f"it creates {known.name} too, and one way to do so is checked")
        await self._adopt(collection)

    async def _adopt(self, collection: Collection) -> None:
        lab, offer = self._lab, collection.creator.offer
        arrays = (each.root[-2] for each in collection.views if each.root and each.root[1:] and 0 in each.root)
        collection.name = next((str(each) for each in arrays if names_a_kind(str(each))), collection.name)
        while any(each.name == collection.name for each in self._collections):
            collection.name += "2"
        await learn_fields(lab, collection)
        used = {each.recipe.offer for each in collection.views if each.handle}
        unused = [each for each in self._offers if each is not offer and each not in used]
        collection.views = [*collection.views[:_MOST_READS], *(await searches(lab, collection, unused))[:2]]
        specimen, _ = await seen_specimen(lab, collection)
        evidence = f"the texts that it was given showed in {collection.finder.recipe.offer.label}"
        fields = {slot: name for name, slot in collection.fields.items()}
        creator = Operation(
            collection.creator, "create", specimen.answer, evidence, None, collection.parent_slot, fields
        )
        inside = {collection.parent_slot: await parent_id(lab, collection)} if collection.parent_slot else {}
        creator.key = await request_key(lab, collection.creator, inside)
        collection.operations = [creator]
        if not collection.has_server_ids:
            setting = Setting(lab, collection, collection.name_slot)
            collection.operations = await with_known_ids(
                setting, creator, await update_by_creator(setting, collection.creator)
            )
        self._collections.append(collection)
        self._explained |= {offer, *(each.recipe.offer for each in collection.views)}

    async def _finish(self, collection: Collection) -> None:
        lab = self._lab
        if collection.parent and collection.parent not in self._known.surveys:
            raise NotUnderstood(f"its items lie inside {collection.parent.name}, which were not understood")
        before = collection.labels
        await seen_specimen(lab, collection)
        sets = await independent_sets(lab, collection)
        collection.operations = [each for each in collection.operations if each.mode != "set" or each in sets]
        await note_kept_revisions(lab, collection)
        await learn_habits(lab, collection)
        found = await survey(lab, collection)
        await measure_listings(lab, collection)
        await provoke_refusals(lab, collection)
        self._known.surveys[collection] = found
        for label in before:
            self._known.reasons[label] = (
                f"it is about {collection.name}, but could not be declared beside their other tools"
            )

    async def _learn_durability(self) -> None:
        """A server that keeps nothing on disk promises nothing. One that writes an item there has to give it back."""
        lab, known = self._lab, self._known
        written = {}
        for collection in known.surveys:
            with suppress(NotUnderstood):
                written[collection] = (await seen_specimen(lab, collection))[0], lab.stores
        specimens = {each: specimen for each, (specimen, store) in written.items() if store == lab.stores}
        if not specimens:
            known.is_durable = any(each.creations[0].answer.changed_files for each in known.surveys.values())
            return
        replica = lab.client.replicas[0]
        await replica.stop()
        on_disk = {each for each, specimen in specimens.items() if lab.is_on_disk(specimen.name)}
        try:
            await lab.client.start(replica)
        except Unreachable:
            known.is_durable = True
            return
        kept = {each for each, specimen in specimens.items() if await look(lab, each.finder, specimen)}
        by_design = {each for each in specimens if each not in kept and admits_forgetting(each.creator.offer)}
        known.is_durable = bool((kept | on_disk) - by_design)
        for collection in by_design if known.is_durable else ():
            del known.surveys[collection]
            known.reasons |= dict.fromkeys(
                collection.labels, ("its items are not meant to outlast a restart, unlike the others")
            )
        known.surveys = {
            each: found for each, found in known.surveys.items() if not each.parent or each.parent in known.surveys
        }
        if not known.is_durable:
            lab.note("It keeps nothing on disk, so all is gone after a restart. If it should, point its data at {tmp}.")
