"""Tell from a verdict's note whether the experiment settled anything."""

import re
from enum import Enum, auto

from troth.server.apps.problems.analysis.ledger import RELABEL, Entry

_BOUND = r"\s*+([-+]?(?:\d++(?:\.\d*+)?+|\.\d++)(?:e[-+]?\d++)?+)[ a-z%]*+"
_INTERVAL = re.compile(rf"\[{_BOUND},{_BOUND}\]")
_DECISIVE = r"refut\w*+|falsifi\w*+|(?:beats?|beaten|beating|exceed(?:s|ed)?) (?:the |its )?(?:gate|bar)"
_NOISE = r"straddl\w*+|park(?:s|ed|ing)?|indistinguishable|within (?:the )?noise"
_NEGATION = r"(?:\bnot|\bnor?|\bneither|\bnever|\bcannot|\bwithout|n't|\bfail(?:s|ed)? to) (?:be |been |yet |quite )?"


class Finding(Enum):
    NOISE = auto()
    DECISIVE = auto()


def finding_of(verdict: Entry) -> Finding | None:
    """By the first rule that applies, or None if the note does not say."""
    note = " ".join(verdict.note.lower().replace("\u2212", "-").replace("\u2019", "'").split())
    if verdict.outcome == RELABEL or _says("null-equivalent", note):
        return Finding.NOISE
    if verdict.outcome == "refuted-by-run" or _says(_DECISIVE, note):
        return Finding.DECISIVE
    if _says(_NOISE, note) or any(float(low) <= 0 <= float(high) for low, high in _INTERVAL.findall(note)):
        return Finding.NOISE
    return Finding.DECISIVE if verdict.outcome == "cleared" else None


def _says(wording: str, note: str) -> bool:
    """Other than to deny it, as in "did not beat the gate"."""
    return any(not match["denial"] for match in re.finditer(rf"(?P<denial>{_NEGATION})?\b(?:{wording})\b", note))
