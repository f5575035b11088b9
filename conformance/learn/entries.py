"""A learned write or read as an entry of a contract's `tools`, with its schema and the calls that worked."""

from dataclasses import dataclass, field

from troth.conformance.learn.answers import Answer
from troth.conformance.learn.forms import TEXT
from troth.conformance.learn.lab import Lab
from troth.conformance.learn.offers import Offer, Slot
from troth.conformance.learn.refusals import opening_of, pattern_of
from troth.conformance.learn.schemas import input_schema, type_of
from troth.conformance.learn.specimens import Collection, Operation
from troth.conformance.learn.survey import Reading, Survey, path_of
from troth.contract.documents.values import Json, JsonObject, Location, value_at

CODES: JsonObject = {
    "refused": {"description": "Any refusal"},
    "invalid-input": {"description": "Any refusal"},
    "key-in-use": {"description": "Any refusal of a known key"},
    "stale-revision": {"description": "Any refusal of an old revision"},
}


@dataclass
class Entry:
    offer: Offer
    role: str
    """One word, which tells it from the tool's other entries."""
    evidence: str
    words: JsonObject
    parts: dict[Location, JsonObject | None] = field(default_factory=dict)
    required: set[Location] = field(default_factory=set)
    names: dict[str, str] = field(default_factory=dict)
    examples: list[JsonObject] = field(default_factory=list)
    codes: JsonObject = field(default_factory=dict)

    @property
    def schema(self) -> JsonObject:
        return input_schema(self.offer, self.parts, self.required)

    def take(self, slot: Slot, form: JsonObject, *, is_required: bool = True, name: str | None = None) -> None:
        place = (*slot.place[:-1], name or slot.name)
        self.names |= {name: slot.name} if name and name != slot.name else {}
        self.parts[place] = (
            {"type": "array", "items": form} | self.offer.array_limits[slot.place] if slot.is_many else form
        )
        self.required |= {place} if is_required else set()

    def fix_the_rest(self, answer: Answer, taken: set[Slot | None], items: Location = ()) -> None:
        """Every other argument of a call that worked is sent as it was then."""
        for slot in (each for each in answer.values if each not in taken):
            array = slot.place[: slot.place.index(0)] if 0 in slot.place else None
            if array and any(place[: len(array)] == array for place in self.parts if 0 in place):
                self.parts[slot.place] = None if slot.place[:-1] == items else {"const": answer.values[slot]}
                self.required.add(slot.place)
                continue
            place = array or slot.place
            value = value_at(answer.arguments, place)
            self.parts[place] = type_of(value)
            self.required.add(place)
            self.words.setdefault("pinned", {})[path_of(place)] = value

    def is_the_same_read_as(self, other: "Entry") -> bool:
        """One result may show several collections."""
        calls = [(e.offer.label, e.required, e.words.get("pinned"), e.words.get("text")) for e in (self, other)]
        return "reads" in self.words and "reads" in other.words and calls[0] == calls[1]

    def join(self, other: "Entry") -> None:
        self.words = other.words | self.words | {"reads": self.words["reads"] + other.words["reads"]}
        self.parts, self.codes = other.parts | self.parts, other.codes | self.codes

    def add_example(self, answer: Answer) -> None:
        own = {theirs: name for name, theirs in self.names.items()}
        self.examples.append({own.get(name, name): each for name, each in answer.arguments.items()})


def _id_form(collection: Collection, slot: Slot, value: Json) -> JsonObject:
    if collection.has_server_ids:
        return type_of(value[0] if slot.is_many else value)
    return {word: each for word, each in collection.forms[collection.name_field].items() if word != "default"}


def _take_parent(entry: Entry, slot: Slot | None, answer: Answer) -> JsonObject:
    if not slot:
        return {}
    entry.take(slot, type_of(answer.values[slot]))
    return {"parent": path_of(slot.place)}


def entry_for_write(lab: Lab, collection: Collection, survey: Survey, operation: Operation) -> Entry | None:
    """None where its arguments lie in a way that a contract cannot describe."""
    answer, handle, recipe = operation.answer, operation.handle, operation.recipe
    is_first_creator = operation is collection.operations[0]
    answer = survey.creations[0].answer if is_first_creator else answer
    entry = Entry(recipe.offer, operation.kind, operation.evidence, {"effect": "write", "errors": ["refused"]})
    lead = handle or next(slot for slot, name in operation.fields.items() if name == collection.name_field)
    items = (*lead.place, 0) if lead.is_many else lead.place[:-1]
    if 0 not in items and handle:
        items = ()
    writes: JsonObject = {"collection": collection.name, "items": path_of(items), "mode": operation.kind}
    writes |= _take_parent(entry, operation.parent, answer)
    if handle and not operation.fields.get(handle):
        entry.take(handle, _id_form(collection, handle, answer.values[handle]))
        writes["id"] = "$" if handle.is_many else path_of(handle.place[len(items) :])
    changed = [*operation.fields, *filter(None, [operation.old])]
    if any(each.place[: len(items)] != items for each in changed) or (collection.id_parts and writes.get("id")):
        return None
    if operation.kind in ("add", "edit", "rename", "set"):
        words = _amendment(entry, collection, operation, len(items))
    else:
        words = _whole_fields(entry, collection, survey, operation, items)
    if words is None:
        return None
    entry.words["writes"] = writes | words | {word: each for word, each in operation.words.items() if word != "sets"}
    _guards(entry, collection, operation, answer)
    entry.fix_the_rest(
        answer,
        {handle, operation.parent, operation.key, recipe.revision, operation.item_revision, *changed},
        items if not handle else ("",),
    )
    _result(entry, lab, collection, operation, answer)
    for each in [e.answer for e in survey.creations] if is_first_creator else [answer]:
        entry.add_example(each)
    return entry


def _whole_fields(
    entry: Entry, collection: Collection, survey: Survey, operation: Operation, items: Location
) -> JsonObject | None:
    holder = next(iter(operation.fields)).place[:-1] if operation.fields else items
    always = collection.creator.forms if operation is collection.operations[0] else {}
    for slot, name in operation.fields.items():
        if slot.name != name and len(slot.place) > 1:
            continue
        default = {"default": survey.defaults[name]} if name in survey.defaults and not slot.is_many else {}
        is_named = not operation.handle and name == collection.name_field
        entry.take(
            slot,
            collection.forms[name] | default,
            is_required=slot.is_required or slot in always or is_named,
            name=name,
        )
        if name in collection.never_empty:
            entry.parts[*slot.place[:-1], name] = {"minItems": 1} | (entry.parts[*slot.place[:-1], name] or {})
    if 0 in holder[len(items) :]:
        return None
    return {"value": path_of(holder[len(items) :])} if holder != items else {}


def _amendment(entry: Entry, collection: Collection, operation: Operation, depth: int) -> JsonObject | None:
    if operation.kind == "set":
        return {"sets": {path_of((name,)): each for name, each in operation.words["sets"].items()}}
    [(slot, name)] = operation.fields.items()
    place, sent = slot.place[depth:], operation.recipe.forms[slot]
    if operation.kind == "rename":
        entry.take(slot, _id_form(collection, slot, ""))
        return None if depth or 0 in place else {"newId": path_of(place)}
    # Prose shows what is added as it shows the item's other texts.
    displayed = next(
        (
            {"not": each["not"]}
            for each in (collection.forms.get(name, {}), *collection.forms.values())
            if "not" in each
        ),
        {},
    )
    entry.take(slot, sent | displayed)
    if operation.old:
        entry.take(operation.old, TEXT | displayed)
        words = {"field": path_of((name,)), "old": path_of((operation.old.name,)), "new": path_of((slot.name,))}
        return words | ({"edits": path_of(place[:-1])} if place[1:] else {})
    return None if 0 in place else {"field": path_of((name,)), "added": path_of((*place, 0) if slot.is_many else place)}


def _guards(entry: Entry, collection: Collection, operation: Operation, answer: Answer) -> None:
    if key := operation.key:
        entry.take(
            key,
            TEXT | {word: key.schema[word] for word in key.schema.keys() & {"maxLength"}},
            is_required=key.is_required,
        )
        entry.words["idempotency"] = {"key": path_of(key.place), "error": "key-in-use"}
    if slot := operation.recipe.revision or operation.item_revision:
        entry.take(slot, type_of(answer.values[slot]))
        entry.words["revision"] = {"expected": path_of(slot.place), "error": "stale-revision"}
        if operation.recipe.revision and (place := answer.revision_place):
            entry.words["revision"]["result"] = path_of(place)


def _result(entry: Entry, lab: Lab, collection: Collection, operation: Operation, answer: Answer) -> None:
    source = collection.id_source if not (operation.handle or collection.is_id_listed) else None
    if isinstance(source, str):
        entry.words |= {"text": {"pattern": source}}
        entry.words["writes"]["ids"] = "$.id"
    elif source is not None:
        entry.words["writes"]["ids"] = path_of(source)
        entry.words |= {"jsonInText": True} if answer.has_text_around else {}
    elif answer.body is None:
        own = [each for each in lab.successes if each.offer.label == answer.offer.label and not each.seems_refused]
        entry.words |= {"text": {"pattern": rf"\A{opening}"}} if (opening := opening_of([answer, *own])) else {}


def entry_for_read(lab: Lab, collection: Collection, reading: Reading) -> Entry:
    view, answer = reading.view, reading.example.answer
    role = "search" if view.query else "get" if view.handle else "list"
    evidence = {
        "search": f"it found an item by a word in {', '.join(view.searched)}, and not by another",
        "get": "it showed the item whose id it was given"
        if view.shows_fields
        else "it took the id of an item, and refused another",
        "list": "it showed both of two new items",
    }[role]
    entry = Entry(
        view.recipe.offer, role, evidence, {"effect": "read"} | ({"text": reading.text} if reading.text else {})
    )
    entry.words |= (
        {"jsonInText": True} if answer.has_text_around and "items" in reading.words and not reading.text else {}
    )
    reads = {"collection": collection.name} | reading.words | _take_parent(entry, view.parent, answer)
    if view.handle:
        entry.take(
            view.handle, _id_form(collection, view.handle, answer.values[view.handle]), is_required=not view.also_lists
        )
        reads["byIds" if view.handle.is_many else "byId"] = path_of(view.handle.place)
        refusals = [
            each
            for each in view.missing
            if each.seems_refused or (each.body is None and each.text.strip()) or view.root == ()
        ]
        if refusals and not view.handle.is_many:
            code, pattern = f"no-such-{collection.name}", pattern_of(refusals)
            entry.codes[code] = {"description": "The item does not exist"} | ({"pattern": pattern} if pattern else {})
            reads["ifMissing"] = {"error": code}
            lab.refusals += refusals
    if view.query:
        entry.take(view.query, TEXT)
        reads["search"] = {"query": path_of(view.query.place), "in": [path_of((each,)) for each in view.searched]}
    reads |= {"partialFrom": view.partial_from} if view.partial_from is not None else {}
    if lab.revision_source and lab.revision_source[0] is view.recipe.offer and collection.creator.revision:
        reads["revision"] = path_of(lab.revision_source[1])
    if (
        collection.item_revision
        and view is collection.finder
        and any(each.item_revision for each in collection.operations)
    ):
        reads["itemRevision"] = path_of(collection.item_revision)
    entry.words["reads"] = [reads]
    entry.fix_the_rest(answer, {view.handle, view.parent, view.query})
    entry.add_example(answer)
    return entry
