"""Compare what two manifests declare beside their schemas."""

from collections.abc import Iterator
from dataclasses import dataclass

import jsonpath_rfc9535

from troth.contract.diff.schemas import Verdict
from troth.contract.documents.values import Json, JsonObject, canonical, compact, same

_PROSE_AND_FILES = {"$schema", "troth", "version", "description", "instructions", "input", "output", "schema", "audit"}
_FOR_THE_SUITE = {"setup", "pinned", "scenarioOnly", "tidy", "variable", "advertised"}
_UNCOMPARED = _PROSE_AND_FILES | _FOR_THE_SUITE
_NAMED = {"tools", "collections", "scopes", "codes", "fields", "reads", "features", "covers", "filters"}
_DEFAULTS: JsonObject = {"agentVisible": True, "echoesInput": True, "unknownFields": "refused", "value": "$"}
_DEFAULTS |= {"separator": "", "edits": "$", "when": {}, "groups": {}, "names": {}}
_NOT_PATHS = {"pattern", "each", "readId", "separator"}

# Whatever is not listed is a promise: it may be added, but not removed or changed.
_RULES = {
    *("maxBytes", "requiresConfirmation", "ownerOnly", "agentVisible", "guessed", "free", "errors", "unique"),
    *("singleProcess", "trimmed", "unordered", "inSuccess", "partialFrom", "overwrites"),
    *("keepsRevision", "keepsLatest"),
}
"""These ask more of a client or tell it less, so they may be removed but not added."""
_BOTH = {
    *("immutable", "paths", "writeOnce", "parent", "references", "paging", "ifExists", "ifMissing", "marker", "value"),
    *("id", "readId", "fields", "search", "operation", "when", "text", "sets", "separator", "edits"),
    *("names", "jsonInText", "onDelete"),
}
"""One client relies on these, and another runs into them."""


@dataclass(frozen=True)
class Declared:
    at: tuple[str, ...]
    verdict: Verdict
    message: str


def declaration_changes(old: JsonObject, new: JsonObject) -> Iterator[Declared]:
    return _compare(_plain(old), _plain(new), (), named=False)


def _plain(manifest: JsonObject) -> JsonObject:
    """With each tool's scope and leniency spelled out, so that a change counts for the tools that it reaches."""
    lenient = manifest.get("lenient", [])
    usual = {"unknownFields": "ignored"} if "unknownFields" in lenient else {}
    manifest = manifest | {"lenient": [each for each in lenient if each != "unknownFields"]}
    tools = {}
    for name, tool in manifest["tools"].items():
        scope = tool.get("scope", name)
        owner_only = manifest.get("scopes", {}).get(scope, {}).get("ownerOnly", False)
        tools[name] = usual | _without_the_obvious(name, tool, manifest) | {"scope": scope, "ownerOnly": owner_only}
    errors = {"invalid": "invalid-input"} | manifest.get("errors", {})
    errors["codes"] = {code: {"status": 400} | each for code, each in errors.get("codes", {}).items()}
    plain: JsonObject = _tidied({"collections": {}} | manifest | {"tools": tools, "errors": errors, "scopes": {}}, "")
    return plain


def _without_the_obvious(name: str, tool: JsonObject, manifest: JsonObject) -> JsonObject:
    """Without an id that is where its collection says, or an operation that is the tool itself."""

    def bare(use: JsonObject) -> JsonObject:
        usual = _tidied(manifest["collections"][use["collection"]]["id"], "id")
        return {word: each for word, each in use.items() if word != "id" or _path(each) != usual}

    kept = tool | {"reads": list(map(bare, tool["reads"]))} if "reads" in tool else dict(tool)
    if "writes" in tool:
        kept["writes"] = bare(tool["writes"])
    if tool.get("operation") in ({"of": name}, {"of": name, "when": {}}):
        del kept["operation"]
    return kept


def _tidied(value: Json, word: str) -> Json:
    """Without prose or defaults, with lists as sets, and with one spelling for each path."""
    if word in ("when", "groups", "sets", "names"):
        # These hold the server's own names and values, which are no words of the format.
        return frozenset(
            f"{_path(name) if word == 'sets' else name} = {canonical(each)}" for name, each in value.items()
        )
    if isinstance(value, list):
        if word == "id":
            return ", ".join(sorted(map(_path, value)))
        if word == "inSuccess":
            return frozenset(
                canonical(each | {"path": _path(each["path"])} if "path" in each else each) for each in value
            )
        if word == "reads":
            return {each["collection"]: _tidied(each, "") for each in value}
        members = (f"{_path(each['from'])} -> {_path(each['to'])}" if word == "references" else each for each in value)
        return frozenset(map(_path, members))
    if not isinstance(value, dict):
        return _path(value) if isinstance(value, str) and word not in _NOT_PATHS else value
    if word in _NAMED:
        return {name: _tidied(each, "") for name, each in value.items()}
    kept = (name for name in value if name not in _UNCOMPARED and not same(value[name], _DEFAULTS.get(name, False)))
    return {name: _tidied(value[name], name) for name in kept}


def _path(text: str) -> str:
    try:
        return str(jsonpath_rfc9535.compile(text)) if text.startswith("$") else text
    except jsonpath_rfc9535.JSONPathError:
        return text


def _compare(old: JsonObject, new: JsonObject, at: tuple[str, ...], *, named: bool) -> Iterator[Declared]:
    for word in dict.fromkeys([*old, *new]):
        before, after, here = old.get(word), new.get(word), (*at, word)
        if not named and word == "occurs" and "items" in new:
            # Items show all that occurred in the text, and more.
            continue
        if isinstance(before, dict) and isinstance(after, dict):
            yield from _compare(before, after, here, named=not named and word in _NAMED)
        elif isinstance(before, frozenset) or isinstance(after, frozenset):
            yield from _compare_sets(before or frozenset(), after or frozenset(), here)
        elif named and at[0] != "features" and (before is None or after is None):
            # A code matters through the tools that give it, and a collection through those that use it.
            harmless = at[-1] in ("codes", "collections") or (before is None and at[-1] != "fields")
            yield Declared(here, "compatible" if harmless else "breaking", "is new" if before is None else "is gone")
        elif before is None or after is None:
            value = after if before is None else before
            shown = "" if isinstance(value, dict) or value is True else f"{compact(value)} "
            message = shown + ("is new" if before is None else "is gone")
            yield Declared(here, _verdict(here, added=before is None), message)
        elif not same(before, after):
            yield Declared(here, _replaced(here, before, after), f"was {compact(before)} and is {compact(after)}")


def _compare_sets(before: frozenset[str], after: frozenset[str], at: tuple[str, ...]) -> Iterator[Declared]:
    lost = sorted(before - after)
    yield from (Declared(at, _verdict(at, added=False), f"lost {each}") for each in lost)
    for each in sorted(after - before):
        is_reworded = at[-1] == "inSuccess" and _is_pattern(each) and any(map(_is_pattern, lost))
        yield Declared(at, "unknown" if is_reworded else _verdict(at, added=True), f"gained {each}")


def _is_pattern(sign: str) -> bool:
    return sign.startswith('{"pattern":')


def _is_within_text(at: tuple[str, ...]) -> bool:
    """Another way to read the prose may or may not mean other prose."""
    return at[0] == "tools" and at[2:3] == ("text",) and len(at) > 3


def _verdict(at: tuple[str, ...], *, added: bool) -> Verdict:
    word = at[-1]
    if at[0] == "features":
        # Whether a client relied on what is now optional depends on whether it was there before.
        return "unknown" if added else "compatible"
    if _is_within_text(at):
        return "unknown"
    if word in _BOTH or (word == "unique" and at[0] == "collections"):
        return "breaking"
    return "breaking" if added == (word in _RULES) else "compatible"


def _replaced(at: tuple[str, ...], before: Json, after: Json) -> Verdict:
    if at[-1] in ("pattern", "readId") or _is_within_text(at):
        return "unknown"
    raised = (at[-2:] == ("maxBytes", "limit") or at[-1] == "keepsLatest") and after > before
    stronger = (at[-1], after) in (("effect", "read"), ("type", "counter"))
    return "compatible" if raised or stronger else "breaking"
