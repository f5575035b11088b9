"""Load a contract from its folder."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal, TypeVar

from troth.contract.documents.jsonfiles import read_json
from troth.contract.documents.paths import CompositeField, Field, Items, Query
from troth.contract.documents.patterns import compiled
from troth.contract.documents.problem import ContractError
from troth.contract.documents.schema import Schema
from troth.contract.documents.values import JsonObject
from troth.contract.format import manifest as m
from troth.contract.format.amendments import parse_amendment, top_field
from troth.contract.format.coherence import incoherences
from troth.contract.format.folder import BUNDLED, Folder, meta_schema
from troth.contract.format.prose import parse_refusal_sign, parse_text_form
from troth.contract.format.scenarios import load_scenario, parse_step

DEFAULT = "activities"
FORMAT = 1

T = TypeVar("T")

_OWN_ERROR = Schema({"type": "object", "properties": {"error": {"type": "object"}}, "required": ["error"]})


def bundled_names() -> list[str]:
    return sorted(path.parent.name for path in BUNDLED.glob("*/contract.json") if path.parent.name != "meta")


def load(contract: str | os.PathLike[str] = DEFAULT) -> m.Contract:
    """Load a bundled contract by name, or any contract by its folder. Raises ContractError."""
    folder = Folder(_find(contract))
    path = folder.file("contract.json")
    if isinstance(found := read_json(path), dict) and isinstance(found.get("troth"), int) and found["troth"] > FORMAT:
        raise ContractError(f"{path}: this is format {found['troth']}, and this Troth reads up to {FORMAT}; upgrade it")
    manifest = read_json(path, meta_schema("contract"))
    try:
        written = [each.get("writes", {}) for each in manifest["tools"].values()]
        logs = {each["collection"] for each in written if each.get("mode") == "append"}
        declared = manifest.get("collections", {})
        collections = {name: _collection(name, each, is_log=name in logs) for name, each in declared.items()}
        scopes = manifest.get("scopes", {})
        usual = {"unknownFields": "ignored"} if "unknownFields" in manifest.get("lenient", ()) else {}
        tools = {
            name: _tool(name, usual | each, folder, collections, scopes) for name, each in manifest["tools"].items()
        }
        errors = _errors(manifest.get("errors", {}), folder)
        features = {name: _feature(name, each) for name, each in manifest.get("features", {}).items()}
        setup = _setup(manifest.get("setup", {}))
    except ValueError as error:
        raise ContractError(f"{path}: {error}") from None
    examples, changes = _examples(folder, tools, collections)
    loaded = m.Contract(
        name=manifest["name"],
        version=manifest["version"],
        description=manifest.get("description", ""),
        instructions=manifest.get("instructions", ""),
        folder=folder.root,
        durable=manifest.get("durable", False),
        concurrent=manifest.get("concurrent", False),
        errors=errors,
        collections=collections,
        tools=tools,
        examples=examples,
        changes=changes,
        scenarios=tuple(load_scenario(each, tools) for each in folder.files_in("scenarios")),
        setup=setup,
        features=features,
        single_process=manifest.get("singleProcess", False),
        lenient=frozenset(manifest.get("lenient", ())),
    )
    if problem := next(incoherences(loaded), None):
        raise ContractError(f"{path}: {problem}")
    return loaded


def _find(contract: str | os.PathLike[str]) -> Path:
    if isinstance(contract, str) and contract in bundled_names():
        return BUNDLED / contract
    path = Path(contract)
    if path.name == "contract.json" and path.is_file():
        return path.parent
    if not (path / "contract.json").is_file():
        names = ", ".join(bundled_names())
        raise ContractError(f"{contract} is neither a bundled contract ({names}) nor a folder with a contract.json")
    return path


def _optional(build: Callable[[str], T], declared: JsonObject, word: str) -> T | None:
    return build(declared[word]) if word in declared else None


def _queries(declared: JsonObject, word: str) -> tuple[Query, ...]:
    return tuple(map(Query, declared.get(word, ())))


def _errors(declared: JsonObject, folder: Folder) -> m.Errors:
    codes, has_codes = declared.get("codes", {}), "code" in declared
    patterns = {code: Schema({"pattern": each["pattern"]}) for code, each in codes.items() if "pattern" in each}
    for code, pattern in patterns.items():
        try:
            _ = pattern.validator
        except ValueError:
            raise ValueError(f"the pattern of {code} is not a regular expression") from None
    return m.Errors(
        form=declared.get("as"),
        schema=_optional(folder.schema, declared, "schema") or _OWN_ERROR,
        has_schema="schema" in declared,
        code=Field(declared.get("code", "$.error.code")),
        has_codes=has_codes,
        message=_optional(Field, declared, "message") or (None if has_codes else Field("$.error.message")),
        invalid=declared.get("invalid", "invalid-input"),
        internal=declared.get("internal"),
        unavailable=declared.get("unavailable"),
        unknown_tool=declared.get("unknownTool"),
        echoes_input=declared.get("echoesInput", True),
        codes=codes,
        patterns=patterns,
        in_success=tuple(map(parse_refusal_sign, declared.get("inSuccess", ()))),
    )


NO_ERRORS = _errors({}, Folder(BUNDLED))
"""Those of a contract that declares nothing about them."""


def _setup(declared: JsonObject) -> m.Setup:
    return m.Setup(tuple(declared.get("fresh", ())), tuple(map(parse_step, declared.get("steps", ()))))


def _feature(name: str, declared: JsonObject) -> m.Feature:
    advertised = {tool: tuple(map(Field, paths)) for tool, paths in declared.get("advertised", {}).items()}
    covers = {tool: tuple(words) for tool, words in declared.get("covers", {}).items()}
    for path in (word for words in covers.values() for word in words if word.startswith("$")):
        if len(Field(path).location) != 1:
            raise ValueError(f"the feature {name} covers {path}; it can cover only whole arguments, as $.a is")
    return m.Feature(name, declared.get("description", ""), advertised, covers)


def _collection(name: str, declared: JsonObject, *, is_log: bool) -> m.Collection:
    fixed = declared.get("immutable")
    if declared.get("revision") == {"per": "collection", "type": "opaque"}:
        raise ValueError(f"{name} has one revision for all its items, so it must be a counter")
    return m.Collection(
        name=name,
        id=(Field if isinstance(declared["id"], str) else CompositeField)(declared["id"]),
        marker=_optional(Field, declared, "marker"),
        revision_per=declared.get("revision", {}).get("per"),
        counts_revisions=declared.get("revision", {}).get("type") == "counter",
        unique=_queries(declared, "unique"),
        references=tuple(
            m.Reference(Query(each["from"]), Query(each["to"])) for each in declared.get("references", ())
        ),
        immutable=fixed and m.Immutable(fixed["error"], *(_queries(fixed, w) for w in ("paths", "writeOnce", "free"))),
        parent=_parent(declared["parent"]) if "parent" in declared else None,
        is_log=is_log,
        tidy=parse_step(declared["tidy"]) if "tidy" in declared else None,
        read_id=_optional(compiled, declared, "readId"),
        trimmed=tuple(map(top_field, declared.get("trimmed", ()))),
        unordered=tuple(map(top_field, declared.get("unordered", ()))),
        keeps_latest=declared.get("keepsLatest"),
    )


def _parent(declared: JsonObject) -> m.Parent:
    code = _code(declared, "onDelete")
    on_delete: Literal["cascade", "keep", "refuse"] | None = "refuse" if code else declared.get("onDelete")
    return m.Parent(declared["collection"], declared["variable"], declared["error"], on_delete, code)


def _tool(
    name: str, declared: JsonObject, folder: Folder, collections: Mapping[str, m.Collection], scopes: JsonObject
) -> m.Tool:
    def collection_of(part: JsonObject) -> m.Collection:
        if part["collection"] not in collections:
            raise ValueError(f"{name} uses the collection {part['collection']!r}; declare it under collections")
        return collections[part["collection"]]

    size, writes, key, revision, paging = map(declared.get, ("maxBytes", "writes", "idempotency", "revision", "paging"))
    granted = scopes.get(scope := declared.get("scope", name), {})
    clears, waits = writes if writes and writes["mode"] == "clear" else None, declared.get("waits")
    if writes and (needed := "parent" if clears else "items") not in writes:
        raise ValueError(f"{name} writes in the mode {writes['mode']}, so writes needs {needed}")
    if clears:
        parse_amendment(name, clears)
    operation = declared.get("operation")
    return m.Tool(
        name=name,
        description=declared.get("description", ""),
        input=folder.schema(declared["input"]),
        output=_optional(folder.schema, declared, "output") or Schema({}),
        effect=declared.get("effect"),
        scope=m.Scope(scope, granted.get("description", ""), granted.get("ownerOnly", False)),
        agent_visible=declared.get("agentVisible", True),
        requires_confirmation=declared.get("requiresConfirmation", False),
        audited=declared.get("audit", True),
        errors=tuple(declared.get("errors", ())),
        ignores_unknown_fields=declared.get("unknownFields") == "ignored",
        guessed=frozenset(declared.get("guessed", ())),
        max_bytes=size and m.ByteLimit(size["limit"], size["error"]),
        unique=_queries(declared, "unique"),
        pinned=tuple((Field(path), value) for path, value in declared.get("pinned", {}).items()),
        scenario_only=tuple(map(Field, declared.get("scenarioOnly", ()))),
        writes=_writes(name, writes, collection_of(writes)) if writes and not clears else None,
        clears=m.Clears(collection_of(clears), Field(clears["parent"])) if clears else None,
        waits=waits and m.Waits(Field(waits["seconds"]), Field(waits["waiter"])),
        idempotency=key and m.Idempotency(Field(key["key"]), key["error"]),
        revision=revision
        and m.Revision(Field(revision["expected"]), _optional(Field, revision, "result"), revision["error"]),
        reads=tuple(_reads(name, each, collection_of(each)) for each in declared.get("reads", ())),
        paging=paging and _paging(paging),
        operation=operation and m.Operation(operation["of"], operation.get("when", {}), operation.get("names", {})),
        text=parse_text_form(name, declared["text"]) if "text" in declared else None,
        has_json_in_text=declared.get("jsonInText", False),
    )


def _code(declared: JsonObject, word: str) -> str | None:
    return declared[word]["error"] if isinstance(declared.get(word), dict) else None


def _writes(tool: str, declared: JsonObject, collection: m.Collection) -> m.Writes:
    return m.Writes(
        collection=collection,
        items=Items(declared["items"]),
        id=_optional(Field, declared, "id") or collection.id,
        value=Field(declared.get("value", "$")),
        mode="create" if declared["mode"] == "append" else declared["mode"],
        parent=_optional(Field, declared, "parent"),
        skips=declared.get("ifExists" if declared["mode"] == "create" else "ifMissing") == "skip",
        if_exists=_code(declared, "ifExists"),
        if_missing=_code(declared, "ifMissing"),
        atomic=declared.get("atomic", False),
        ids=_optional(Query, declared, "ids"),
        amendment=parse_amendment(tool, declared),
        keeps_revision=declared.get("keepsRevision", False),
    )


def _reads(tool: str, declared: JsonObject, collection: m.Collection) -> m.Reads:
    if ("items" in declared) == ("occurs" in declared):
        raise ValueError(f"each of the reads of {tool} needs either items or occurs")
    search, places = declared.get("search"), declared.get("fields", {})
    return m.Reads(
        collection=collection,
        items=Items(declared.get("items", "$" if "byId" in declared else "$[*]")),
        value=Field(declared.get("value", "$")),
        parent=_optional(Field, declared, "parent"),
        by_ids=_optional(Field, declared, "byIds"),
        by_id=_optional(Field, declared, "byId"),
        missing=_optional(Field, declared, "missing"),
        if_missing=_code(declared, "ifMissing"),
        item_revision=_optional(Field, declared, "itemRevision"),
        fields=tuple((Field(written), Field(read)) for written, read in places.items() if "[*]" not in read),
        gathered=tuple((Field(written), Query(read)) for written, read in places.items() if "[*]" in read),
        id=_optional(Field, declared, "id"),
        search=search and m.Search(Field(search["query"]), tuple(map(top_field, search["in"]))),
        occurs=tuple(map(top_field, declared["occurs"])) if "occurs" in declared else None,
        revision=_optional(Field, declared, "revision"),
        partial_from=declared.get("partialFrom"),
        filters=tuple(m.Filter(Field(given), top_field(field)) for given, field in declared.get("filters", {}).items()),
    )


def _paging(declared: JsonObject) -> m.Paging:
    if declared.keys() & {"cursor", "next", "offset"} not in ({"cursor", "next"}, {"offset"}):
        raise ValueError("paging needs either cursor and next, or offset")
    return m.Paging(
        cursor=Field(declared.get("cursor") or declared["offset"]),
        next=_optional(Field, declared, "next"),
        limit=_optional(Field, declared, "limit"),
        order=declared.get("order"),
        before=_optional(Field, declared, "before"),
        more=_optional(Field, declared, "more"),
        stale=declared.get("stale"),
    )


def _examples(
    folder: Folder, tools: Mapping[str, m.Tool], collections: Mapping[str, m.Collection]
) -> tuple[tuple[m.Example, ...], tuple[m.Change, ...]]:
    examples, changes = [], []
    for path in folder.files_in("examples"):
        for each in read_json(path, meta_schema("examples")):
            name, reason, level, feature = each["name"], each["reason"], each.get("level", "must"), each.get("feature")
            if each.get("tool") in tools:
                part: Literal["arguments", "result"] = "result" if "result" in each else "arguments"
                examples.append(m.Example(name, reason, level, each["tool"], each["valid"], part, each[part], feature))
            elif each.get("collection") in collections:
                pair = (each["before"], each["after"])
                changes.append(m.Change(name, reason, level, each["collection"], each["allowed"], *pair, feature))
            else:
                raise ContractError(f"{path}: {name} is for a tool or collection that the contract does not have")
    return tuple(examples), tuple(changes)
