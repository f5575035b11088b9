"""What a report may show of a call: this run's own data, and nobody else's."""

import re
from collections.abc import Container, Mapping

from troth.conformance.names import FreshNames
from troth.conformance.operations.calls import Call
from troth.conformance.operations.ownership import OwnedItems
from troth.conformance.operations.reading import HIDDEN_CURSOR
from troth.contract.documents.schema import declared_part
from troth.contract.documents.values import Json, replaced, value_at, walk

_TIME = re.compile(r"[0-9-]{10}[T ][0-9:.Z+-]+")
_WITHHELD = "(not shown)"


def whole_reply(call: Call) -> Json:
    """For a store that holds nothing of anyone else's."""
    is_json = isinstance(call.body, dict | list) and call.form.text is None
    return call.body if is_json else call.text or None


def visible_arguments(call: Call, given_cursors: Container[Json]) -> Json:
    # A cursor may spell out the id at which its page ended.
    pager = call.tool.pager
    if pager and pager.position_in(call.arguments) in given_cursors:
        return replaced(call.arguments, pager.position_place, HIDDEN_CURSOR)
    return call.arguments


def visible_body(call: Call, owned: Mapping[str, OwnedItems], fresh: FreshNames) -> Json:
    body, tool = call.declared, call.tool
    if any(reader.is_prose for reader in tool.readers.values()) and not tool.form.text:
        return None
    if not isinstance(body, dict | list) or not (call.ok or call.errors.has_schema):
        return None
    if not call.ok:
        # Only a complaint about the request itself is sure not to quote what is stored.
        about_request = tool.refusals.get(call.code or "") == "input"
        message = call.errors.message
        if message and isinstance(body, dict) and message.get(body) and not about_request:
            return message.put(body, _WITHHELD)
        return body
    if not tool.readers:
        # Without a schema there is no telling what else a result holds.
        return _own_text_only(call, fresh) if tool.writer and tool.output.file else None
    is_bare = any(each.is_whole_body for each in tool.readers.values())
    frame = body if isinstance(body, dict) and not is_bare else {}
    visible: Json = {name: each for name, each in frame.items() if isinstance(each, int)}
    for name, reader in tool.readers.items():
        visible = reader.copy_own_part(body, visible, owned[name])
    if tool.pager and (place := tool.pager.cursor_place(body)):
        visible = replaced(visible, place, value_at(body, place) and HIDDEN_CURSOR)
    return declared_part(tool.output.document, visible)


def _own_text_only(call: Call, fresh: FreshNames) -> Json:
    """A faulty write may answer with someone else's item. Times, ids and revisions say nothing of its content."""
    body, sent = call.declared, {each for _, each in walk(call.arguments) if isinstance(each, str)}
    harmless = call.tool.given_places(body)
    for place, text in list(walk(body)):
        if isinstance(text, str) and not (
            text in sent or fresh.is_own(text) or place in harmless or _TIME.fullmatch(text)
        ):
            body = replaced(body, place, _WITHHELD)
    return body
