"""A reply, read with no contract."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from troth.conformance.learn.hints import suggests
from troth.conformance.learn.offers import Offer, Slot
from troth.conformance.learn.tracers import TRACER
from troth.conformance.operations.replies import Reply
from troth.conformance.operations.results import ResultForm
from troth.contract.documents.schema import Schema
from troth.contract.documents.values import Json, JsonObject, Location, compact, walk
from troth.contract.format.loader import NO_ERRORS
from troth.contract.format.prose import json_within

_SAYS_NO = re.compile(
    r"\b(error|fail(ed|ure)?|invalid|cannot|can't|could ?n[o']t|unable|not.found|no such|unknown|missing|must"
    r"|requires?d?|needs|denied|not allowed|does ?n[o']t exist"
    r"|already exists|exists already|no \w+ (found )?with)\b",
    re.IGNORECASE,
)
_STATUS_WORDS = ("status", "result", "code", "message")


@dataclass(eq=False)
class Answer:
    offer: Offer
    arguments: JsonObject
    """Without those that choose the offer."""
    response: JsonObject
    """Empty if none came."""
    changed_files: bool = False
    values: dict[Slot, Json] = field(default_factory=dict)

    @cached_property
    def _reply(self) -> Reply:
        return Reply(NO_ERRORS, ResultForm(Schema({})), self.response)

    @property
    def text(self) -> str:
        return self._reply.text

    @property
    def is_flagged(self) -> bool:
        return not self._reply.ok

    @cached_property
    def _whole_json(self) -> Json:
        """Where each text block is an object, they are an array."""
        result = self.response.get("result")
        structured = result.get("structuredContent") if isinstance(result, dict) else None
        several = ResultForm(Schema({}), is_array=True).json_in(structured, self._reply.texts)
        is_array = isinstance(several, list) and several[1:] and all(isinstance(each, dict) for each in several)
        found = several if is_array else self._reply.body
        return found if isinstance(found, dict | list) else None

    @cached_property
    def body(self) -> Json:
        """None for prose."""
        return json_within(self.text) if self._whole_json is None else self._whole_json

    @property
    def has_text_around(self) -> bool:
        return self._whole_json is None and self.body is not None

    @cached_property
    def everything(self) -> str:
        return self.text if self._whole_json is None else f"{self.text}\n{compact(self._whole_json)}"

    @cached_property
    def seems_refused(self) -> bool:
        """A guess, which steers the next try. What a call did is told by the reads after it."""
        if self.is_flagged:
            return True
        if not isinstance(body := self._whole_json, dict):
            return (
                body is None
                and not self.changed_files
                and _SAYS_NO.search(self.text.lstrip().partition("\n")[0]) is not None
            )
        if body.get("error") or any(body.get(each) is False for each in ("success", "ok", "found")):
            return True
        told = (str(body[each]).partition("\n")[0] for each in _STATUS_WORDS if isinstance(body.get(each), str))
        is_status = any(
            re.fullmatch("error|fail(ed|ure)?|.*not.?found|missing", str(body.get(e))) for e in _STATUS_WORDS
        )
        return is_status or (not self.changed_files and any(_SAYS_NO.search(each) for each in told))

    @cached_property
    def shape(self) -> str:
        """Its text without what was sent, so that two replies for the same reason are equal."""
        text = self.text
        sent = {each for _, each in walk(self.arguments) if isinstance(each, str) and len(each) > 1}
        for each in sorted(sent, key=len, reverse=True):
            text = text.replace(each, "\0")
        return re.sub(r"[0-9]+", "\0", TRACER.sub("\0", text))

    @property
    def revision_place(self) -> Location | None:
        """Of the first integer in its JSON that is named like a revision."""
        numbers = (place for place, each in walk(self.body) if type(each) is int and 0 not in place)
        return next((place for place in numbers if suggests(str(place[-1]), "revision")), None)

    @property
    def summary(self) -> str:
        said = " ".join(TRACER.sub("…", self.text).split())
        return f"{said[:117]}…" if said[118:] else said or "nothing"
