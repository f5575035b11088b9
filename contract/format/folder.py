"""The files of one contract. Nothing outside its folder is read, and nothing is fetched."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from urllib.parse import unquote

import jsonschema_rs

from troth.contract.documents.dialects import ANNOTATIONS, meta_address, older_draft, restated
from troth.contract.documents.jsonfiles import read_checked
from troth.contract.documents.problem import ContractError, Problem
from troth.contract.documents.schema import Schema
from troth.contract.documents.values import MAX_DEPTH, Json, JsonObject, path_text

BUNDLED = Path(__file__).parents[1]

_ONE_SCHEMA = frozenset(
    {"items", "contains", "additionalProperties", "unevaluatedProperties", "unevaluatedItems", "propertyNames"}
    | {"not", "if", "then", "else"}
)
_LIST_OF_SCHEMAS = frozenset({"oneOf", "anyOf", "allOf", "prefixItems"})
_MAP_OF_SCHEMAS = frozenset({"properties", "patternProperties", "dependentSchemas"})
_SCAFFOLDING = frozenset({"$schema", "$id", "$defs", "definitions", "$comment", "$anchor"})
_ELSEWHERE = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|//")
# References that each use the next one twice would otherwise double the schema at every level.
_MAX_REFERENCES = 10_000
# The validator has this document built in.
_DIALECT = Schema({"$ref": "https://json-schema.org/draft/2020-12/schema"})


@cache
def meta_schema(name: str) -> Schema:
    return Folder(BUNDLED / "meta").schema(f"{name}.json")


def _dialect_problems(document: Json) -> Iterator[Problem]:
    """Checked file by file, since a place in the inlined schema is not one that its author can find."""
    if draft := older_draft(document):
        try:
            jsonschema_rs.meta.validate(document | {"$schema": meta_address(draft)})
        except jsonschema_rs.ValidationError as first:
            yield Problem(tuple(first.instance_path), "schema", f"is not of the draft in $schema: {first.message}")
    elif isinstance(document, dict):
        for error in _DIALECT.validator.iter_errors(document):
            yield Problem(tuple(error.instance_path), "schema", f"is not JSON Schema 2020-12: {error.message}")


def map_subschemas(schema: JsonObject, change: Callable[[Json], Json]) -> JsonObject:
    """The schema without its scaffolding, and with `change` applied to each schema directly inside it."""
    changed: JsonObject = {}
    for keyword, value in schema.items():
        if keyword in _ONE_SCHEMA:
            changed[keyword] = change(value)
        elif keyword in _LIST_OF_SCHEMAS and isinstance(value, list):
            changed[keyword] = [change(each) for each in value]
        elif keyword in _MAP_OF_SCHEMAS and isinstance(value, dict):
            changed[keyword] = {name: change(each) for name, each in value.items()}
        elif keyword not in _SCAFFOLDING:
            changed[keyword] = value
    return changed


def _upgraded(schema: Json, draft: int) -> Json:
    if not isinstance(schema, dict):
        return schema
    return map_subschemas(restated(schema, draft), lambda part: _upgraded(part, draft))


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._real_root = Path(os.path.realpath(root))
        self._documents: dict[str, Json] = {}
        self._resolved: dict[tuple[str, str], tuple[str, str, Json]] = {}
        self._targets: dict[tuple[str, str, int], tuple[Json, int]] = {}
        self._references_followed = 0

    def file(self, name: str, named_in: Path | None = None) -> Path:
        path = self.root / name
        if "\0" in name or not Path(os.path.realpath(path)).is_relative_to(self._real_root):
            raise ContractError(f"{named_in or self.root}: {name!r} is outside the contract's folder; copy it in")
        return path

    def files_in(self, subfolder: str) -> list[Path]:
        names = sorted(path.name for path in (self.root / subfolder).glob("*.json"))
        return [self.file(f"{subfolder}/{name}") for name in names if not name.startswith(".")]

    def schema(self, name: str) -> Schema:
        """The schema in a file, with every reference replaced by what it names.

        References to one place share one object, so a walk can tell what it has seen. Nothing may change a part.
        """
        self._targets, self._references_followed = {}, 0
        document = self._inlined({"$ref": name}, "", (), 0)
        if not isinstance(document, dict):
            raise ContractError(f"{self.root / name}: a schema must be an object")
        schema = Schema(document, name)
        try:
            _ = schema.validator
        except jsonschema_rs.ValidationError as error:
            place = path_text(tuple(error.instance_path))
            raise ContractError(f"{self.root / name}: not JSON Schema 2020-12 at {place}: {error.message}") from None
        except ValueError as error:
            raise ContractError(f"{self.root / name}: not JSON Schema 2020-12: {error}") from None
        return schema

    def resolve(self, reference: Json, base: str) -> tuple[str, str, Json]:
        """The file, the pointer and the schema that a reference in the file `base` names."""
        if not isinstance(reference, str) or _ELSEWHERE.match(reference):
            here = self.root / (base or "contract.json")
            raise ContractError(f"{here}: {reference!r} is not a file of the contract, and Troth fetches nothing")
        if (reference, base) not in self._resolved:
            self._resolved[reference, base] = self._looked_up(reference, base)
        return self._resolved[reference, base]

    def _looked_up(self, reference: str, base: str) -> tuple[str, str, Json]:
        here = self.root / (base or "contract.json")
        file, _, pointer = map(unquote, reference.partition("#"))
        name = posixpath.normpath(posixpath.join(posixpath.dirname(base), file)) if file else base
        if name not in self._documents:
            if not os.path.isfile(path := self.file(name, here)):  # noqa: PTH113 - Path.is_file raises for a long name
                raise ContractError(f"{here}: {reference!r} is not there; give a path from this file's folder")
            self._documents[name] = read_checked(path, _dialect_problems)
        target = self._documents[name]
        try:
            first, *steps = pointer.split("/")
            if first:
                raise KeyError(first)
            for step in steps:
                target = target[int(step) if isinstance(target, list) else step.replace("~1", "/").replace("~0", "~")]
        except (LookupError, TypeError, ValueError):
            raise ContractError(f"{here}: {reference!r} points at nothing; write it as file.json#/$defs/name") from None
        # Upgraded only now, since pointers follow the file as it was written.
        draft = older_draft(self._documents[name])
        return name, pointer, _upgraded(target, draft) if draft else target

    def _inlined(self, schema: Json, base: str, trail: tuple[tuple[str, str], ...], depth: int) -> Json:
        if not isinstance(schema, dict):
            return schema
        if depth > MAX_DEPTH:
            raise ContractError(f"{self.root / base}: the schema nests past {MAX_DEPTH} levels")
        own = map_subschemas(schema, lambda part: self._inlined(part, base, trail, depth + 1))
        if "$ref" not in own:
            return own
        reference = own.pop("$ref")
        name, pointer, target = self.resolve(reference, base)
        if (name, pointer) in trail:
            raise ContractError(f"{self.root / base}: {reference!r} refers to itself; spell out the levels instead")
        # The depth is in the key, since what fits at one depth may nest too far at another.
        if (key := (name, pointer, depth)) in self._targets:
            target, references = self._targets[key]
            self._count(references, base)
        else:
            before = self._references_followed
            self._count(1, base)
            target = self._inlined(target, name, (*trail, (name, pointer)), depth + 1)
            self._targets[key] = target, self._references_followed - before
        if not own:
            return target
        if isinstance(target, dict) and own.keys() <= ANNOTATIONS:
            return target | own
        return own | {"allOf": [*own.get("allOf", []), target]}

    def _count(self, references: int, base: str) -> None:
        self._references_followed += references
        if self._references_followed > _MAX_REFERENCES:
            raise ContractError(f"{self.root / base}: the schema expands past {_MAX_REFERENCES:,} references")
