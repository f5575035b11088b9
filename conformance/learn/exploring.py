"""Try each offer on each collection, and as the creator of a new one."""

from collections.abc import Callable
from contextlib import suppress

from troth.conformance.learn.changing import operations_of, update_by_creator
from troth.conformance.learn.discovering import collection_made_by
from troth.conformance.learn.fields import learn_fields, request_key
from troth.conformance.learn.hints import (
    likeliest_first,
    names_a_kind,
    seems_to_read,
    seems_to_write,
    verbs_of,
)
from troth.conformance.learn.knowledge import Knowledge
from troth.conformance.learn.lab import Lab
from troth.conformance.learn.looking import parent_id, seen_specimen
from troth.conformance.learn.offers import Offer
from troth.conformance.learn.recipes import Recipe, send
from troth.conformance.learn.specimens import Collection, NotUnderstood, Operation
from troth.conformance.learn.trials import Setting
from troth.conformance.learn.unknown_ids import with_known_ids
from troth.conformance.learn.viewing import handle_slots, searches

_MOST_COLLECTIONS, _MOST_READS = 6, 5


class Explorer:
    def __init__(self, lab: Lab, known: Knowledge, say: Callable[[str], None], enough_at: float) -> None:
        """It runs out of time at the moment `enough_at`, unless it has found no collection by then."""
        self._lab, self._known, self._offers, self._say, self._enough_at = lab, known, known.offers, say, enough_at
        self.collections: list[Collection] = []
        self._explained: set[Offer] = set()
        self._tried: set[tuple[Offer, Collection | None]] = set()

    @property
    def tried(self) -> set[str]:
        """The labels of the offers that it has come to."""
        return {offer.label for offer, _ in self._tried}

    async def explore(self) -> None:
        lab = self._lab
        for offer in (each for each in self._offers if not seems_to_write(each)):
            if (
                not any(each.is_required for each in offer.slots)
                and not (answer := await send(lab, Recipe.plain(lab, offer))).seems_refused
            ):
                lab.openers.append(answer)
        lab.successes += lab.openers
        lab.revision_source = next(
            ((each.offer, place) for each in lab.openers if (place := each.revision_place)), None
        )

        await self._try_all(offers := sorted(self._offers, key=likeliest_first))
        # One such as "reopen" needs a state that a later one has brought about.
        bare = [each for each in offers if sum(e.is_required for e in each.slots) <= 1 and not seems_to_read(each)]
        self._tried -= {(offer, each) for offer in bare for each in self.collections if each.sets}
        await self._try_all(bare)

    async def _try_all(self, offers: list[Offer]) -> None:
        """With each new collection it begins again, since an earlier offer may be about that one."""
        known = None
        while known != (known := len(self.collections)):
            for offer in offers:
                await self._try(offer)
                if len(self.collections) != known:
                    break

    async def _try(self, offer: Offer) -> None:
        for collection in [*sorted(self.collections, key=lambda each: not each.parent), None]:
            if offer in self._explained or (offer, collection) in self._tried:
                continue
            self._say(offer.label)
            try:
                with self._known.own_faults_noted():
                    await (self._as_change(offer, collection) if collection else self._as_creator(offer))
            except NotUnderstood as reason:
                earlier = self._known.reasons.get(offer.label, "")
                if not earlier or (earlier.startswith("it refused") and str(reason) and collection):
                    self._known.reasons[offer.label] = str(reason)
            self._tried.add((offer, collection))

    async def _as_change(self, offer: Offer, collection: Collection) -> None:
        found, reason = list[Operation](), None
        try:
            found = await operations_of(self._lab, collection, offer)
        except NotUnderstood as error:
            reason = error
        adds_objects = any(each.kind == "add" and self._is_inside_objects(collection, each) for each in found)
        if (adds_objects or not found) and not collection.parent and not seems_to_read(offer):
            with suppress(NotUnderstood):
                return await self._as_creator_inside(
                    offer, collection, unless_bare=bool(found) and collection.finder.shows_fields
                )
        if not found:
            raise reason or NotUnderstood("")
        for operation, handle in ((each, each.handle) for each in found if each.kind == "add" and each.handle):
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
        if not slots or parent.is_id_listed or len(self.collections) >= _MOST_COLLECTIONS:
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
        if len(self.collections) >= _MOST_COLLECTIONS:
            raise NotUnderstood(f"{_MOST_COLLECTIONS} collections were known already")
        handles = {name for each in self.collections if not each.has_server_ids for name in each.handle_names}
        if "create" not in verbs_of(offer) and any(each.is_required and each.name in handles for each in offer.slots):
            return
        collection = await collection_made_by(self._lab, offer, self._offers)
        for known in self.collections:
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
        while any(each.name == collection.name for each in self.collections):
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
        self.collections.append(collection)
        lab.ends = min(lab.ends, self._enough_at)
        self._explained |= {offer, *(each.recipe.offer for each in collection.views)}
