"""Measure wake conditions. Nothing here changes a problem or a spark."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from troth.contract.documents.values import JsonObject
from troth.server import timestamp
from troth.server.apps.problems import sources
from troth.server.apps.problems.notebook import Notebook

STATES = ("ripe", "manual-gate", "unreadable", "ripening")
"""In the order of a listing."""

_DESCRIPTIONS = {
    "sparkCount": "sparks",
    "openProblemCount": "open problems",
    "resolvedSparkCount": "sparks with a value",
    "date": "on or after {onOrAfter}",
    "fileLines": "lines in {path}",
    "fileMatches": "lines that match /{pattern}/ in {path}",
    "fileCount": "entries in {dir}",
    "manual": "{note}",
}


def atoms_of(condition: JsonObject | None) -> list[JsonObject]:
    return condition.get("all") or condition["any"] if condition else []


def reads_files(condition: JsonObject | None) -> bool:
    return any(atom["signal"].startswith("file") for atom in atoms_of(condition))


@dataclass(frozen=True)
class Gauge:
    """What conditions are measured against. It needs no transaction, since reading files can be slow."""

    counts: Mapping[str, int]
    roots: Sequence[Path]
    today: str = field(default_factory=lambda: timestamp()[:10])

    def shown(self, record: JsonObject) -> JsonObject:
        """A problem or a spark, with the state of its condition."""
        return record | {"wake": record["wakeCondition"] and self.measure(record["wakeCondition"])}

    def measure(self, condition: JsonObject) -> JsonObject:
        mode, atoms = "all" if "all" in condition else "any", [self._reading(each) for each in atoms_of(condition)]
        states = {each["state"] for each in atoms}
        progress = [each["progress"] for each in atoms if each["progress"] is not None]
        if mode == "any":
            state = next((each for each in ("ripe", "unreadable") if each in states), "ripening")
            overall = max(progress, default=None)
        elif "unreadable" in states:
            state, overall = "unreadable", None
        elif states == {"ripe", "manual"}:
            state, overall = "manual-gate", None
        else:
            state, overall = "ripe" if states == {"ripe"} else "ripening", min(progress, default=None)
        return {"summary": condition["summary"], "mode": mode, "state": state, "progress": overall, "atoms": atoms}

    def _reading(self, atom: JsonObject) -> JsonObject:
        reading = {"signal": atom["signal"], "description": _described(atom)}
        reading |= dict.fromkeys(("current", "progress", "reason"))
        if atom["signal"] == "manual":
            return reading | {"state": "manual"}
        if atom["signal"] == "date":
            reading["progress"] = int(self.today >= atom["onOrAfter"])
        else:
            try:
                current = self._count(atom)
            except sources.Unreadable as error:
                return reading | {"state": "unreadable", "reason": str(error)}
            reading |= {"current": current, "progress": min(current / atom["gte"], 1)}
        return reading | {"state": "ripe" if reading["progress"] == 1 else "ripening"}

    def _count(self, atom: JsonObject) -> int:
        match atom["signal"]:
            case "fileLines":
                return sources.count_lines(atom["path"], self.roots)
            case "fileMatches":
                return sources.count_matches(atom["path"], atom["pattern"], self.roots)
            case "fileCount":
                return sources.count_entries(atom["dir"], atom.get("suffix", ""), self.roots)
        return self.counts[atom["signal"]]


def _described(atom: JsonObject) -> str:
    threshold = f"at least {atom['gte']} " if "gte" in atom else ""
    ending = f" that end in {atom['suffix']}" if atom.get("suffix") else ""
    return threshold + _DESCRIPTIONS[atom["signal"]].format_map(atom) + ending


def parked(notebook: Notebook, roots: Sequence[Path]) -> list[JsonObject]:
    """Everything that has a condition, measured, with what most needs attention first."""
    gauge = Gauge(notebook.counts, roots)
    entries = [
        {"kind": kind, "id": each["id"], "title": each[title], **gauge.measure(each["wakeCondition"])}
        for kind, title, records in (("problem", "title", notebook.problems), ("spark", "idea", notebook.sparks))
        for each in records
        if each["wakeCondition"]
    ]
    return sorted(entries, key=_listing_order)


def _listing_order(entry: JsonObject) -> tuple[int, float, int]:
    return STATES.index(entry["state"]), 1 if entry["progress"] is None else -entry["progress"], entry["id"]


def percent(progress: float) -> int:
    """Never 100 for what is not yet ripe."""
    return 100 if progress == 1 else min(round(progress * 100), 99)
