"""The declared guarantees of a write that need the store."""

import hashlib

from troth.contract.rules import immutable_changes
from troth.contract.values import JsonObject, canonical, path_text
from troth.server.call import Call
from troth.server.failures import Refusal
from troth.server.storage import receipts


class ReceiptSlot:
    """The place of a call's receipt. A call without a key has none, and nothing is found or saved."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._declared = call.tool.idempotency
        self._key: str | None = self._declared.key.get(call.arguments) if self._declared else None
        # Part of the stored format: a resend must match the receipts of earlier releases.
        self.fingerprint = hashlib.sha256(canonical([call.tool.name, call.arguments]).encode()).digest()

    def earlier_result(self) -> JsonObject | None:
        if self._declared is None or self._key is None:
            return None
        found = receipts.find(self._call.connection, self._call.contract.name, self._key)
        if found and found.fingerprint != self.fingerprint:
            raise Refusal(
                self._declared.error,
                f"{self._declared.key}: was already used with other input; "
                "use a new one for a changed request, or resend the first unchanged [idempotency]",
            )
        return found.result if found else None

    def save(self, result: JsonObject) -> None:
        if self._key is not None:
            receipt = receipts.Receipt(self.fingerprint, result)
            receipts.save(self._call.connection, self._call.contract.name, self._key, receipt)


def require_current_revision(call: Call) -> None:
    declared = call.tool.revision
    # A schema may leave the expected revision optional, and then a call without one is unconditional.
    if declared and declared.expected.get(call.arguments) not in (None, call.collection().revision):
        new_key = f" and a new {call.tool.idempotency.key}" if call.tool.idempotency else ""
        raise Refusal(
            declared.error,
            f"{declared.expected}: is not the current revision, and nothing was saved; "
            f"read again, review what changed, then send with that read's revision{new_key} [revision]",
        )


def require_writable_items(call: Call) -> None:
    """Each item exists or not, as its mode needs, and keeps its immutable values."""
    if not (writes := call.tool.writes):
        return
    id_field, immutable, collection = writes.collection.id, writes.collection.immutable, call.collection()
    collection.load(map(id_field.get, call.items))
    for index, item in enumerate(call.items):
        known, place = collection.get(id_field.get(item)), writes.items.location(index)
        if known and writes.if_exists:
            raise Refusal(
                writes.if_exists, f"{path_text(place + id_field.location)}: is taken; use a new id [ifExists]"
            )
        if not known and writes.if_missing:
            message = "names nothing that is stored; read again, and use an id from there [ifMissing]"
            raise Refusal(writes.if_missing, f"{path_text(place + id_field.location)}: {message}")
        after = known.value | item if known and writes.mode == "patch" else item
        if known and immutable and (changes := immutable_changes(immutable, known.value, after)):
            raise Refusal(
                immutable.error,
                f"{path_text(place + changes[0])}: cannot change once it is stored, and nothing was saved; "
                "keep the stored value, or use a new id for a new item [immutable]",
            )
