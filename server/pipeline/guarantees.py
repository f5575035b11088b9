"""The declared guarantees of a call that need the store."""

import hashlib
from functools import cached_property

from sqlalchemy import Connection

from troth.contract.documents.values import JsonObject, canonical, path_text, same
from troth.contract.format.manifest import Writes
from troth.contract.validation.rules import immutable_changes, item_problems
from troth.server.failures import Refusal
from troth.server.handlers.call import Call
from troth.server.handlers.saving import remove_orphans
from troth.server.handlers.server import Outcome
from troth.server.handlers.writing import makes_ids
from troth.server.storage import receipts

_NOT_STORED = "names nothing that is stored; read again, and use an id from there [ifMissing]"


class ReceiptSlot:
    """The place of a call's receipt. A call without a key has none, and nothing is found or saved."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._declared = call.tool.idempotency
        self._key: str | None = self._declared.key.get(call.arguments) if self._declared else None

    @cached_property
    def fingerprint(self) -> bytes:
        # Part of the stored format: a resend must match the receipts of earlier releases.
        arguments = self._call.canonical_arguments or canonical(self._call.arguments)
        return hashlib.sha256(f"[{canonical(self._call.tool.name)},{arguments}]".encode()).digest()

    def earlier_result(self) -> JsonObject | None:
        if self._declared is None or self._key is None:
            return None
        found = receipts.find(self._call.transaction.connection, self._call.contract.name, self._key)
        if found and found.fingerprint != self.fingerprint:
            raise Refusal(
                self._declared.error,
                f"{self._declared.key}: was already used with other input; "
                "use a new one for a changed request, or resend the first unchanged [idempotency]",
            )
        return found.result if found else None

    def save(self, connection: Connection, outcome: Outcome) -> None:
        if self._key is not None:
            receipts.save(connection, self._call.contract.name, self._key, self.fingerprint, outcome.json.decode())


def require_parents(call: Call) -> None:
    for name, field in call.tool.parents.items():
        parent, given = call.contract.collections[name].parent, field.get(call.arguments)
        if parent and given is not None and not call.collection(parent.collection).get(given):
            raise Refusal(
                parent.error, f"{field}: names none of the {parent.collection}; list them, and use one [parent]"
            )


def require_current_revision(call: Call) -> None:
    declared = call.tool.revision
    # A schema may leave the expected revision optional, and then a call without one is unconditional.
    if not declared or (expected := declared.expected.get(call.arguments)) is None:
        return
    collection = call.collection()
    current = collection.revision
    if collection.has_item_revisions:
        if not call.writes or not call.writes[0].fits:
            # That the item is missing is the better answer.
            return
        item_id = call.writes[0].id
        record = None if item_id is None else collection.get(item_id)
        current = record.revision if record else 0
    if not same(expected, collection.shown(current)):
        new_key = f" and a new {call.tool.idempotency.key}" if call.tool.idempotency else ""
        raise Refusal(
            declared.error,
            f"{declared.expected}: is not the current revision, and nothing was saved; "
            f"read again, review what changed, then send with that read's revision{new_key} [revision]",
        )


def require_writable_items(call: Call) -> None:
    """Each item exists or not, as its mode needs, and keeps its collection's rules."""
    if not (writes := call.tool.writes):
        return
    invalid = call.contract.errors.invalid
    for write in call.writes:
        if write.id is None and not makes_ids(writes):
            problem, code = "is needed to tell which item is meant; send it [id]", invalid
        elif write.fits or writes.skips:
            if write.fits and write.before is not None and write.after is not None:
                _require_rules(writes, write.number, write.before, write.after, invalid)
            continue
        elif write.before is not None:
            problem, code = "is taken; use a new id [ifExists]", writes.if_exists or invalid
        else:
            problem, code = _NOT_STORED, writes.if_missing or invalid
        raise Refusal(code, f"{path_text(writes.items.location(write.number) + writes.id.location)}: {problem}")


def _require_rules(writes: Writes, number: int, before: JsonObject, after: JsonObject, invalid: str) -> None:
    place, immutable = writes.items.location(number) + writes.value.location, writes.collection.immutable
    # Other modes send whole items, which were judged with the arguments.
    if writes.mode == "patch" and (problem := next(item_problems(writes.collection, after, place), None)):
        raise Refusal(invalid, f"With the stored fields, {problem}")
    if immutable and (changes := immutable_changes(immutable, before, after)):
        raise Refusal(
            immutable.error,
            f"{path_text(place + changes[0])}: cannot change once it is stored, and nothing was saved; "
            "keep the stored value, or use a new id for a new item [immutable]",
        )


def empty_new_parents(call: Call) -> None:
    if (writes := call.tool.writes) and call.contract.children(writes.collection.name):
        new_ids = [each.id for each in call.writes if each.fits and each.before is None and each.id is not None]
        remove_orphans(call.transaction, call.collection(), new_ids)


def require_wanted_item(call: Call) -> None:
    for reads in call.tool.reads if call.tool.effect == "read" else ():
        wanted = reads.by_id.get(call.arguments) if reads.by_id else None
        collection = call.collection(reads.collection.name)
        if reads.if_missing and wanted is not None and not collection.get_in_named_parent(wanted):
            raise Refusal(reads.if_missing, f"{reads.by_id}: {_NOT_STORED}")
