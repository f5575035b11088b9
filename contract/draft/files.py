"""The files of a drafted contract."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass

from troth.contract.documents.problem import ContractError
from troth.contract.documents.values import Json, JsonObject
from troth.contract.draft.guesses import guesses
from troth.contract.draft.offers import Offer, words
from troth.contract.draft.schemas import DIALECT, adopted, open_to_additions
from troth.contract.format.loader import FORMAT

ALWAYS_GUESSED = ("effect", "input", "output")

TOOL_NAME = re.compile(r"[A-Za-z0-9_.-]{1,128}")
_LONGEST_DESCRIPTION = 10_000
_MOST_TOOLS = 1_000


@dataclass(frozen=True)
class Draft:
    manifest: JsonObject
    schemas: dict[str, JsonObject]
    notes: list[str]
    """They quote the server, so make them printable before showing them."""

    def files(self) -> dict[str, str]:
        return {name: as_text(each) for name, each in ({"contract.json": self.manifest} | self.schemas).items()}


def draft(name: str, advertised: Mapping[str, JsonObject]) -> Draft:
    """`advertised` is what `tools/list` gave, by name. Raises ContractError if none of it can be used."""
    usable = [each for each in advertised if TOOL_NAME.fullmatch(each) and advertised[each].get("name") == each]
    if not usable:
        raise ContractError("The server lists no tool with a valid name, so there is nothing to draft.")
    if len(advertised) > _MOST_TOOLS:
        raise ContractError(f"The server lists more than {_MOST_TOOLS:,} tools, which is too many to draft.")
    notes = [f"{each[:60]!r} is not a valid tool name, so it was left out" for each in advertised if each not in usable]
    schemas: dict[str, JsonObject] = {}
    tools: JsonObject = {}
    offers = []
    for tool, stem in _stems(usable).items():
        given, parts = advertised[tool], {}
        description = given.get("description")
        tools[tool] = {"description": _whole_characters(description)} if isinstance(description, str) else {}
        for part in ("input", "output") if given.get("outputSchema") is not None else ("input",):
            parts[part], remarks = adopted(given.get(f"{part}Schema"))
            notes += [f"{tool}: the {part} schema {each}" for each in remarks]
            tools[tool][part] = f"schemas/{stem}-{part}.json"
            schemas[tools[tool][part]] = {"$schema": DIALECT} | (
                open_to_additions(parts[part]) if part == "output" else parts[part]
            )
        hints = given.get("annotations")
        offers.append(Offer(tool, parts["input"], parts.get("output", {}), hints if isinstance(hints, dict) else {}))

    collections, declarations = guesses(offers)
    for tool, declared in declarations.items():
        tools[tool] |= declared | {"guessed": list(dict.fromkeys([*ALWAYS_GUESSED, *declared]))}
    codes: JsonObject = {"invalid-input": {}}
    codes |= {
        each[word]["error"]: {} for each in tools.values() for word in ("idempotency", "revision") if word in each
    }
    manifest = {"troth": FORMAT, "name": _contract_name(name), "version": "0.1.0", "errors": {"codes": codes}}
    return Draft(manifest | {"collections": collections, "tools": tools}, schemas, notes)


def _contract_name(folder: str) -> str:
    name = re.sub("[^a-z0-9]+", "-", folder.lower()).lstrip("0123456789-")[:64].rstrip("-")
    return name or "draft"


def _stems(tools: list[str]) -> dict[str, str]:
    """File names of lower-case words alone, which differ on any disk and also as the names of models."""
    stems: dict[str, str] = {}
    taken: set[str] = set()
    for tool in tools:
        base = "-".join(words(tool))[:60].strip("-")
        stem = base = base if base[:1].isalpha() else f"tool-{base}".rstrip("-")
        number = 1
        while stem.replace("-", "") in taken:
            number += 1
            stem = f"{base}-{number}"
        taken.add(stem.replace("-", ""))
        stems[tool] = stem
    return stems


def _whole_characters(text: str) -> str:
    return text[:_LONGEST_DESCRIPTION].encode(errors="replace").decode()


def as_text(document: Json) -> str:
    """Readable in any script, yet safe to print."""
    text = json.dumps(document, indent=2, ensure_ascii=False)
    return "".join(each if each.isprintable() or each == "\n" else json.dumps(each)[1:-1] for each in text) + "\n"
