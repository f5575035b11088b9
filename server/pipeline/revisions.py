"""Revisions as callers see them, and their places in a result."""

from troth.contract.documents.values import JsonObject
from troth.contract.format.manifest import Reads
from troth.server.handlers.call import Call
from troth.server.handlers.catalog import key_of


def with_revisions(call: Call, result: JsonObject) -> JsonObject:
    """The result with every revision that its tool declares, whatever the handler put there."""
    if call.tool.revision and call.tool.revision.result:
        collection = call.collection()
        written = call.writes[0].id if collection.has_item_revisions and call.writes else None
        record = None if written is None else collection.get(written)
        number = record.revision if record else collection.revision_after
        result = call.tool.revision.result.put(result, collection.shown(number))
    for reads in call.tool.reads:
        if reads.revision:
            result = reads.revision.put(result, call.collection(reads.collection.name).revision_after)
        if reads.item_revision:
            result = _with_item_revisions(call, reads, result)
    return result


def _with_item_revisions(call: Call, reads: Reads, result: JsonObject) -> JsonObject:
    assert reads.item_revision
    collection, items = call.collection(reads.collection.name), list(reads.items.get(result))
    id_field = reads.collection.id
    ids = [key_of(id_field.get(reads.value.get(each)) or id_field.get(each)) for each in items]
    collection.load(each for each in ids if isinstance(each, str))
    for index, item_id in enumerate(ids):
        if isinstance(item_id, str) and (record := collection.get(item_id)):
            items[index] = reads.item_revision.put(items[index], collection.shown(record.revision))
    return reads.items.put(result, items) if items else result
