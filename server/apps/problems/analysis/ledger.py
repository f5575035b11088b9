"""Read the lines of a ledger, under any of the names that its fields go by."""

import re
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from pathlib import Path

from troth.contract.documents.explain import schema_problems
from troth.contract.documents.jsonfiles import Document, Unreadable, read_documents
from troth.contract.documents.jsontext import NotJson
from troth.contract.documents.schema import Schema
from troth.contract.documents.values import Json, JsonObject, path_text

SCORES = {"cleared": 1, "failed": 0, "refuted-by-run": 0}
RELABEL = "relabel"
AMENDED = "amended-before-running"
UNSCORED = ("void", AMENDED, "gray", "inconclusive", "refused", "declined", "split", "closed")
_CORRECTION = "correction"
_OUTCOMES = (*SCORES, RELABEL, *UNSCORED)
_EVENTS = ("registration", "resolution")
_STATUSES = ("cleared", "failed", "void", "gray")

_PRIOR, _NAMED_PRIOR = re.compile("prior"), re.compile(r"prior_p_.*(?<!_was)")
# Not looked for beside a result, where such a name is a p-value and no forecast.
_BARE_PRIOR = re.compile(r"p_(?!val(ue)?$).*(?<!_was)")
_TEXTS = ("ts", "date", "criterion", "claimType", "unit", "channel", "outcome", "resolution", "event", "status", "note")
_LINE = Schema(
    {
        "type": "object",
        "required": ["id"],
        "properties": {
            "id": {"type": ["string", "integer"]},
            "prior": {"type": "number", "minimum": 0, "maximum": 1},
            "gate": {"type": "number", "minimum": -1e15, "maximum": 1e15},
            **{name: {"type": "string"} for name in _TEXTS},
        },
    }
)


class LedgerError(Exception):
    """The file cannot be read as a ledger at all."""


class _BadLine(Exception):
    pass


@dataclass(frozen=True, slots=True)
class Entry:
    """A registration, a resolution, or both on one line. Text that is absent is empty."""

    line: int
    id: str
    time: datetime | None
    prior: float | None
    criterion: str
    claim_type: str
    gate: float | None
    unit: str
    channel: str
    outcome: str
    note: str
    unknown_words: dict[str, str]
    """By field, the words that are not in the vocabulary. None of them counts as an outcome."""

    @property
    def registers(self) -> bool:
        return self.prior is not None or bool(self.criterion)


@dataclass(frozen=True, slots=True)
class Skipped:
    line: int
    cause: str


@dataclass(frozen=True, slots=True)
class Ledger:
    entries: list[Entry] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)

    def until(self, day: date) -> "Ledger":
        """As it stood at the end of a day in UTC. Lines without a time stay."""
        return Ledger([each for each in self.entries if not each.time or each.time.date() <= day], self.skipped)


def read_ledger(path: Path) -> Ledger:
    """A bad line costs only itself. A file with nothing but bad lines is some other kind of file, and is refused."""
    ledger = Ledger()
    try:
        with path.open("rb") as stream:
            # Read by the line whatever the file is called, so that a damaged first line does not take the rest.
            for found in read_documents(stream, ".jsonl"):
                _add(ledger, found)
    except (OSError, Unreadable) as error:
        raise LedgerError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    if ledger.skipped and not ledger.entries:
        first = ledger.skipped[0]
        raise LedgerError(
            f"{path}:{first.line}: {first.cause}. No line can be used; a ledger has a JSON object on each."
        )
    return ledger


def _add(ledger: Ledger, found: Document | NotJson) -> None:
    if isinstance(found, NotJson):
        ledger.skipped.append(Skipped(found.line, found.cause))
        return
    [(line, _)] = found.text.positions(found.offset, [()])
    try:
        fields = _checked(found.value)
        if _stated_outcome(fields) != _CORRECTION:
            ledger.entries.append(_entry(line, fields))
    except _BadLine as error:
        ledger.skipped.append(Skipped(line, str(error)))


def _checked(value: Json) -> JsonObject:
    if not isinstance(value, dict):
        raise _BadLine("this is not a JSON object")
    fields = {name: each for name, each in value.items() if each is not None and each != ""}
    is_result = _stated_outcome(fields) or _word(fields, "event") == "resolution"
    aliases = (_PRIOR, _NAMED_PRIOR) if is_result else (_PRIOR, _NAMED_PRIOR, _BARE_PRIOR)
    if source := next((name for alias in aliases for name in fields if alias.fullmatch(name)), None):
        fields["prior"] = fields[source]
    if problem := next(schema_problems(_LINE, fields), None):
        place = path_text((source or "",)) if problem.location == ("prior",) else problem.path
        raise _BadLine(f"{place}: {problem.message}")
    return fields


def _entry(line: int, fields: JsonObject) -> Entry:
    outcome, unknown_words = _outcome(fields)
    entry = Entry(
        line=line,
        id=str(fields["id"]),
        time=_time(fields.get("ts") or fields.get("date")),
        prior=fields.get("prior"),
        criterion=fields.get("criterion", ""),
        claim_type=fields.get("claimType", ""),
        gate=fields.get("gate"),
        unit=fields.get("unit", "").strip(),
        channel=fields.get("channel", "").strip(),
        outcome=outcome,
        note=fields.get("note", ""),
        unknown_words=unknown_words,
    )
    if not (entry.registers or outcome or unknown_words):
        raise _BadLine("it has no prior, criterion or outcome")
    return entry


def _outcome(fields: JsonObject) -> tuple[str, dict[str, str]]:
    """The outcome, if it is a known one, and the words that are not known."""
    stated, event, status = _stated_outcome(fields), _word(fields, "event"), _word(fields, "status")
    unknown = {"event": event} if event and event not in _EVENTS else {}
    if stated:
        return (stated, unknown) if stated in _OUTCOMES else ("", unknown | {"outcome": stated})
    if event == "resolution":
        known = next(filter(status.startswith, _STATUSES), "")
        return known, {} if known else {"status": status}
    return "", unknown


def _stated_outcome(fields: JsonObject) -> str:
    return _word(fields, "outcome") or _word(fields, "resolution")


def _word(fields: JsonObject, name: str) -> str:
    return str(fields.get(name, "")).strip().lower()


def _time(text: str | None) -> datetime | None:
    if text is None:
        return None
    try:
        time = datetime.fromisoformat(text.strip())
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise _BadLine("the time must be written like 2026-03-31 or 2026-03-31T14:00:00Z") from None
