"""Read a collection on a check's behalf."""

from collections.abc import Iterable
from functools import partial

from troth.conformance.cases.examples import valid_arguments
from troth.conformance.driver.caller import Caller
from troth.conformance.driver.convoy import Turn, at_once, pooled, traveller
from troth.conformance.driver.expect import assert_succeeded
from troth.conformance.driver.made_up import needs_example
from troth.conformance.findings import Crowded, Finding, Interference, Sign, Symptom, Undecided, Violation
from troth.conformance.model.events import Event, Outcome, Read, View
from troth.conformance.operations.calls import Call
from troth.conformance.operations.tools import ToolAdapter
from troth.contract.documents.values import Json, JsonObject, canonical

_MOST_PAGES_SEARCHED = 30
_MOST_IDS_SHARED = 100


class Lookup:
    def __init__(self, caller: Caller) -> None:
        self._caller, self._roles = caller, caller.subject.roles
        self._collection = self._roles.collection.name
        self._owned, self._remembered = caller.run.owned[self._collection], caller.run.remembered[self._collection]

    def query(
        self, tool: ToolAdapter, names: Iterable[str] | None = None, limit: int | None = None, **start: Json
    ) -> JsonObject:
        """The arguments of a get or a list. `start` has any other fields of a `Read`, such as its `position`."""
        read = Read(None if names is None else tuple(names), limit, **start)
        return self._roles.reader(tool).encode(read, valid_arguments(tool)[0])

    def outcome(self, call: Call) -> Outcome:
        return call.events[self._collection].outcome

    async def fetch(
        self, tool: ToolAdapter, names: Iterable[str] | None = None, limit: int | None = None, **asked: Json
    ) -> Call:
        """One page, which has to succeed."""
        return self._worked(await self._caller.call(tool, self.query(tool, names, limit, **asked)))

    async def found_by(self, searcher: ToolAdapter, word: str) -> dict[str, View]:
        return {view.name: view for call in await self.whole(searcher, word=word) for view in self.outcome(call).views}

    async def whole(self, tool: ToolAdapter, **asked: Json) -> list[Call]:
        """The pages of a read to its end. `asked` is its `word`, or what it is `narrowed_by`."""
        pages = await self.listing(tool, **asked)
        if self.outcome(pages[-1]).next is not None:
            raise Crowded(f"{tool.name} has too many pages to follow", remedy="check a smaller store")
        return pages

    async def revision(self) -> int:
        if not (source := self._roles.revision_source):
            raise Undecided("no read gives the collection's revision", remedy="declare `revision` in a tool's `reads`")
        with self._caller.recording.bookkeeping():
            self._remembered.revision = revision_in(await self.fetch(source, limit=1))
        return self._remembered.revision

    async def known_revision(self) -> int:
        return await self.revision() if self._remembered.revision is None else self._remembered.revision

    async def item_revision(self, name: str) -> Json:
        """For an item that is gone, the last one that it had."""
        if name in self._owned.stored:
            with self._caller.recording.bookkeeping():
                await self.get([name])
            if self._remembered.item_revisions.get(name) is None:
                raise Undecided("no read gave the item's revision", remedy="declare `itemRevision` in a tool's `reads`")
        return self._remembered.item_revisions.get(name)

    async def change_token(self) -> str:
        """Something that differs after anyone's write: the revision, or else which items there are."""
        if self._roles.revision_source:
            return str(await self.revision())
        return canonical([self.outcome(each).listed for each in await self.listing()]) if self._roles.lister else ""

    async def get(self, names: Iterable[str]) -> dict[str, View]:
        """Those of the items that exist."""
        finder, wanted = self._roles.finder, list(dict.fromkeys(names))
        by_id = [each for each in wanted if self._owned.id_of(each) is not None and self._roles.reader(finder).gets]
        found = await self._with_others(finder, by_id)
        # An item that the server never acknowledged has no id to ask for, but a listing shows its marker.
        lister = finder if self._roles.reader(finder).lists else self._roles.lister
        if (others := [each for each in wanted if each not in by_id]) and lister:
            found |= await self.search(others, lister)
        self._remembered.item_revisions |= {name: view.revision for name, view in found.items()}
        return found

    async def get_with(self, tool: ToolAdapter, names: Iterable[str]) -> dict[str, View]:
        """Those of the items that another read than the usual one shows."""
        if not self._roles.reader(tool).gets:
            return await self.search(list(names), tool)
        return await self._by_id(tool, [each for each in names if self._owned.id_of(each) is not None])

    async def search(self, names: list[str], lister: ToolAdapter | None = None) -> dict[str, View]:
        """Those of the items that a listing shows, in its order."""
        pages = await self.listing(lister)
        views = [view for call in pages for view in self.outcome(call).views if view.name in names]
        if len(found := {view.name: view for view in views}) != len(views):
            message, blamed = "A listing gave an item twice.", ["state", "cursor"]
            raise Violation(message, "each item once", "a repeat", explained_by=blamed, may_be_interference=True)
        absent = tuple(each for each in names if each not in found)
        self._require_room_for(absent)
        if self.outcome(pages[-1]).may_omit:
            has_no_id = any(each.creates and each.writer and not each.writer.gives_ids for each in self._roles.writers)
            if any(each in self._owned.stored or (has_no_id and self._owned.id_of(each) is None) for each in absent):
                message = f"{pages[-1].tool.name} may leave items out, so one that it does not show may still be there"
                raise Crowded(message, remedy="declare its `paging`, or a read by id")
        elif self.outcome(pages[-1]).next is None:
            # No single page shows that an item is missing, but together they do.
            whole = Event(Read(absent), Outcome("ok", absent=absent), pages[0].started, pages[-1].ended, pages[-1])
            self._caller.recording.histories[self._collection].append(whole)
        elif any(each in self._owned.stored for each in absent):
            remedy = "check a smaller store, or declare a read by id"
            raise Undecided("the store is too large to search, and no tool reads an item by its id", remedy=remedy)
        return found

    async def listing(self, lister: ToolAdapter | None = None, **asked: Json) -> list[Call]:
        if not (lister := lister or self._roles.lister):
            raise Undecided(f"no tool lists {self._collection}", remedy="declare `reads` on a tool that does")
        pager = self._roles.reader(lister).pager
        pages = [await self.fetch(lister, limit=pager.largest_limit if pager else None, **asked)]
        while pager and (position := self.outcome(pages[-1]).next) and len(pages) < _MOST_PAGES_SEARCHED:
            query = self.query(lister, limit=pager.largest_limit, position=position, **asked)
            call = await self._caller.call(lister, query)
            if call.has(pager.stale_error):
                raise Interference
            pages.append(assert_succeeded(call))
        return pages

    async def _with_others(self, finder: ToolAdapter, names: list[str]) -> dict[str, View]:
        """In a convoy, one read may serve several cases. If it goes wrong, each makes its own."""
        reader, recording = self._roles.reader(finder), self._caller.recording

        async def serve(parts: list[list[str]]) -> list[tuple[dict[str, View], list[Call]] | None]:
            before = len(recording.calls)
            try:
                found = await self._by_id(finder, list(dict.fromkeys(name for part in parts for name in part)))
            except Finding:
                return [None] * len(parts)
            return [({n: each for n, each in found.items() if n in part}, recording.calls[before:]) for part in parts]

        page = min(reader.most_ids or _MOST_IDS_SHARED, _MOST_IDS_SHARED)
        pool = (finder.name, self._collection)
        if not (names and (shared := await pooled(Turn.QUIET, pool, names, len(names) / page, serve))):
            return await self._by_id(finder, names)
        for call in (each for each in shared[1] if each not in recording.calls):
            recording.add(call)
        return shared[0]

    async def _by_id(self, finder: ToolAdapter, names: list[str]) -> dict[str, View]:
        """It asks again for the items that a page left out, so that a fault in paging stays a fault in paging."""
        found, size = dict[str, View](), self._roles.reader(finder).most_ids or len(names)
        while names:
            parts = [names[start : start + size] for start in range(0, len(names), size)]
            # In a convoy the parts overlap, and are cut down to what a page has been seen to hold.
            parts = parts if traveller() else parts[:1]
            pages = await at_once(partial(self._page_by_id, finder, each) for each in parts)
            found |= {name: view for page, _ in pages for name, view in page.items()}
            settled = {name for _, each in pages for name in each}
            if traveller():
                size = min([size, *(len(e) for (_, e), part in zip(pages, parts, strict=True) if len(e) < len(part))])
            names = [each for each in names if each not in settled]
        return found

    async def _page_by_id(self, finder: ToolAdapter, asked: list[str]) -> tuple[dict[str, View], set[str]]:
        """The items that one read shows, and the names that need not be asked for again."""
        reader, call = self._roles.reader(finder), await self._caller.call(finder, self.query(finder, asked))
        if call.made_up and any(each in self._owned.stored for each in asked):
            raise needs_example(call)
        outcome = self.outcome(call if call.has(reader.if_missing) else self._worked(call))
        page = {view.name: view for view in outcome.views if view.name in asked}
        # An id that the server has given again shows the item that has it now.
        was_taken = any(self._owned.id_of(each) is None for each in asked)
        if len(page) != len(outcome.listed) and not was_taken:
            message = "A read by id gave an item twice, or one that was not asked for."
            expected, actual = f"{len(page)} of the items", f"{len(outcome.listed)} items"
            raise Violation(message, expected, actual, symptom=Symptom(Sign.WRONG_ITEMS), explained_by=["state"])
        self._require_room_for(outcome.absent)
        missing = (call.ok and reader.missing_ids(call.body)) or []
        return page, {*(page or asked), *(each for each in outcome.absent if self._owned.id_of(each) in missing)}

    def _require_room_for(self, absent: Iterable[str]) -> None:
        if any(map(self._owned.may_be_dropped, absent)):
            kept = self._roles.collection.keeps_latest
            message = f"the server keeps only its latest {kept} items, so one that is gone may have been dropped"
            raise Crowded(message, remedy="let the server keep more, and raise `keepsLatest`")

    def _worked(self, call: Call) -> Call:
        self._caller.run.good_reads[call.tool] = assert_succeeded(call)
        return call


def revision_in(call: Call) -> int:
    if type(revision := call.outcome.revision) is not int:
        symptom = Symptom(Sign.RESULT_FORM, "no revision")
        raise Violation("The result has no revision.", "an integer", "none", symptom=symptom, explained_by=["state"])
    return revision
