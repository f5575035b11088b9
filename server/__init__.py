"""The reference server. What is public here is what a handler needs."""

from troth.server.call import Call
from troth.server.collection import Collection
from troth.server.failures import Refusal
from troth.server.storage.collections import Record

__all__ = ["Call", "Collection", "Record", "Refusal"]
