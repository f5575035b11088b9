"""A search looks at the whole of a text, and not at a preview of it."""

from collections.abc import Iterator
from contextlib import suppress

from troth.conformance.cases.case import Case
from troth.conformance.cases.criteria import Way
from troth.conformance.cases.long_texts import room_in, with_long_text
from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.checks.filters import FILTER
from troth.conformance.checks.registry import check
from troth.conformance.checks.side_effects import EVERY_READ
from troth.conformance.checks.state import CREATE
from troth.conformance.driver.assortment import Assortment, wrong_answer
from troth.conformance.driver.store import Store
from troth.conformance.findings import Caution, NotApplicable, Undecided
from troth.conformance.operations.narrowing import QUERY

_PLACES = ("at the start", "in the middle", "at the end")


def searches(subject: ToolUnderTest) -> bool:
    return subject.tool.effect == "read" and subject.reader is not None and bool(subject.reader.searched)


def long_fields(subject: ToolUnderTest) -> Iterator[Case[tuple[Way, str]]]:
    reader, collection = subject.roles.reader(subject.tool), subject.roles.collection
    assert reader.narrowing.query
    for field in reader.searched:
        # Prose may show just the part of a text around the word, and so not the mark by which the item is known.
        is_name = field == collection.name_field and (reader.is_prose or not collection.has_server_ids)
        if not is_name and room_in(subject.items, field):
            yield Case(field, (Way(subject.tool, (reader.narrowing.query.name,)), field))


@check("state/search-whole-text", searches, cases=long_fields, builds_on=(CREATE, EVERY_READ, FILTER))
async def search_whole_text(store: Store, case: tuple[Way, str]) -> None:
    """A search finds a word at the start, in the middle and at the end of a long text, in each field that it has."""
    items, field = await Assortment.of(store, case[0]), case[1]
    if field not in items.searchable:
        raise NotApplicable(f"{field} cannot be given words")
    name = await _stored_with_words(items, field)

    for place, word in zip(_PLACES, items.values[QUERY], strict=True):
        with store.recording.bookkeeping():
            if name in items.own_in(pages := await items.read(items.asking({QUERY: [word]}))):
                continue
            items.require_that_none_may_be_left_out(pages, [name])
            # Such a contract, as one learned from short texts, does not say how long a text the server is made for.
            finding = wrong_answer if store.subject.is_held_to_its_schema else Caution
            raise finding(f"{store.tool.name} misses {word}, {place} of a long text in {field}.", name, "not found")


async def _stored_with_words(items: Assortment, field: str) -> str:
    """The longest text that the server keeps. Whether it may refuse or change a longer one is judged elsewhere."""
    store, shown = items.store, [*items.store.recording.shown]
    for longer in with_long_text(store.items, store.new_item(), field, items.values[QUERY]):
        item = store.items.named(longer, store.fresh.name())
        with suppress(Undecided):
            [name] = await items.add({}, base=item)
            with store.recording.bookkeeping():
                view = (await store.reads.get([name])).get(name)
            if view and not store.roles.model.items.mismatch(view.fields | {field: item[field]}, view):
                return name
        store.recording.show_only(shown)
    remedy = "give the field the `maxLength` that the server keeps, or cover it in a scenario"
    raise Undecided(f"no long text could be stored in {field}", remedy=remedy)
