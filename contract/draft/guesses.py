"""Propose collections and guarantees from the names of tools and fields."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from troth.contract.documents.values import Json, JsonObject
from troth.contract.draft.offers import Offer, element, kind, named, own_fields, plural, singular, words

_KEYS = ("idempotencykey", "requestid", "clientrequestid", "clienttoken", "operationid", "dedupekey")
_REVISIONS = ("revision", "etag", "version", "rev")
_EXPECTED = (*(prefix + each for prefix in ("expected", "base", "if") for each in _REVISIONS), "ifmatch", *_REVISIONS)
_CURSORS = ("cursor", "pagetoken", "nexttoken", "continuationtoken", "after")
_NEXT = ("nextcursor", "nextpagetoken", "nexttoken", "continuationtoken", "next", "cursor")
_LIMITS = ("limit", "pagesize", "maxresults", "perpage", "first", "count")
_TEXTS = ("title", "name", "subject", "text", "content", "body", "description")
_SCALAR = ("string", "integer")


@dataclass
class _Collection:
    noun: str
    id: str
    fields: set[str]
    declared: JsonObject = field(default_factory=dict)

    @property
    def name(self) -> str:
        return plural(self.noun)

    @property
    def id_names(self) -> list[str]:
        own = "".join(words(self.id))
        return [own, self.noun + own, f"{self.noun}id", "id"]


def guesses(offers: Sequence[Offer]) -> tuple[JsonObject, dict[str, JsonObject]]:
    """The collections, and each tool's declarations."""
    collections: dict[str, _Collection] = {}
    for offer in offers:
        if offer.action in ("create", "replace") and offer.nouns and (found := _collection(offer)):
            collections.setdefault(found.noun, found)
    tools: dict[str, JsonObject] = {each.name: {"effect": each.effect} if each.effect else {} for each in offers}
    # Creators first: one that expects a revision shows that it is the whole collection's.
    for offer in sorted((each for each in offers if each.effect == "write"), key=lambda each: each.action != "create"):
        target = collections.get(offer.nouns[-1]) if offer.nouns and offer.action else None
        writes = _writes(offer, target) if target else None
        key = named(offer.input, _KEYS, "string")
        tools[offer.name] |= _present(
            writes=writes,
            idempotency=key and {"key": f"$.{key}", "error": "idempotency-conflict"},
            revision=target and writes and _revision(offer, target, writes),
        )
    for offer in (each for each in offers if each.effect == "read"):
        reads = list(filter(None, (_reads(offer, each) for each in collections.values())))
        is_list = reads and reads[0]["items"].endswith("[*]")
        tools[offer.name] |= _present(reads=reads, paging=is_list and _paging(offer))
    return {each.name: each.declared for each in collections.values()}, tools


def _present(**declarations: Json) -> JsonObject:
    return {word: value for word, value in declarations.items() if value}


def _path(name: str | None, base: str = "$") -> str | None:
    return name and f"{base}.{name}"


def _items_in(schema: JsonObject, noun: str, *, or_any: bool = True) -> tuple[str, Json]:
    """Where a payload holds items of this noun, and the schema of one. Failing that, it is the item itself."""
    general = ("item", "result", "record", "entry", "data", "value") if or_any else ()
    for wanted in (noun, *general):
        for name, part in own_fields(schema).items():
            if [singular(each) for each in words(name)] == [wanted]:
                if kind(element(part)) == "object":
                    return f"$.{name}[*]", element(part)
                if kind(part) == "object" and (wanted == noun or not named(schema, ("id", f"{noun}id"), *_SCALAR)):
                    return f"$.{name}", part
    return "$", schema


def _collection(offer: Offer) -> _Collection | None:
    noun = offer.nouns[-1]
    item, ids = _items_in(offer.input, noun)[1], ("id", f"{noun}id")
    given, marker = named(item, ids, *_SCALAR), None
    if not given and offer.action == "create" and (made := named(_items_in(offer.output, noun)[1], ids, *_SCALAR)):
        given, marker = made, named(item, _TEXTS, "string")
        if not marker:
            return None
    if not (given := given or named(item, ("key", "slug", "name", f"{noun}name"), "string")):
        return None
    return _Collection(noun, given, set(own_fields(item)), _present(id=_path(given), marker=_path(marker)))


def _writes(offer: Offer, collection: _Collection) -> JsonObject | None:
    items, item = _items_in(offer.input, collection.noun)
    declared = {"collection": collection.name, "items": items, "mode": offer.action}
    place, result = _items_in(offer.output, collection.noun)
    if offer.action == "create" and "marker" in collection.declared:
        made = named(result, collection.id_names, *_SCALAR)
        return declared | {"ids": _path(made, place)} if made else None
    if given := named(item, collection.id_names, *_SCALAR):
        nested = named(item, ("patch", "changes", "updates", "fields"), "object")
        return declared | _present(id=given != collection.id and _path(given), value=_path(nested))
    if not items.endswith("[*]") and (beside := named(offer.input, collection.id_names, *_SCALAR)):
        return declared | {"items": "$", "id": _path(beside), "value": items}
    if offer.action == "delete" and (several := named(offer.input, map(plural, collection.id_names), "array")):
        return declared | {"items": f"$.{several}[*]", "id": "$"}
    return None


def _revision(offer: Offer, collection: _Collection, writes: JsonObject) -> JsonObject | None:
    expected = named(offer.input, _EXPECTED, *_SCALAR)
    # A bare `version` among the fields of a new item is more likely its own data.
    if not expected or (offer.action == "create" and expected.lower() == "version"):
        return None
    counts = kind(own_fields(offer.input)[expected]) == "integer"
    is_shared = offer.action == "create" or writes["items"].endswith("[*]")
    if is_shared and not counts:
        return None
    wanted = {"per": "collection" if is_shared else "item", "type": "counter" if counts else "opaque"}
    if collection.declared.setdefault("revision", wanted)["per"] == "item" and is_shared:
        return None
    place, item = _items_in(offer.output, collection.noun)
    result = _path(named(offer.output, _REVISIONS, *_SCALAR))
    if not result and not place.endswith("[*]"):
        result = _path(named(item, _REVISIONS, *_SCALAR), place)
    return _present(expected=_path(expected), result=result, error="revision-conflict")


def _reads(offer: Offer, collection: _Collection) -> JsonObject | None:
    is_about_it = collection.noun in offer.nouns
    items, item = _items_in(offer.output, collection.noun, or_any=is_about_it)
    many = items.endswith("[*]")
    by_id = named(offer.input, collection.id_names, *_SCALAR) if is_about_it else None
    by_ids = named(offer.input, map(plural, collection.id_names), "array") if many else None
    # Any other argument that it needs is a filter, and then what is left out proves nothing.
    if offer.required - {by_id, by_ids, named(offer.input, (*_LIMITS, "offset"), "integer", "number")}:
        return None
    if collection.id not in own_fields(item) or not (many or by_id):
        return None
    shared = {name: len(collection.fields & own_fields(part).keys()) for name, part in own_fields(item).items()}
    inner = max(shared, key=shared.__getitem__)
    per = collection.declared.get("revision", {}).get("per")
    missing = (name for name in own_fields(offer.output) if "missing" in words(name))
    return _present(
        collection=collection.name,
        items=items,
        value=shared[inner] > len(collection.fields & shared.keys()) and _path(inner),
        byId=not many and _path(by_id),
        byIds=_path(by_ids),
        missing=by_ids and _path(next(missing, None)),
        revision=per == "collection" and _path(named(offer.output, _REVISIONS, "integer")),
        itemRevision=per == "item" and _path(named(item, _REVISIONS, *_SCALAR)),
    )


def _paging(offer: Offer) -> JsonObject | None:
    limit = _path(named(offer.input, _LIMITS, "integer", "number"))
    cursor, following = named(offer.input, _CURSORS, "string"), named(offer.output, _NEXT, "string")
    if cursor and following:
        return _present(cursor=_path(cursor), next=_path(following), limit=limit)
    offset = named(offer.input, ("offset", "skip"), "integer", "number")
    return _present(offset=_path(offset), limit=limit) if offset else None
