"""The cursor of a page. It is bound to the read that gave it, and any process can go on from it."""

import base64
import hashlib
import json
from typing import NamedTuple

from troth.contract.documents.values import byte_size, compact

_CHECK_BYTES = 8


class Cursor(NamedTuple):
    revision: int
    after: str
    """The id of the last item that was given."""
    created: int | None = None
    """Of that item, where the newest come first."""

    def encode(self, selection: bytes) -> str:
        """The checksum covers the selection, so a damaged cursor and another read's are caught alike."""
        body = compact([each for each in self if each is not None]).encode()
        checksum = hashlib.blake2b(selection + body, digest_size=_CHECK_BYTES).digest()
        return base64.urlsafe_b64encode(checksum + body).decode().rstrip("=")

    @classmethod
    def decode(cls, text: str, selection: bytes) -> "Cursor | None":
        try:
            match json.loads(base64.urlsafe_b64decode(text + "==")[_CHECK_BYTES:]):
                case [int(revision), str(after)]:
                    cursor = cls(revision, after)
                case [int(revision), str(after), int(created)] if 0 <= created < 2**62:
                    cursor = cls(revision, after, created)
                case _:
                    return None
            return cursor if cursor.encode(selection) == text else None
        except (ValueError, RecursionError):
            return None


def most_bytes(item_id: str, *, has_created: bool) -> int:
    """An upper bound, without the cost of making the cursor: base64 of a checksum, the numbers and the id."""
    return (_CHECK_BYTES + 24 * (1 + has_created) + byte_size(item_id)) * 4 // 3
