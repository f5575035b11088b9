"""Which guarantees a contract declares, and which of them each refusal belongs to."""

from collections.abc import Iterator
from typing import NamedTuple

from troth.contract.documents.values import Location
from troth.contract.format.manifest import CONFIRMATION_REQUIRED, Contract, Tool

TOOL_WORDS = {"idempotency": "idempotency", "revision": "revision", "cursor": "paging", "delivery": "waits"}
"""The guarantees that one word of a tool declares, each with that word."""


class Declaration(NamedTuple):
    guarantee: str
    location: Location
    """Where the manifest declares it."""
    tools: list[Tool]
    """The tools that it binds."""


def declarations(contract: Contract) -> Iterator[Declaration]:
    writers = [tool for tool in contract.tools.values() if tool.writes or tool.clears]
    for guarantee, word in {"durability": "durable", "concurrency": "concurrent"}.items():
        if getattr(contract, word):
            yield Declaration(guarantee, (word,), writers)
    for name, collection in contract.collections.items():
        if collection.immutable:
            updaters = [t for t in writers if t.writes and t.writes.collection is collection and t.writes.updates]
            yield Declaration("immutability", ("collections", name, "immutable"), updaters)
    for name, tool in contract.tools.items():
        for guarantee, word in TOOL_WORDS.items():
            if getattr(tool, word):
                yield Declaration(guarantee, ("tools", name, word), [tool])
        if tool.writes and tool.writes.atomic:
            yield Declaration("atomicity", ("tools", name, "writes", "atomic"), [tool])


def refusals(contract: Contract, tool: Tool) -> dict[str, str | None]:
    """The codes that the tool can give, each with the guarantee that calls for it, if one does."""
    writes, errors = tool.writes, contract.errors
    immutable = writes.collection.immutable if writes else None
    parents = filter(None, (contract.collections[name].parent for name in tool.parents))
    orphaned = contract.descendants(writes.collection.name) if writes and writes.mode == "delete" else []
    pairs: list[tuple[str | None, str | None]] = [
        (errors.invalid, "input"),
        (tool.max_bytes.error if tool.max_bytes else None, "input"),
        (tool.idempotency.error if tool.idempotency else None, "idempotency"),
        (tool.revision.error if tool.revision else None, "revision"),
        (immutable.error if immutable else None, "immutability"),
        (tool.paging.stale if tool.paging else None, "cursor"),
        *((code, None) for code in tool.errors),
        *((code, "state") for code in ((writes.if_exists, writes.if_missing) if writes else ())),
        *((reads.if_missing, "state") for reads in tool.reads),
        *((parent.error, "state") for parent in parents),
        *((child.parent.delete_error, "state") for child in orphaned if child.parent),
        (CONFIRMATION_REQUIRED if tool.requires_confirmation else None, None),
        (errors.unavailable, None),
        (errors.internal, None),
    ]
    found: dict[str, str | None] = {}
    for code, guarantee in pairs:
        if code:
            found[code] = found.get(code) or guarantee
    return found
