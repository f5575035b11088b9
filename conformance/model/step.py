"""The step function: which states can follow an event."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from troth.conformance.model.events import Event, Kind, Outcome, Read, View, Write
from troth.conformance.model.items import ItemRules, is_foreseeable, written_over
from troth.conformance.model.state import Impossible, Item, Receipt, State
from troth.contract.documents.values import canonical


class Refusal(NamedTuple):
    code: str | None
    """None where the contract does not say what happens, so that any reply will do."""
    guarantee: str
    is_due: bool = True
    """Otherwise it is only allowed."""


@dataclass(frozen=True, eq=False)
class Model:
    items: ItemRules
    revision_per: Literal["collection", "item"] | None = None
    has_server_ids: bool = False
    is_alone: bool = False
    """Nobody else writes. Otherwise others may raise the revision at any moment, but leave the run's items alone."""
    keeps_order: bool = False
    """It follows the order of a log. Among overlapping appends there are too many orders to search."""

    def step(self, state: State, event: Event) -> list[State]:
        """Raises Impossible if no state can follow."""
        operation, outcome = event.operation, event.outcome
        if isinstance(operation, Read):
            tells_nothing = outcome.status == "unknown" or (outcome.is_excused and not outcome.absent)
            return [state if tells_nothing else self._after_read(state, operation, outcome)]
        for receipt in state.receipts:
            if (receipt.key, receipt.fingerprint) == (operation.key, operation.fingerprint):
                return [_after_resend(state, receipt, outcome)]
        refusals = list(self.refusals(state, operation))
        if outcome.status == "refused":
            return [self._after_refusal(state, operation, outcome, refusals)]
        due = next((each for each in refusals if each.is_due), None)
        if outcome.status == "ok":
            if due:
                raise Impossible(
                    due.guarantee, "it must be refused", f"the error {due.code or 'of any kind'}", "success"
                )
            return [self._applied(state, operation, outcome)]
        if due:
            return [self._partly_applied(state, operation)]
        return [self._partly_applied(state, operation), self._applied(state, operation, outcome)]

    def refusals(self, state: State, write: Write) -> Iterator[Refusal]:
        """Those that apply. Which of them wins is free."""
        rules, stored = write.rules, dict(state.items)
        yield from (Refusal(code, "state", is_due=False) for code in rules.other_errors)
        if write.input_error:
            yield Refusal(write.input_error, "input")
        if write.key is not None and any(each.key == write.key for each in state.receipts):
            yield Refusal(rules.key_error, "idempotency")
        if rules.revision_error and self.revision_per == "collection":
            is_wrong = type(write.expected) is not int or write.expected < state.revision
            if is_wrong or not state.is_exact or write.expected > state.revision:
                yield Refusal(rules.revision_error, "revision", is_wrong or state.is_exact)
        for name, given in write.items:
            yield from self._refusals_for(stored.get(name, Item()), given, write)
        if write.new_name and not ((target := stored.get(write.new_name, Item())).is_known and target.fields is None):
            yield Refusal(rules.if_exists, "state", is_due=target.is_known)

    def _refusals_for(self, item: Item, given: dict[str, object], write: Write) -> Iterator[Refusal]:
        rules = write.rules
        if not item.is_known:
            yield Refusal(None, "state", is_due=False)
            return
        if _does_not_fit(item, write) and not rules.skips:
            code = rules.if_exists if rules.kind.creates else rules.if_missing
            yield Refusal(code, "state", is_due=code is not None)
        if item.fields is not None and not is_foreseeable(item.fields, given, rules):
            yield Refusal(None, "state", is_due=False)
        if rules.revision_error and self.revision_per == "item":
            if item.fields is None or write.expected is None:
                yield Refusal(rules.revision_error, "revision", is_due=False)
            elif item.revision != write.expected:
                is_stale = item.revision is not None or item.has_outgrown(write.expected)
                yield Refusal(rules.revision_error, "revision", is_stale)
        if item.fields is not None and (rules.kind.updates or rules.kind.amends):
            verdict = self.items.is_immutable(item.fields, written_over(item.fields, given, rules) or {})
            if verdict != "no":
                yield Refusal(self.items.immutable_error, "immutability", verdict == "yes")

    def _after_refusal(self, state: State, write: Write, outcome: Outcome, refusals: list[Refusal]) -> State:
        grounds = [each for each in refusals if each.code is None or each.code in outcome.codes]
        if not grounds and not outcome.is_excused:
            due = [each for each in refusals if each.is_due]
            expected = f"the error {' or '.join(dict.fromkeys(str(each.code) for each in due))}" if due else "success"
            raise Impossible("state", "nothing is grounds for its refusal", expected)
        only_others = grounds and all(each.guarantee == "revision" and not each.is_due for each in grounds)
        if only_others and self.revision_per == "collection" and write.expected == state.revision:
            # Only someone else's write explains it, and then no later call may find the revision where it was.
            state = replace(state, revision=state.revision + 1)
        return self._partly_applied(state, write)

    def _partly_applied(self, state: State, write: Write) -> State:
        """The state after a write that did not succeed. A batch that is not atomic may have left anything."""
        if write.rules.atomic or len(write.items) < 2:
            return state
        unknown = {name: Item(parent=write.parent, is_known=False) for name in write.names}
        return replace(state.with_items(unknown), is_exact=False, cursors=frozenset())

    def _applied(self, state: State, write: Write, outcome: Outcome) -> State:
        stored, entries = dict(state.items), write.items
        if write.rules.kind is Kind.CLEAR:
            entries = tuple((name, {}) for name, item in stored.items() if item.parent == write.parent)
        changed = {name: self._item_after(stored.get(name, Item()), given, write, outcome) for name, given in entries}
        if write.new_name:
            changed = _renamed(changed[write.names[0]], stored.get(write.new_name, Item()), write)
        old = {name: stored.get(name, Item()) for name in changed}
        is_change = any(e.is_known and old[n].is_known and e.content != old[n].content for n, e in changed.items())
        state = self._with_revision(state.with_items(changed), write, outcome, is_change=is_change)
        if write.key is not None:
            result = canonical(outcome.result) if outcome.status == "ok" else None
            state = replace(state, receipts=state.receipts | {Receipt(write.key, write.fingerprint, result)})
        if self.has_server_ids and write.rules.kind.creates:
            if reused := state.ids.intersection(ids := list(map(canonical, outcome.ids))):
                raise Impossible("state", "it gives an id that was given before", "a new id", min(reused))
            state = replace(state, ids=state.ids.union(ids))
        if self.keeps_order and write.rules.kind is Kind.APPEND:
            state = replace(state, log=(*state.log, *write.names))
        stale = state.stale_cursors | state.cursors if is_change else state.stale_cursors
        return replace(state, cursors=frozenset(), stale_cursors=stale)

    def _item_after(self, item: Item, given: dict[str, object], write: Write, outcome: Outcome) -> Item:
        rules, parent = write.rules, item.parent if write.parent is None else write.parent
        if not item.is_known and (rules.skips or rules.kind in (Kind.REPLACE, Kind.PATCH) or rules.kind.amends):
            return item
        if item.is_known and _does_not_fit(item, write):
            return item if rules.skips or rules.kind is Kind.DELETE else Item(parent=parent, is_known=False)
        if not is_foreseeable(item.fields or {}, given, rules):
            return Item(parent=parent, is_known=False)
        fields = written_over(item.fields, given, rules)
        if fields is None or item.fields is None or self.revision_per != "item":
            return Item(fields, parent)
        if rules.keeps_revision:
            return replace(item, fields=fields)
        before = write.expected if item.revision is None else item.revision
        after = Item(fields, parent, True, outcome.revision, item.outdated | {(before, item.content)})
        if outcome.revision is not None and after.has_outgrown(outcome.revision):
            raise Impossible("revision", "it does not renew the item's revision", "a new revision", outcome.revision)
        return after

    def _with_revision(self, state: State, write: Write, outcome: Outcome, *, is_change: bool) -> State:
        if self.revision_per != "collection":
            return state
        # Whether a write that changes nothing raises the revision is free.
        least = max(state.revision, write.expected if type(write.expected) is int else 0) + is_change
        if type(outcome.revision) is not int:
            return replace(state, revision=least, is_exact=False)
        if outcome.revision < least:
            raise Impossible("revision", "the revision does not rise", f"at least {least}", outcome.revision)
        return replace(state, revision=outcome.revision, is_exact=self.is_alone)

    def _after_read(self, state: State, read: Read, outcome: Outcome) -> State:
        if outcome.status == "refused" and not outcome.absent:
            is_fresh = self.is_alone and read.position in state.cursors
            if read.position is None or read.stale_error not in outcome.codes or is_fresh:
                raise Impossible(
                    "cursor" if read.position else "state", "nothing is grounds for its refusal", "success"
                )
            return state
        if read.stale_error:
            if read.position in state.stale_cursors:
                raise Impossible("cursor", "its cursor is from before a change", f"the error {read.stale_error}")
            given = {outcome.next} - {None}
            state = replace(state, cursors=state.cursors | given, stale_cursors=state.stale_cursors - given)
        if type(revision := outcome.revision) is int and self.revision_per == "collection":
            if revision < state.revision or (state.is_exact and revision != state.revision):
                raise Impossible("revision", "it gives another revision than was reached", state.revision, revision)
            state = replace(state, revision=revision, is_exact=self.is_alone)
        return self._after_seeing(state, read, outcome)

    def _after_seeing(self, state: State, read: Read, outcome: Outcome) -> State:
        stored = dict(state.items)
        shown = [name for view in outcome.views if (name := view.copy_of or view.name) in stored]
        for name in (each for each in shown if shown.count(each) > 1):
            raise Impossible("state", f"it shows {name} twice", "one item", f"{shown.count(name)} items")
        in_reach = {name: item for name, item in stored.items() if read.parent in (None, item.parent)}
        views: dict[str, View | None] = dict.fromkeys(in_reach if outcome.is_complete else ())
        views |= {name: None for name in outcome.absent if name in in_reach}
        views |= {view.name: view for view in outcome.views if view.name in stored}
        seen = {name: self._item_seen(name, stored[name], read, view) for name, view in views.items()}
        order = [name for name in state.log if name in shown][:: -1 if outcome.order == "newest" else 1]
        if outcome.order and order != (actual := [name for name in shown if name in order]):
            raise Impossible("cursor", "it does not give the entries as they were appended", order, actual)
        return state.with_items({name: item for name, item in seen.items() if item is not stored[name]})

    def _item_seen(self, name: str, item: Item, read: Read, view: View | None) -> Item:
        if not item.is_known:
            if view is None:
                return Item(parent=item.parent)
            if not view.is_conclusive:
                return item
            return Item(self.items.declared(name, view.fields), item.parent, revision=view.revision)
        written = item.fields if read.parent in (None, item.parent) else None
        if found := self.items.mismatch(written, view):
            raise Impossible("state", f"it shows {name} otherwise than the writes left it{found.where}", *found[1:])
        if view is None or view.revision is None or view.revision == item.revision:
            return item
        if item.revision is not None or item.has_outgrown(view.revision):
            expected = "a new revision" if item.revision is None else item.revision
            raise Impossible("revision", f"it shows {name} at another revision", expected, view.revision)
        return replace(item, revision=view.revision)


def _does_not_fit(item: Item, write: Write) -> bool:
    """Whether the write creates an item that exists, or changes one that does not."""
    return write.rules.kind not in (Kind.UPSERT, Kind.CLEAR) and write.rules.kind.creates != (item.fields is None)


def _renamed(source: Item, target: Item, write: Write) -> dict[str, Item]:
    """Both names, after a rename that was not refused."""
    if not (source.is_known and target.is_known):
        return dict.fromkeys(write.names, Item(parent=source.parent, is_known=False))
    return {write.names[0]: Item(parent=source.parent), write.names[-1]: Item(source.fields, source.parent)}


def _after_resend(state: State, receipt: Receipt, outcome: Outcome) -> State:
    if outcome.status == "unknown":
        return state
    result = canonical(outcome.result)
    if outcome.status == "refused" or receipt.result not in (None, result):
        raise Impossible("idempotency", "it is a resend, and does not get the first result", "the first result again")
    return replace(state, receipts=state.receipts - {receipt} | {replace(receipt, result=result)})
