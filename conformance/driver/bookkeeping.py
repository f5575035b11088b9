"""Keep the run's ledgers up to date with its calls."""

from collections.abc import Callable, Iterable, Mapping

from troth.conformance.model.events import Write
from troth.conformance.model.ledger import Ledger
from troth.conformance.operations.calls import Call
from troth.conformance.operations.collections import CollectionAdapter
from troth.conformance.operations.ownership import OwnedItems
from troth.conformance.operations.roles import ContractAdapter
from troth.contract.documents.values import walk


def enter(call: Call, ledgers: Mapping[str, Ledger], owned: Mapping[str, OwnedItems], adapter: ContractAdapter) -> None:
    written = None
    for name, event in call.events.items():
        if isinstance(event.operation, Write):
            ledgers[written := name].record_write(event, event.operation)
        elif (
            adapter.finders.get(name) is call.tool
            and ledgers[name].entries
            and (roles := adapter.roles(name)).any_creator
        ):
            ledgers[name].record_read(event, roles.model.items)
    if call.tool.effect != "read" and not call.is_refused:
        _forget_what_it_may_change(
            call, {n: each for n, each in ledgers.items() if n != written and each.entries}, owned
        )


def made_inside(
    owned: Mapping[str, OwnedItems],
    adapter: ContractAdapter,
    collection: str,
    names: Iterable[str],
    goes_through: Callable[[CollectionAdapter], bool] = lambda _: True,
) -> dict[str, list[str]]:
    """By collection, the run's items at any depth inside the named ones, stored or not."""
    found = {each.name: dict[str, None]() for each in adapter.collections.values()}
    pending = [(adapter.collections[collection], list(names))]
    for above, parents in pending:
        ids = [each for each in map(owned[above.name].id_of, parents) if each is not None]
        for child in filter(goes_through, adapter.children(above)):
            if new := [e for one in ids for e in owned[child.name].made_in(one) if e not in found[child.name]]:
                found[child.name] |= dict.fromkeys(new)
                pending.append((child, new))
    return {name: list(items) for name, items in found.items()}


def _forget_what_it_may_change(call: Call, ledgers: Mapping[str, Ledger], owned: Mapping[str, OwnedItems]) -> None:
    """Beyond what it declares, a write may change the items that it names, and those inside them.

    One that declares nothing and names nothing may change anything.
    """
    values = {each for _, each in walk(call.arguments) if isinstance(each, str | int)} if ledgers else set()
    is_aimed = call.tool.kind or any(each.name_of(value) for each in owned.values() for value in values)
    for name, ledger in ledgers.items():
        entries = ledger.entries.items()
        ledger.forget(n for n, entry in entries if not is_aimed or {owned[name].id_of(n), entry.parent} & values)
