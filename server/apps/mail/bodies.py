"""Fetch what messages say, and leave their attachments on the server."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from troth.server.apps.mail.imap import Imap
from troth.server.apps.mail.parsing import Body, body_of, read_body
from troth.server.apps.mail.structure import Outline

_SMALL_BYTES = 2**15
"""A message of up to this size is fetched whole, which saves two round trips."""
_TEXT_BYTES, _ALL_TEXT_BYTES = 2**22, 2**24
"""For the text of one larger message, whose HTML may have pictures written into it, and for that of all."""
_START_BYTES = 2**20
"""Of a message that the server cannot take apart."""


def read_bodies(imap: Imap, uids: Sequence[int], *, verbatim: bool = False) -> dict[int, Body]:
    """From the open folder. A message that has gone meanwhile is empty, and marked as truncated."""
    small = {uid: data for uid, data in imap.sources(uids, _SMALL_BYTES).items() if len(data) <= _SMALL_BYTES}
    bodies = {uid: read_body(data, verbatim=verbatim) for uid, data in small.items()}
    bodies.update(_by_structure(imap, [uid for uid in uids if uid not in bodies], verbatim))
    for uid, data in imap.sources((uid for uid in uids if uid not in bodies), _START_BYTES).items():
        body = read_body(data[:_START_BYTES], verbatim=verbatim)
        bodies[uid] = replace(body, truncated=body.truncated or len(data) > _START_BYTES)
    return {uid: bodies.get(uid, Body("", truncated=True)) for uid in uids}


def _by_structure(imap: Imap, uids: Sequence[int], verbatim: bool) -> Iterator[tuple[int, Body]]:
    """Messages that need the same sections share a command."""
    alike: dict[tuple[tuple[str, ...], int], dict[int, Outline]] = defaultdict(dict)
    for uid, structure in imap.structures(uids).items():
        with suppress(ValueError):
            outline = Outline(structure)
            large = sum(each.size > _SMALL_BYTES for each in outline.sections)
            share = min(_TEXT_BYTES, _ALL_TEXT_BYTES // len(uids)) // max(large, 1)
            alike[tuple(each.name for each in outline.sections), share][uid] = outline
    for (names, share), outlines in alike.items():
        fetched = imap.sections(outlines, names, share) if names else {uid: [] for uid in outlines}
        for uid, contents in fetched.items():
            outline = outlines[uid]
            # A server may give nothing for a part that it has described.
            if all(data or not each.size for each, data in zip(outline.sections, contents, strict=True)):
                yield uid, body_of(outline.filled(contents, share), verbatim=verbatim)
