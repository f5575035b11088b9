"""Turn an advertised schema into one that loads: 2020-12, in one piece, and with nothing to fetch."""

import json
from urllib.parse import unquote

import jsonschema_rs

from troth.contract.documents.dialects import older_draft, restated
from troth.contract.documents.schema import Schema
from troth.contract.documents.values import Json, JsonObject, normalized
from troth.contract.format.folder import map_subschemas

DIALECT = "https://json-schema.org/draft/2020-12/schema"

# Each level of a schema is up to two of JSON, of which a contract's files may have 64.
_MOST_LEVELS = 24
_MOST_PARTS = 5_000
_MOST_CHARACTERS = 2**20
_NOT_FOLLOWED = ("$dynamicAnchor", "$vocabulary", "contentSchema")


def adopted(advertised: Json) -> tuple[JsonObject, list[str]]:
    """The schema, and a note on each part that was given up."""
    if not isinstance(advertised, dict):
        return {"type": "object"}, ["is not a schema, so anything is accepted"]
    adoption = _Adoption(advertised)
    schema = adoption.part(advertised, ("#",), 0)
    if not (isinstance(schema, dict) and _is_usable(schema)):
        return {"type": "object"}, ["is too large or too broken to use, so anything is accepted"]
    return schema, list(dict.fromkeys(adoption.notes))


def open_to_additions(schema: Json) -> Json:
    """A result's schema that lets a server add fields. Unions stay as they are: being closed may tell them apart."""
    if not isinstance(schema, dict):
        return schema
    own = {
        keyword: value for keyword, value in schema.items() if keyword != "additionalProperties" or value is not False
    }
    if "items" in own:
        own["items"] = open_to_additions(own["items"])
    if "properties" in own:
        own["properties"] = {name: open_to_additions(each) for name, each in own["properties"].items()}
    return own


def _is_usable(schema: Json) -> bool:
    try:
        text = json.dumps(normalized(schema, depth=2), ensure_ascii=False, allow_nan=False)
        if len(text.encode()) > _MOST_CHARACTERS or not jsonschema_rs.meta.is_valid(schema):
            return False
        _ = Schema(schema).validator
    except ValueError:
        return False
    return True


class _Adoption:
    def __init__(self, root: JsonObject) -> None:
        self._root = root
        # Servers that name no draft often use the words of an older one, and this reading takes both.
        self._draft = older_draft(root) or 2019
        self._parts = 0
        self.notes: list[str] = []

    def part(self, schema: Json, trail: tuple[str, ...], level: int) -> Json:
        if isinstance(schema, bool):
            return schema
        self._parts += 1
        if not isinstance(schema, dict):
            return self._opened("a part that is not a schema")
        if level > _MOST_LEVELS or self._parts > _MOST_PARTS:
            return self._opened("a part that is too deep or too large")
        own = {
            keyword: value for keyword, value in restated(schema, self._draft).items() if keyword not in _NOT_FOLLOWED
        }
        references = [own.pop(keyword) for keyword in ("$ref", "$dynamicRef") if keyword in own]
        own = map_subschemas(self._sound_keywords(own), lambda each: self.part(each, trail, level + 1))
        for target in (self._followed(each, trail, level) for each in references):
            if isinstance(target, dict) and own.keys() <= {"title", "description", "default"}:
                own = target | own
            else:
                own["allOf"] = [*own.get("allOf", ()), target]
        return own

    def _sound_keywords(self, schema: JsonObject) -> JsonObject:
        level = map_subschemas(schema, lambda _: True)
        if _is_usable(level):
            return schema
        broken = [keyword for keyword, value in level.items() if not _is_usable({keyword: value})]
        self.notes += [f"has a broken {keyword[:40]!r}, which was left out" for keyword in broken]
        return {keyword: value for keyword, value in schema.items() if keyword not in broken}

    def _followed(self, reference: Json, trail: tuple[str, ...], level: int) -> Json:
        if not isinstance(reference, str):
            return self._opened("a reference that is not text")
        local = reference
        if isinstance(own_id := self._root.get("$id", self._root.get("id")), str):
            local = reference.removeprefix(own_id.rstrip("#")) or "#"
        if not local.startswith("#"):
            # Without its query, which may hold a secret.
            return self._opened(f"the remote reference {reference.partition('?')[0][:100]!r}")
        if local in trail:
            return self._opened(f"the recursive reference {reference[:100]!r}")
        target: Json = self._root
        try:
            first, *steps = unquote(local[1:]).split("/")
            if first:
                raise KeyError(first)
            for step in steps:
                target = target[int(step) if isinstance(target, list) else step.replace("~1", "/").replace("~0", "~")]
        except (LookupError, TypeError, ValueError):
            return self._opened(f"the dangling reference {reference[:100]!r}")
        return self.part(target, (*trail, local), level + 1)

    def _opened(self, what: str) -> JsonObject:
        self.notes.append(f"has {what}, which was replaced by an open schema")
        return {"$comment": f"Stands for {what}"}
