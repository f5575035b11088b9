"""What the author of a draft has to confirm."""

from collections.abc import Iterator

from troth.contract.documents.values import JsonObject
from troth.contract.draft.files import Draft

_ADVICE = """\
To confirm a guess, correct it in contract.json and take its word out of the tool's "guessed".
A tool whose effect is guessed is never called, and any other guess can only warn.
Names cannot show these, so add those that the server promises:
  "concurrent" and "durable" for the contract; "atomic", "ifExists" and "ifMissing" for each write;
  where refusals hold their code, or a pattern for each. Until then, any refusal counts."""


def review(draft: Draft) -> Iterator[str]:
    yield "Confirm each tool's schemas (as advertised, with results open to new fields) and these guesses:"
    for name, collection in draft.manifest["collections"].items():
        parts = [f"id at {collection['id']}"]
        parts += [f"made by the server; marker at {collection['marker']}"] if "marker" in collection else []
        parts += (
            ["a revision per {per} ({type})".format_map(collection["revision"])] if "revision" in collection else []
        )
        yield f"  collection {name}: {', '.join(parts)}"
    for name, tool in draft.manifest["tools"].items():
        yield f"  {name}: {'; '.join(_guesses(tool))}"
    if draft.notes:
        yield "Not taken as advertised:"
        yield from (f"  {each}" for each in draft.notes)
    yield ""
    yield from _ADVICE.splitlines()


def _guesses(tool: JsonObject) -> Iterator[str]:
    yield f"effect {tool.get('effect', 'unknown')}"
    if writes := tool.get("writes"):
        yield "writes {collection} ({mode}) from {items}".format_map(writes)
    for reads in tool.get("reads", ()):
        wanted = reads.get("byId") or reads.get("byIds")
        yield "reads {collection} into {items}".format_map(reads) + (f" by {wanted}" if wanted else "")
    if "idempotency" in tool:
        yield f"idempotency by {tool['idempotency']['key']}"
    if "revision" in tool:
        yield f"revision in {tool['revision']['expected']}"
    if paging := tool.get("paging"):
        yield f"paging by {paging.get('cursor') or paging['offset']}"
    if "output" not in tool:
        yield "no output schema to guess from"
