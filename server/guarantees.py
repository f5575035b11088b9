"""The declared guarantees of a write that need the store."""

import hashlib

from troth.contract.rules import immutable_changes
from troth.contract.values import JsonObject, canonical, path_text
from troth.server.failures import Refusal
from troth.server.handlers import Call, Write
from troth.server.storage import receipts


class ReceiptSlot:
    """The place of a call's receipt. A call without a key has none, and nothing is found or saved."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._declared = call.tool.idempotency
        self._key: str | None = self._declared.key.get(call.arguments) if self._declared else None
        # Part of the stored format: a resend must match the receipts of earlier releases.
        self._fingerprint = hashlib.sha256(canonical([call.tool.name, call.arguments]).encode()).digest()

    def earlier_result(self) -> JsonObject | None:
        if self._declared is None or self._key is None:
            return None
        found = receipts.find(self._call.connection, self._call.contract.name, self._key)
        if found and found.fingerprint != self._fingerprint:
            raise Refusal(
                self._declared.error,
                f"{self._declared.key}: was already used with other input; "
                "use a new one for a changed request, or resend the first unchanged [idempotency]",
            )
        return found.result if found else None

    def save(self, result: JsonObject) -> None:
        if self._key is not None:
            receipt = receipts.Receipt(self._fingerprint, result)
            receipts.save(self._call.connection, self._call.contract.name, self._key, receipt)


def require_current_revision(call: Call, current: int) -> None:
    declared = call.tool.revision
    # A schema may leave the expected revision optional, and then a call without one is unconditional.
    if declared and declared.expected.get(call.arguments) not in (None, current):
        new_key = f" and a new {call.tool.idempotency.key}" if call.tool.idempotency else ""
        raise Refusal(
            declared.error,
            f"{declared.expected}: is not the current revision, and nothing was saved; "
            f"read again, review what changed, then send with that read's revision{new_key} [revision]",
        )


def require_immutables_kept(call: Call, write: Write) -> None:
    writes = call.tool.writes
    if not writes or not (immutable := writes.collection.immutable):
        return
    for index, item in enumerate(write.items):
        known = write.before.get(writes.collection.id.get(item))
        if known and (changes := immutable_changes(immutable, known.value, item)):
            raise Refusal(
                immutable.error,
                f"{path_text(writes.items.location(index) + changes[0])}: cannot change once it is stored, and "
                "nothing was saved; keep the stored value, or use a new id for a new item [immutable]",
            )
