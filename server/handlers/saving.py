"""Save a transaction's collections, and do to their children what the delete of a parent must."""

from itertools import islice

from troth.contract.format import manifest
from troth.server.failures import Refusal
from troth.server.handlers.collection import Change, Collection
from troth.server.handlers.transaction import Transaction
from troth.server.storage.collections import Address

_BATCH = 2000


def save(transaction: Transaction) -> dict[Address, list[Change]]:
    """Gives the changes that the app itself made. Raises Refusal where children forbid their parent's delete."""
    saved = {address: changes for address, each in transaction.collections.items() if (changes := each.save())}
    for address, changes in saved.items():
        if children := _children(transaction, transaction.collections[address]):
            gone = [old.id for old, new in changes if old and not new]
            _remove_children(transaction, address[0], children, gone, may_refuse=True)
    return saved


def remove_orphans(transaction: Transaction, parents: Collection, new_ids: list[str]) -> None:
    """Before parents are made. In a store of layout 0003, earlier ones with their ids may have left children."""
    _remove_children(transaction, parents.contract, _children(transaction, parents), new_ids, may_refuse=False)


def _children(transaction: Transaction, parents: Collection) -> list[manifest.Collection]:
    """Those that do not outlive their parent."""
    # Children are stored under their parent's id alone, so that has to name one parent among all.
    if not parents.shape.declared or (parents.inside is not None and not parents.shape.spans_parents):
        return []
    children = transaction.setting.spaces[parents.contract].contract.children(parents.shape.name)
    return [each for each in children if each.parent and each.parent.on_delete != "keep"]


def _remove_children(
    transaction: Transaction,
    contract: str,
    children: list[manifest.Collection],
    parent_ids: list[str],
    *,
    may_refuse: bool,
) -> None:
    for child in children if parent_ids else ():
        for parent_id in parent_ids:
            if not child.is_log:
                # Also where the server makes the ids, since a handler may have stored them apart.
                apart = transaction.collection(contract, child.name, parent_id)
                _remove_items(transaction, apart, [each.id for each in apart.stored.scan()], may_refuse)
            elif (log := transaction.log(contract, child.name, parent_id)).total().entries:
                _require_consent(child, may_refuse)
                log.clear()
        if child.marker and not child.is_log:
            together = transaction.collection(contract, child.name)
            wanted = together.shape.definition.selection((), "", (), parent_ids, lambda each: each.value)
            _remove_items(transaction, together, [each.id for each in together.index.newest(wanted)], may_refuse)


def _remove_items(transaction: Transaction, collection: Collection, ids: list[str], may_refuse: bool) -> None:
    remaining = iter(ids)
    while batch := list(islice(remaining, _BATCH)):
        _require_consent(collection.shape.declared, may_refuse)
        collection.load(batch)
        for each in batch:
            collection.delete(each)
        collection.save()
        collection.forget()
        grandchildren = _children(transaction, collection)
        _remove_children(transaction, collection.contract, grandchildren, batch, may_refuse=may_refuse)


def _require_consent(child: manifest.Collection | None, may_refuse: bool) -> None:
    if may_refuse and child and child.parent and child.parent.delete_error:
        message = f"$: there are still {child.name} inside, and nothing was deleted; remove those first [onDelete]"
        raise Refusal(child.parent.delete_error, message)
