"""What is known of a collection while it is being learned, and the items that experiments are made on."""

from dataclasses import dataclass, field
from typing import Literal

from troth.conformance.learn.answers import Answer
from troth.conformance.learn.offers import Slot
from troth.conformance.learn.recipes import Recipe
from troth.contract.documents.values import Json, JsonObject, Location

Mode = Literal["create", "replace", "patch", "add", "edit", "set", "rename", "delete"]


class NotUnderstood(Exception):
    """The message says why, in words that can follow the tool's name."""


@dataclass(eq=False)
class Specimen:
    values: JsonObject
    """By field."""
    name: str
    """The value of the field that names or marks it."""
    answer: Answer
    id: Json = None
    parent: Json = None


@dataclass(frozen=True)
class Sight:
    """One item, as one read shows it."""

    text: str
    entry: Json
    """None in prose."""
    answer: Answer


@dataclass(eq=False)
class View:
    """A read of a collection."""

    recipe: Recipe
    handle: Slot | None = None
    parent: Slot | None = None
    root: Location | None = None
    """Where the JSON has an item, with 0 for each element of an array. None if the result is read as text."""
    query: Slot | None = None
    searched: list[str] = field(default_factory=list)
    also_lists: bool = False
    missing: list[Answer] = field(default_factory=list)
    """What it says of an id that does not exist."""
    partial_from: int | None = None
    shows_fields: bool = True
    """Otherwise it is trusted only with which items there are."""

    @property
    def lists(self) -> bool:
        return self.also_lists or not (self.handle or self.query)


@dataclass(eq=False)
class Operation:
    """A write to a collection."""

    recipe: Recipe
    kind: Mode
    answer: Answer
    """To a call that worked."""
    evidence: str
    handle: Slot | None = None
    parent: Slot | None = None
    fields: dict[Slot, str] = field(default_factory=dict)
    """The arguments that are the item's fields. Of an add, an edit or a rename, the one with the new text."""
    words: JsonObject = field(default_factory=dict)
    """What else the contract's `writes` says of it."""
    old: Slot | None = None
    key: Slot | None = None
    item_revision: Slot | None = None
    before_and_after: tuple[Sight, Sight] | None = None
    preparation: "Operation | None" = None
    """What has to be done to a new item before this one has anything to do."""


@dataclass(eq=False)
class Collection:
    name: str
    creator: Recipe
    name_slot: Slot
    parent: "Collection | None" = None
    parent_slot: Slot | None = None
    fields: dict[str, Slot] = field(default_factory=dict)
    forms: dict[str, JsonObject] = field(default_factory=dict)
    """By field, the schema of the values that read back as they were written."""
    id_source: Location | str | None = None
    """Where the server makes ids: their place in the JSON, or a pattern that finds them in prose."""
    is_id_listed: bool = False
    """The id is not in the reply to a create, but in the listing."""
    id_parts: list[str] = field(default_factory=list)
    views: list[View] = field(default_factory=list)
    operations: list[Operation] = field(default_factory=list)
    places: dict[str, Location] = field(default_factory=dict)
    """Where the finder's JSON has each field, and those that only later writes fill."""
    trimmed: set[str] = field(default_factory=set)
    never_empty: set[str] = field(default_factory=set)
    """The arrays that do not read back empty when they are written so."""
    keeps_latest: int | None = None
    item_revision: Location | None = None
    handle_names: set[str] = field(default_factory=set)
    present_parent: tuple[int, Json] | None = None
    """The number of the store, and the id of the parent there in which specimens are made."""
    spare: tuple[int, Specimen, Sight] | None = None
    """One that a refused call has left as it was, with the number of its store."""
    names: list[str] = field(default_factory=list)
    """Of every specimen so far."""
    spoiling: set[str] = field(default_factory=set)
    """The fields that specimens leave out, since a text in them breaks the reads."""

    @property
    def finder(self) -> View:
        return self.views[0]

    @property
    def lister(self) -> View | None:
        return next((each for each in self.views if each.lists), None)

    @property
    def labels(self) -> set[str]:
        """Of the offers that write or read it."""
        return {each.recipe.offer.label for each in self.operations} | {each.recipe.offer.label for each in self.views}

    @property
    def written_fields(self) -> list[str]:
        """Those of a create, and then those that only later writes fill."""
        later = (name for each in self.operations for name in (*each.fields.values(), *each.words.get("sets", ())))
        return list(dict.fromkeys([*self.fields, *later]))

    @property
    def sets(self) -> list[Operation]:
        return [each for each in self.operations if each.kind == "set"]

    @property
    def has_server_ids(self) -> bool:
        return self.id_source is not None

    @property
    def name_field(self) -> str:
        return self.name_slot.name
