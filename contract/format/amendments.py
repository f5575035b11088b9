"""The write modes that change part of an item, or its id."""

from dataclasses import dataclass
from typing import Literal

from troth.contract.documents.paths import Field, Items
from troth.contract.documents.values import Json, JsonObject


@dataclass(frozen=True)
class Add:
    field: Field
    added: Items
    to: Literal["set", "list", "text"]
    separator: str


@dataclass(frozen=True)
class Edit:
    field: Field
    edits: Items
    old: Field
    new: Field


@dataclass(frozen=True)
class Set:
    constants: tuple[tuple[Field, Json], ...]


@dataclass(frozen=True)
class Rename:
    new_id: Field
    overwrites: bool = False


Amendment = Add | Edit | Set | Rename

_NEEDED = {"add": ("field", "added", "to"), "edit": ("field", "old", "new"), "set": ("sets",), "rename": ("newId",)}
_OPTIONAL = {"add": ("separator",), "edit": ("edits",), "rename": ("overwrites",)}


def parse_amendment(tool: str, writes: JsonObject) -> Amendment | None:
    """None for the other modes. Raises ValueError."""
    mode = writes["mode"]
    for word in (each for each in _NEEDED.get(mode, ()) if each not in writes):
        raise ValueError(f"{tool} writes in the mode {mode}, so writes needs {word}")
    known = {word for words in (*_NEEDED.values(), *_OPTIONAL.values()) for word in words}
    for word in sorted(known & writes.keys() - {*_NEEDED.get(mode, ()), *_OPTIONAL.get(mode, ())}):
        raise ValueError(f"{tool} writes in the mode {mode}, in which {word} means nothing")
    match mode:
        case "add":
            return Add(top_field(writes["field"]), Items(writes["added"]), writes["to"], writes.get("separator", ""))
        case "edit":
            edits = Items(writes.get("edits", "$"))
            return Edit(top_field(writes["field"]), edits, Field(writes["old"]), Field(writes["new"]))
        case "set":
            return Set(tuple((top_field(path), value) for path, value in writes["sets"].items()))
        case "rename":
            return Rename(Field(writes["newId"]), writes.get("overwrites", False))
    return None


def top_field(path: str) -> Field:
    if len((field := Field(path)).location) != 1:
        raise ValueError(f"{path} must name a field of the item itself, as $.a does")
    return field
