"""What was learned, as the files of an ordinary contract."""

import re
from collections.abc import Iterator, Mapping

from troth.conformance.learn.entries import CODES, Entry, entry_for_read, entry_for_write
from troth.conformance.learn.knowledge import Knowledge
from troth.conformance.learn.lab import Lab
from troth.conformance.learn.looking import at, places_of
from troth.conformance.learn.refusals import signs_of_refusal
from troth.conformance.learn.specimens import Collection
from troth.conformance.learn.survey import Survey, path_of
from troth.conformance.learn.tracers import TRACER
from troth.conformance.learned import Learned, LearnedCollection, LearnedTool
from troth.contract.documents.schema import Schema
from troth.contract.documents.values import Json, JsonObject
from troth.contract.draft.files import as_text
from troth.contract.draft.schemas import DIALECT
from troth.contract.format.loader import FORMAT

_LENIENT = ["unknownFields", "types", "input", "form"]


def declared(lab: Lab, known: Knowledge) -> tuple[Learned, dict[str, str]]:
    """What to tell the user, and the files by their names."""
    setup: JsonObject = {"fresh": [], "steps": []}
    entries: dict[str, tuple[Collection, Entry]] = {}
    joined: list[tuple[str, Collection, Entry]] = []
    collections: JsonObject = {}
    for collection, survey in known.surveys.items():
        parent = _parent(collection, known, entries, setup) if collection.parent else {}
        if parent is not None:
            collections[collection.name] = _collection(collection, survey) | parent
            writes = (entry_for_write(lab, collection, survey, each) for each in collection.operations)
            for entry in (*filter(None, writes), *(entry_for_read(lab, collection, each) for each in survey.readings)):
                name_of_twin = next((each for each, (_, e) in entries.items() if e.is_the_same_read_as(entry)), None)
                if name_of_twin:
                    entries[name_of_twin][1].join(entry)
                    joined.append((name_of_twin, collection, entry))
                else:
                    entries[_entry_name(entry, collection, entries)] = collection, entry
    tools = {each: _tool(each, entry) for each, (_, entry) in entries.items()}
    schemas = {each: entry.schema for each, (_, entry) in entries.items()}
    summary = list(_summary(known, [*((each, *pair) for each, pair in entries.items()), *joined]))
    codes = CODES | _joined_codes([entry for _, entry in entries.values()])
    manifest = {
        "troth": FORMAT,
        "name": "learned",
        "version": "0.1.0",
        "description": "Learned by experiment. The description of each tool is the evidence for its entry.",
        "durable": known.is_durable,
        "concurrent": True,
        "lenient": _LENIENT,
        "errors": {
            "inSuccess": signs_of_refusal(lab.refusals, [each for each in lab.successes if not each.is_flagged]),
            "codes": codes,
        },
        **({"setup": setup} if setup["steps"] else {}),
        "collections": collections,
        "tools": tools,
    }
    files = {
        "contract.json": manifest,
        "schemas.json": {"$schema": DIALECT, "$defs": schemas},
        "examples/calls.json": list(_examples(entries)),
    }
    stored = tuple(_described(each) for each in known.surveys if each.name in collections)
    learned = Learned(
        stored, tuple(summary), tuple(lab.notes), known.is_durable, lab.calls, known.fault, lab.denied_write
    )
    return learned, {path: as_text(each) for path, each in files.items()}


def _collection(collection: Collection, survey: Survey) -> JsonObject:
    own = path_of((collection.name_field,))
    words: JsonObject = {"id": "$.id", "marker": own} if collection.has_server_ids else {"id": own}
    words |= {"id": [path_of((each,)) for each in collection.id_parts]} if collection.id_parts else {}
    words |= {"readId": survey.read_id} if survey.read_id and not collection.id_parts else {}
    words |= {"trimmed": [path_of((each,)) for each in sorted(collection.trimmed)]} if collection.trimmed else {}
    lists = {name for each in collection.operations if each.words.get("to") == "list" for name in each.fields.values()}
    arrays = [path_of((name,)) for name, slot in collection.fields.items() if slot.is_many and name not in lists]
    words |= {"unordered": arrays} if arrays else {}
    words |= {"keepsLatest": collection.keeps_latest} if collection.keeps_latest else {}
    if collection.creator.revision:
        words["revision"] = {"per": "collection", "type": "counter"}
    elif any(each.item_revision for each in collection.operations):
        words["revision"] = {"per": "item", "type": "opaque"}
    return words


def _parent(
    child: Collection, known: Knowledge, entries: dict[str, tuple[Collection, Entry]], setup: JsonObject
) -> JsonObject | None:
    """It adds the call that makes a parent to the set-up. None if that call cannot tell the parent's id."""
    parent = child.parent
    assert parent
    assert child.parent_slot
    variable = (
        "".join(filter(str.isalnum, parent.name)).encode("ascii", "ignore").decode().lstrip("0123456789") or "parent"
    )
    words = {"parent": {"collection": parent.name, "variable": variable, "error": "refused"}}
    if any(variable in (*setup["fresh"], *each.get("capture", ())) for each in setup["steps"]):
        return words
    name, entry = next((name, entry) for name, (collection, entry) in entries.items() if collection is parent)
    made = known.surveys[parent].creations[0]
    echoes = (
        place
        for place in places_of(made.answer.body, made.id)
        if 0 not in place and at(made.answer.body, place) == made.id
    )
    captured = entry.words["writes"].get("ids") or next(map(path_of, echoes), None)
    if not captured and not TRACER.fullmatch(str(made.id)):
        return None
    if "text" in entry.words and parent.has_server_ids and child.parent_slot.kind == "number":
        entry.words["text"]["groups"] = {"id": {"type": "integer"}}
    fresh = f"{variable}Name" if captured else variable
    guards = [
        entry.words.get(word, {}).get(part, "")[2:] for word, part in (("idempotency", "key"), ("revision", "expected"))
    ]
    arguments = {each: _with_variable(value, fresh) for each, value in entry.examples[0].items() if each not in guards}
    setup["fresh"].append(fresh)
    setup["steps"].append(
        {"call": name, "arguments": arguments} | ({"capture": {variable: captured}} if captured else {})
    )
    return words


def _with_variable(value: Json, variable: str) -> Json:
    if isinstance(value, dict):
        return {name: _with_variable(each, variable) for name, each in value.items()}
    if isinstance(value, list):
        return [_with_variable(each, variable) for each in value[:1]]
    return TRACER.sub(f"${{{variable}}}", value) if isinstance(value, str) else value


def _entry_name(entry: Entry, collection: Collection, taken: Mapping[str, object]) -> str:
    offer = entry.offer
    chosen = [name if isinstance(value, bool) else str(value) for name, value in offer.when.items()]
    base = re.sub(r"[^A-Za-z0-9_.-]+", "-", ".".join([offer.tool, *chosen]))[:90]
    names = (base, f"{base}.{entry.role}", f"{base}.{entry.role}.{collection.name}", f"{base}.{len(taken)}")
    return next(each for each in names if each not in taken)


def _tool(name: str, entry: Entry) -> JsonObject:
    offer = entry.offer
    operation = (
        {"of": offer.tool}
        | ({"when": offer.when} if offer.when else {})
        | ({"names": entry.names} if entry.names else {})
    )
    words: JsonObject = {"description": f"{entry.evidence[0].upper()}{entry.evidence[1:]}."}
    words |= {"operation": operation} if name != offer.tool or operation.keys() != {"of"} else {}
    return words | {"input": f"schemas.json#/$defs/{name}"} | entry.words


def _joined_codes(entries: list[Entry]) -> JsonObject:
    """Two reads may say in different words that an item is missing."""
    codes: JsonObject = {}
    for code, words in (pair for each in entries for pair in each.codes.items()):
        earlier, own = (codes.get(code) or words).get("pattern"), words.get("pattern")
        joined = {"pattern": own if own == earlier else f"{earlier}|{own}"} if own and earlier else {}
        codes[code] = {"description": words["description"]} | joined
    return codes


def _examples(entries: dict[str, tuple[Collection, Entry]]) -> Iterator[JsonObject]:
    for number, (name, (_, entry)) in enumerate(entries.items(), 1):
        for index, arguments in enumerate(filter(Schema(entry.schema).accepts, entry.examples), 1):
            reason = "The server took this call."
            yield {
                "name": f"call-{number}-{index}",
                "reason": reason,
                "tool": name,
                "valid": True,
                "arguments": arguments,
            }


def _summary(known: Knowledge, entries: list[tuple[str, Collection, Entry]]) -> Iterator[LearnedTool]:
    for offer in known.offers:
        own = [
            (name, collection, entry)
            for name, collection, entry in entries
            if entry.offer.tool == offer.tool and offer.when.items() <= entry.offer.when.items()
        ]
        for name, collection, entry in own:
            yield LearnedTool(offer.tool, entry.offer.when, entry.evidence, entry.role, collection.name, name)
        if not own:
            yield LearnedTool(offer.tool, offer.when, known.reasons[offer.label])


def _described(collection: Collection) -> LearnedCollection:
    ids = () if collection.has_server_ids else tuple(collection.id_parts or [collection.name_field])
    parent = collection.parent.name if collection.parent else None
    return LearnedCollection(collection.name, tuple(collection.written_fields), ids, parent)
