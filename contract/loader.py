"""Load a contract from its folder."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

from troth.contract import manifest as m
from troth.contract.folder import BUNDLED, Folder, meta_schema
from troth.contract.jsonfiles import read_json
from troth.contract.paths import Field, Items, Query
from troth.contract.problems import ContractError
from troth.contract.scenarios import load_scenario
from troth.contract.schema import Schema
from troth.contract.values import JsonObject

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
        collections = {name: _collection(name, each) for name, each in manifest.get("collections", {}).items()}
        scopes = manifest.get("scopes", {})
        tools = {name: _tool(name, each, folder, collections, scopes) for name, each in manifest["tools"].items()}
        errors = _errors(manifest.get("errors", {}), folder)
    except ValueError as error:
        raise ContractError(f"{path}: {error}") from None
    examples, changes = _examples(folder, tools, collections)
    return m.Contract(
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
    )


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
        echoes_input=declared.get("echoesInput", True),
        codes=codes,
        patterns=patterns,
    )


def _collection(name: str, declared: JsonObject) -> m.Collection:
    fixed = declared.get("immutable")
    if declared.get("revision") == {"per": "collection", "type": "opaque"}:
        raise ValueError(f"{name} has one revision for all its items, so it must be a counter")
    return m.Collection(
        name=name,
        id=Field(declared["id"]),
        marker=_optional(Field, declared, "marker"),
        revision_per=declared.get("revision", {}).get("per"),
        counts_revisions=declared.get("revision", {}).get("type") == "counter",
        unique=_queries(declared, "unique"),
        references=tuple(
            m.Reference(Query(each["from"]), Query(each["to"])) for each in declared.get("references", ())
        ),
        immutable=fixed and m.Immutable(fixed["error"], _queries(fixed, "paths"), _queries(fixed, "free")),
    )


def _tool(
    name: str, declared: JsonObject, folder: Folder, collections: Mapping[str, m.Collection], scopes: JsonObject
) -> m.Tool:
    def collection_of(part: JsonObject) -> m.Collection:
        if part["collection"] not in collections:
            raise ValueError(f"{name} uses the collection {part['collection']!r}; declare it under collections")
        return collections[part["collection"]]

    size, writes, key, revision, paging = map(declared.get, ("maxBytes", "writes", "idempotency", "revision", "paging"))
    granted = scopes.get(scope := declared.get("scope", name), {})
    tool = m.Tool(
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
        writes=writes and _writes(writes, collection_of(writes)),
        idempotency=key and m.Idempotency(Field(key["key"]), key["error"]),
        revision=revision
        and m.Revision(Field(revision["expected"]), _optional(Field, revision, "result"), revision["error"]),
        reads=tuple(_reads(each, collection_of(each)) for each in declared.get("reads", ())),
        paging=paging and _paging(paging),
    )
    _require_coherence(tool)
    return tool


def _code(declared: JsonObject, word: str) -> str | None:
    return declared[word]["error"] if isinstance(declared.get(word), dict) else None


def _writes(declared: JsonObject, collection: m.Collection) -> m.Writes:
    return m.Writes(
        collection=collection,
        items=Items(declared["items"]),
        id=_optional(Field, declared, "id") or collection.id,
        value=Field(declared.get("value", "$")),
        mode=declared["mode"],
        skips=declared.get("ifExists" if declared["mode"] == "create" else "ifMissing") == "skip",
        if_exists=_code(declared, "ifExists"),
        if_missing=_code(declared, "ifMissing"),
        atomic=declared.get("atomic", False),
        ids=_optional(Query, declared, "ids"),
    )


def _reads(declared: JsonObject, collection: m.Collection) -> m.Reads:
    return m.Reads(
        collection=collection,
        items=Items(declared["items"]),
        value=Field(declared.get("value", "$")),
        by_ids=_optional(Field, declared, "byIds"),
        by_id=_optional(Field, declared, "byId"),
        missing=_optional(Field, declared, "missing"),
        if_missing=_code(declared, "ifMissing"),
        item_revision=_optional(Field, declared, "itemRevision"),
        fields=tuple((Field(written), Field(read)) for written, read in declared.get("fields", {}).items()),
        revision=_optional(Field, declared, "revision"),
    )


def _paging(declared: JsonObject) -> m.Paging:
    if declared.keys() & {"cursor", "next", "offset"} not in ({"cursor", "next"}, {"offset"}):
        raise ValueError("paging needs either cursor and next, or offset")
    return m.Paging(
        cursor=Field(declared.get("cursor") or declared["offset"]),
        next=_optional(Field, declared, "next"),
        limit=_optional(Field, declared, "limit"),
        in_id_order="order" in declared,
        stale=declared.get("stale"),
    )


def _require_coherence(tool: m.Tool) -> None:
    if tool.effect == "read" and (tool.writes or tool.idempotency or tool.revision):
        raise ValueError(f"{tool.name} has the effect read, so it cannot declare writes, idempotency or revision")
    if tool.revision and not (tool.writes and tool.writes.collection.revision_per):
        raise ValueError(f"{tool.name} declares revision, so it must write a collection that has one")
    per_item = tool.revision and tool.writes and tool.writes.collection.revision_per == "item"
    if per_item and tool.writes and (tool.writes.items.many or tool.writes.mode == "create"):
        raise ValueError(f"{tool.name} expects an item's revision, so it must write one item that exists")
    if tool.writes and tool.writes.collection.marker and tool.writes.mode == "create" and not tool.writes.ids:
        raise ValueError(f"{tool.name} creates items whose ids the server makes, so writes.ids must say where they are")
    if tool.requires_confirmation and not tool.idempotency:
        raise ValueError(f"{tool.name} requires confirmation, so it needs idempotency: an approved call is repeated")
    if tool.paging and not tool.reads:
        raise ValueError(f"{tool.name} declares paging, so it needs reads to say what is paged")


def _examples(
    folder: Folder, tools: Mapping[str, m.Tool], collections: Mapping[str, m.Collection]
) -> tuple[tuple[m.Example, ...], tuple[m.Change, ...]]:
    examples, changes = [], []
    for path in folder.files_in("examples"):
        for each in read_json(path, meta_schema("examples")):
            name, reason, level = each["name"], each["reason"], each.get("level", "must")
            if each.get("tool") in tools:
                result = "result" in each
                payload = each["result" if result else "arguments"]
                examples.append(
                    m.Example(
                        name, reason, level, each["tool"], each["valid"], "result" if result else "arguments", payload
                    )
                )
            elif each.get("collection") in collections:
                changes.append(
                    m.Change(name, reason, level, each["collection"], each["allowed"], each["before"], each["after"])
                )
            else:
                raise ContractError(f"{path}: {name} is for a tool or collection that the contract does not have")
    return tuple(examples), tuple(changes)
