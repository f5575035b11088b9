"""What a report may show of a call: this run's own data, and nobody else's."""

import re

from troth.conformance.calls import Call
from troth.conformance.reading import as_written
from troth.conformance.run import Run
from troth.contract.documents.schema import declared_part
from troth.contract.documents.values import Json, compact, replaced, walk

_SOMEONE_ELSES = "(someone else's item)"
_HIDDEN_CURSOR = "(a cursor)"
_TIME = re.compile(r"[0-9-]{10}[T ][0-9:.Z+-]+")
_WITHHELD = "(not shown)"


def visible_arguments(run: Run, call: Call) -> Json:
    # A cursor may spell out the id at which its page ended.
    paging = call.tool.paging
    if paging and compact(paging.cursor.get(call.arguments)) in run.cursors:
        return paging.cursor.put(call.arguments, _HIDDEN_CURSOR)
    return call.arguments


def visible_body(run: Run, call: Call) -> Json:
    body = call.declared
    if not isinstance(body, dict | list) or not (call.ok or call.errors.has_schema):
        return None
    if not call.ok:
        # Only a complaint about the request itself is sure not to quote what is stored.
        about_request = call.code in (call.errors.invalid, call.tool.max_bytes and call.tool.max_bytes.error)
        message = call.errors.message
        return (
            message.put(body, _WITHHELD)
            if message and isinstance(body, dict) and message.get(body) and not about_request
            else body
        )
    if not call.tool.reads:
        # Without a schema there is no telling what else a result holds.
        return _own_text_only(run, call, body) if call.tool.writes and call.tool.output.file else None
    plain = (
        body.items() if isinstance(body, dict) and all(each.items.field.location for each in call.tool.reads) else ()
    )
    visible: Json = {name: each for name, each in plain if isinstance(each, bool | int)}
    for reads in call.tool.reads:
        items = []
        for item in reads.items.get(body):
            owned = run.ledgers[reads.collection.name].recognise(as_written(reads, item))
            items.append(item if owned else _SOMEONE_ELSES)
        visible = reads.items.put(visible, items) if items or reads.items.many else visible
        if reads.revision and isinstance(revision := reads.revision.get(body), int):
            visible = reads.revision.put(visible, revision)
        if reads.missing and isinstance(missing := reads.missing.get(body), list):
            visible = reads.missing.put(visible, [each if run.owns(each) else "(another id)" for each in missing])
    if (paging := call.tool.paging) and paging.next and any(paging.next.find(body)):
        visible = paging.next.put(visible, paging.next.get(body) and _HIDDEN_CURSOR)
    return declared_part(call.tool.output.document, visible)


def _own_text_only(run: Run, call: Call, body: Json) -> Json:
    """A faulty write may answer with someone else's item. Times, ids and revisions say nothing of its content."""
    sent = {each for _, each in walk(call.arguments) if isinstance(each, str)}
    writes, revision = call.tool.writes, call.tool.revision
    queries = (writes and writes.collection.marker and writes.ids, revision and revision.result)
    declared = {at for query in queries if query for at, _ in query.find(body)}
    for location, text in list(walk(body)):
        if isinstance(text, str) and not (
            text in sent or run.prefix in text or location in declared or _TIME.fullmatch(text)
        ):
            body = replaced(body, location, _WITHHELD)
    return body
