"""Stored items that differ in what a read narrows by, and which of them each narrowed read must give."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass

from troth.conformance.cases.criteria import Way, candidates, created_with, later_write, members
from troth.conformance.driver.changes import least_patch
from troth.conformance.driver.expect import as_a_control
from troth.conformance.driver.store import Store
from troth.conformance.findings import Crowded, Undecided, Violation, judged_elsewhere
from troth.conformance.model.events import Kind
from troth.conformance.operations.calls import Call
from troth.conformance.operations.narrowing import QUERY, Criterion
from troth.contract.documents.values import Json, JsonObject, canonical, compact

Values = Mapping[str, Sequence[Json]]
"""By field: those that an item holds, or those of which a read wants any."""

_MOST_VALUES = 3
_IN_A_SCENARIO = "cover it in a scenario"


def wrong_answer(message: str, expected: Json, actual: Json) -> Violation:
    """For a read of items that a plain one has shown to be stored as they should."""
    return Violation(message, expected, actual, loses_nothing=True)


@dataclass(frozen=True)
class Selection:
    arguments: tuple[tuple[str, Json], ...]
    """By the names of their criteria."""
    wanted: Values

    def __str__(self) -> str:
        return " and ".join(f"{name} = {compact(value)}" for name, value in self.arguments) or "no filter"


class Assortment:
    """Items vary in the criteria of one way to read. In those that no call can leave out, they are all alike."""

    def __init__(self, store: Store, way: Way) -> None:
        self.store, self.tool, self._reader = store, way.tool, store.roles.reader(way.tool)
        narrowing = self._reader.narrowing
        self.varied = [narrowing[name] for name in way.criteria]
        self._steady = [each for each in narrowing.criteria if each.always_narrows and each not in self.varied]
        self.values: dict[str, list[Json]] = {}
        """By field, those that an item can be given and a read can ask for."""
        self.held: dict[str, dict[str, Sequence[Json]]] = {}
        """By item, oldest first. A field is missing where it is not known what the item holds."""
        self._written: dict[str, JsonObject] = {}
        self._words_in: dict[str, str | None] = {}
        """By item, the searched field that was chosen for its words."""
        self._initial: dict[str, Sequence[Json]] = {}
        """What the server puts in the fields that no create writes."""
        self._spare_names: list[str] = []
        self._gone: set[str] = set()
        self._texts = [word := store.fresh.odd_word(), f"{word}x", store.fresh.odd_word()]
        """One starts with another, which a filter that compares only a part takes for the same."""

    @classmethod
    async def of(cls, store: Store, way: Way, fewest_values: int = 2) -> "Assortment":
        """With no items yet. Raises Undecided if a varied criterion has too few values to tell items apart."""
        new = cls(store, way)
        for each in (*new.varied, *new._steady):
            if not each.can_vary:
                raise Undecided(f"derived calls cannot choose {each.name} of {way.tool.name}", remedy=_IN_A_SCENARIO)
            if each.field not in new.values:
                new.values[each.field] = await new._values_for(each)
            if len(new.values[each.field]) < (fewest_values if each in new.varied else 1):
                message = f"no items could be made that {each.name} of {way.tool.name} tells apart"
                raise Undecided(message, remedy=f"declare a tool that writes its field, or {_IN_A_SCENARIO}")
        return new

    def inside(self, store: Store) -> "Assortment":
        """An empty one with the same values, in another parent."""
        other = copy(self)
        other.store, other.held, other._written = store, {}, {}
        return other

    def nth(self, *numbers: int) -> Values:
        """For each varied criterion, its value of that number."""
        return {each.field: [self.values[each.field][n]] for each, n in zip(self.varied, numbers, strict=True)}

    @property
    def first(self) -> Values:
        return self.nth(*(0 for _ in self.varied))

    @property
    def searchable(self) -> list[str]:
        """The fields that can hold an item's words, the usual one first. There are none unless the query varies."""
        fields = self._reader.searched if any(each.is_query for each in self.varied) else ()
        return [each for each in fields if self._worded(self.store.new_item(), self.values[QUERY][:1], each)]

    async def add(self, *wanted: Values, words_in: str | None = None, base: JsonObject | None = None) -> list[str]:
        """Store an item for each that can be written, with these values and the steady ones. Returns their names.

        `words_in` is one of `searchable`. A single item may be made from `base`, and keeps its name.
        """
        steady = self._steady_values()
        with as_a_control("an item that the check needs could not be stored"):
            names = [name for each in wanted if (name := await self._create({**steady, **each}, words_in, base))]
            await self._read_back(names)
        return names

    async def change(self, name: str, field: str, values: Sequence[Json]) -> bool:
        """Give the stored item these values, if any tool can."""
        with as_a_control("an item that the check needs could not be changed"):
            if is_changed := await self._write_later(name, field, values):
                await self._read_back([name])
        return is_changed

    async def delete(self, name: str) -> None:
        with as_a_control("an item that the check needs could not be deleted"):
            await self.store.write(self._written[name], by=self.store.roles.deleter)
            if await self.store.reads.get([name]):
                raise judged_elsewhere("a deleted item reads back")
        self._gone.add(name)

    def asking(self, wanted: Values) -> Selection:
        """The read that asks for these values. A varied criterion whose field is not among them is left out."""
        steady = self._steady_values()
        defaults = {e.field: members(e.default) for e in self.varied if e.default is not None}
        sent = [*(each for each in self.varied if each.field in wanted), *self._steady]
        arguments = tuple((each.name, each.spelled({**steady, **wanted}[each.field])) for each in sent)
        selection = Selection(arguments, {**steady, **defaults, **wanted})
        query = self.store.reads.query(self.tool, narrowed_by=arguments)
        if any(value is None for _, value in arguments) or not self.tool.judge(query).valid:
            raise Undecided(f"no valid call of {self.tool.name} could be made with {selection}", remedy=_IN_A_SCENARIO)
        return selection

    def suiting(self, selection: Selection) -> list[str]:
        return [name for name in self.held if self._suits(name, selection)]

    async def read(self, selection: Selection) -> list[Call]:
        """All the pages, as large as they come."""
        return await self.store.reads.whole(self.tool, narrowed_by=selection.arguments)

    async def shown(self, names: list[str]) -> list[str]:
        """Those of these items that the read gives, when it asks for the first values."""
        if self._reader.gets and not self._reader.lists:
            return list(await self.store.reads.get_with(self.tool, names))
        pages = await self.read(self.asking(self.first))
        return [each for each in dict.fromkeys(self.own_in(pages)) if each in names]

    def own_in(self, pages: list[Call]) -> list[str]:
        """The run's items on these pages, in their order and with any repeats."""
        return [view.name for page in pages for view in self.store.reads.outcome(page).views]

    def assert_exactly(self, selection: Selection, pages: list[Call], also: Iterable[str] = ()) -> None:
        """The pages give each suiting item once, and no other. `also` are further items of the run's that must come."""
        seen, last = self.own_in(pages), self.store.reads.outcome(pages[-1])
        wanted, read = self.suiting(selection), f"With {selection}, {self.tool.name}"
        shown = [each for each in seen if each in self.held]
        if any(self._suits(each, selection) is False for each in shown):
            raise wrong_answer(f"{read} gives an item that it was not asked for.", wanted, shown)
        if repeated := [each for each in dict.fromkeys(seen) if seen.count(each) > 1]:
            raise wrong_answer(f"{read} gives an item twice.", "each item once", f"{repeated[0]} again")
        if missing := [each for each in dict.fromkeys([*wanted, *also]) if each not in seen]:
            self.require_that_none_may_be_left_out(pages, missing)
            if last.next is None:
                raise wrong_answer(f"{read} leaves out an item.", f"also {missing[0]}", f"{len(missing)} never came")

    def require_that_none_may_be_left_out(self, pages: list[Call], missing: list[str]) -> None:
        """Raises Crowded where the read was free not to give one of these items."""
        if self.store.reads.outcome(pages[-1]).may_omit or any(map(self.store.owned.may_be_dropped, missing)):
            message = f"{self.tool.name} may leave items out, so it is not known whether it would give one"
            raise Crowded(message, remedy="check a smaller store, or declare its `paging`")

    def _steady_values(self) -> Values:
        return {each.field: self.values[each.field][:1] for each in self._steady}

    def _suits(self, name: str, selection: Selection) -> bool | None:
        """None where that depends on what the server may have filled in, and does not show."""
        verdicts: list[bool | None] = [name not in self._gone]
        for field, wanted in selection.wanted.items():
            if (held := self.held[name].get(field)) is not None:
                verdicts.append(not {*map(canonical, held)}.isdisjoint(map(canonical, wanted)))
            else:
                verdicts.append(False if field == QUERY or all(each in self._texts for each in wanted) else None)
        return False if False in verdicts else None if None in verdicts else True

    async def _values_for(self, criterion: Criterion) -> list[Json]:
        store, field = self.store, criterion.field
        if criterion.is_query:
            words = [store.fresh.odd_word() for _ in range(_MOST_VALUES)]
            return words if criterion.accepts(words[0]) and self._worded(store.new_item(), words[:1]) else []
        if field == store.roles.collection.name_field:
            return []
        if field not in store.roles.writer.fields:
            with as_a_control("an item that the check needs could not be stored"), store.recording.bookkeeping():
                await store.write(item := store.new_item())
                for view in (await store.reads.get(store.names([item]))).values():
                    self._initial |= {field: members(view.fields[field])} if field in view.fields else {}
        initial = self._initial.get(field, ())
        options = [*initial, *candidates(criterion, store.items, self._texts)]
        options += [t.writer.constants.get(field) for t in store.roles.amenders if t.writer]
        sharing = [each for each in (*self.varied, *self._steady) if each.field == field]
        return [
            value
            for value in {canonical(each): each for each in options if isinstance(each, str | int | float)}.values()
            if all(each.spelled([value]) is not None for each in sharing)
            if self._is_initial(field, [value])
            or created_with(store.items, store.items.plain, field, [value])
            or later_write(store.roles, field, [value])
        ][:_MOST_VALUES]

    def _is_initial(self, field: str, values: Sequence[Json]) -> bool:
        return field in self._initial and canonical(list(values)) == canonical(self._initial[field])

    def _worded(self, item: JsonObject, words: Sequence[Json], only: str | None = None) -> tuple[str, Json] | None:
        """A field in which the search looks and no filter does, with a value for it that holds the words."""
        store, collection = self.store, self.store.roles.collection
        taken = {each.field for each in (*self.varied, *self._steady)}
        taken |= set() if collection.has_server_ids else {collection.name_field}
        for field in (
            e for e in ([only] if only else self._reader.searched) if e in store.roles.writer.fields and e not in taken
        ):
            options = (store.items.with_text(item, field, " ".join(words)), item | {field: list(words)})
            for worded in filter(store.items.accepts, options):
                return field, worded[field]
        return None

    async def _create(self, wanted: Values, words_in: str | None, base: JsonObject | None) -> str | None:
        store = self.store
        # The order of their names is not that of their creation, so that neither passes for the other.
        self._spare_names = self._spare_names or [store.fresh.name() for _ in range(4)]
        item, later = base or store.new_item(name=self._spare_names.pop()), {}
        for field, values in wanted.items():
            if field == QUERY and (worded := self._worded(item, values, words_in)):
                item = item | dict([worded])
            elif created := created_with(store.items, item, field, values):
                item = created
            elif not self._is_initial(field, values):
                later[field] = values
        writes = {field: later_write(store.roles, field, values) for field, values in later.items()}
        if not all(writes.values()):
            if all(len(values) == 1 for values in wanted.values()):
                raise Undecided(f"no valid item could be made for {self.tool.name}", remedy=_IN_A_SCENARIO)
            return None
        await store.write(item)
        [name] = store.names([item])
        self._written[name], self.held[name], self._words_in[name] = item, dict(wanted), words_in
        # A constant may close the item to other changes, so it comes last.
        for field in sorted(later, key=lambda each: not (writes[each] or (None, None))[1]):
            if not await self._write_later(name, field, later[field]):
                raise Undecided(f"no tool may change {field} of a stored item", remedy=_IN_A_SCENARIO)
        return name

    async def _write_later(self, name: str, field: str, values: Sequence[Json]) -> bool:
        store, item = self.store, self._written[name]
        if field == QUERY:
            worded, updater = self._worded(item, values, self._words_in[name]), store.roles.updater
            is_possible = worded and updater and updater.rules and worded[0] in updater.rules.fields
            write = (updater, dict([worded])) if is_possible and worded and updater else None
        else:
            write = later_write(store.roles, field, values)
        if not write:
            return False
        tool, given = write
        after = item | (given if tool.updates else tool.writer.constants if tool.writer else {})
        if not store.roles.collection.may_change(item, after):
            return False
        if tool.kind is Kind.PATCH:
            # The item's other fields could be what makes a server refresh its index.
            await store.write(least_patch(store.using(tool), item, after) | given, by=tool)
        else:
            await store.write(after if tool.updates else store.items.addressed(given, name), by=tool)
        kept = self.held[name].get(field, ()) if tool.rules and tool.rules.adds_to else ()
        self._written[name], self.held[name][field] = after, [*kept, *values]
        return True

    async def _read_back(self, names: list[str]) -> None:
        """A narrowed read is judged by what a plain one shows, so that a lost write is not put down to it."""
        with self.store.recording.bookkeeping():
            views = await self.store.reads.get(names)
        for name in names:
            if name not in views:
                raise judged_elsewhere("the items that were written do not read back")
            for field in (each for each in self.values if each != QUERY and each in views[name].fields):
                shown = members(views[name].fields[field])
                if not {*map(canonical, self.held[name].get(field, ()))} <= {*map(canonical, shown)}:
                    raise judged_elsewhere(f"{field} does not read back as it was written")
                self.held[name][field] = shown
