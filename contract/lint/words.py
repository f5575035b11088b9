"""Words of the manifest that are undeclared or unconfirmed."""

from collections.abc import Iterator
from difflib import get_close_matches

from troth.contract.documents.values import JsonObject, Location, walk
from troth.contract.format.manifest import CONFIRMATION_REQUIRED, FORBIDDEN, Contract
from troth.contract.lint.findings import MANIFEST, Note, Place


def undeclared_codes(contract: Contract, manifest: JsonObject) -> Iterator[Note]:
    errors = contract.errors
    if not errors.has_codes and not errors.codes:
        # Any refusal counts, so a code is only a label.
        return
    for place, code in _codes_used(contract, manifest):
        if code not in (*errors.codes, FORBIDDEN, CONFIRMATION_REQUIRED):
            near = "".join(f"write {each!r}, or " for each in get_close_matches(code, errors.codes, 1))
            yield Note("undeclared-code", place, f"the code {code!r} is not declared", f"{near}add it to errors.codes")


def _codes_used(contract: Contract, manifest: JsonObject) -> Iterator[tuple[Place, str]]:
    for at, value in walk(manifest):
        declares = len(at) > 3 and at[0] in ("tools", "collections") and not _holds_constants(at)
        named = declares and (at[-1] in ("error", "stale") or at[2] == "errors")
        general = len(at) == 2 and at[0] == "errors" and at[1] in ("invalid", "internal", "unavailable", "unknownTool")
        if isinstance(value, str) and (named or general):
            yield (MANIFEST, at), value
    for scenario in contract.scenarios:
        for index, step in enumerate(scenario.steps):
            for position, code in enumerate(step.errors):
                yield (f"scenarios/{scenario.name}.json", ("steps", index, "error", position)), code


def _holds_constants(at: Location) -> bool:
    """There, `error` is a name of the server's own."""
    return at[2] in ("operation", "text", "pinned") or at[2:4] in (("writes", "sets"), ("tidy", "arguments"))


def guesses(manifest: JsonObject) -> Iterator[Note]:
    for name, tool in manifest["tools"].items():
        for index, word in enumerate(tool.get("guessed", ())):
            outcome = "the suite never calls the tool" if word == "effect" else "its checks can only warn"
            yield Note(
                "guessed",
                (MANIFEST, ("tools", name, "guessed", index)),
                f"{word} of {name} is still a guess, so {outcome}",
                "confirm or correct it, then take it out of guessed",
            )
