"""get_activity_context: one page of one snapshot."""

import functools
import unicodedata
from collections.abc import Callable
from typing import Any

from calls import Json, Refusal
from cursors import bind, issue_cursor, offset_of
from storage import Activity, Commit, Snapshot, Store
from switches import dialect, fault, io_gap
from validation import valid_read

_PROSE_FIELDS = {"title", "nextAction", "detail", "reason", "excerpt", "recipientName", "context", "draft"}


class Reader:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._first_effective: dict[str, Json] = {}
        self._live_cursors: set[str | None] = set()
        self._cached: dict[str, tuple[int, Activity]] = {}

    def read(self, arguments: Any) -> Json:
        query = valid_read(arguments)
        limit = query.get("limit") or (100 if fault("default-limit-too-large") else 50)
        wanted = query.get("activityIds")
        if dialect("empty-filter-means-all"):
            wanted = wanted or None
        if wanted and not dialect("repeated-ids-kept"):
            wanted = list(dict.fromkeys(wanted))

        if fault("read-raises-revision") and wanted is None:
            self._store.commit(Commit(self._store.snapshot.revision + 1, {}, {}))
        snapshot = self._store.snapshot
        binding = bind(snapshot, wanted, limit)
        offset = offset_of(query.get("cursor", ""), binding)
        if fault("cursors-kept-per-replica") and offset and query["cursor"] not in self._live_cursors:
            raise Refusal("stale-cursor", "The cursor is not known here. Read again without it.")
        if fault("cursor-single-use"):
            self._use_up(query.get("cursor"))
        remaining = _selected_ids(snapshot, wanted)[offset : 100 if fault("listing-capped") else None]
        if fault("cursor-resumes-by-locale") and offset:
            last = _selected_ids(snapshot, wanted)[offset - 1]
            remaining = [id_ for id_ in remaining if id_.lower() > last.lower()]
        page = remaining[:limit]
        if dialect("short-pages"):
            page = page[: (len(page) + 1) // 2]
        next_offset = offset + len(page) + (1 if fault("cursor-skips-one") else 0)
        continues = _continues(len(page), len(remaining), limit, filtered=wanted is not None)

        result = {
            "ok": True,
            "revision": self._revision(snapshot, wanted),
            "activities": [self._item(self._row(snapshot, id_, wanted)) for id_ in page],
            "missingActivityIds": _missing_ids(snapshot, wanted or [], page, offset),
            "nextCursor": issue_cursor(binding, next_offset) if continues else None,
        }
        self._live_cursors.add(result["nextCursor"])
        if fault("null-cursor-omitted") and not continues:
            del result["nextCursor"]
        return result

    def _row(self, snapshot: Snapshot, id_: str, wanted: list[str] | None) -> Activity:
        if not (fault("items-cached-per-replica") and wanted):
            return snapshot.activities[id_]
        if id_ not in self._cached or self._cached[id_][0] != self._store.own_revision:
            self._cached[id_] = (self._store.own_revision, snapshot.activities[id_])
        return self._cached[id_][1]

    def _use_up(self, cursor: str | None) -> None:
        if cursor and cursor not in self._live_cursors:
            raise Refusal("stale-cursor", "The cursor was used already. Read again without it.")
        self._live_cursors.discard(cursor)

    def _revision(self, snapshot: Snapshot, wanted: list[str] | None) -> int:
        if fault("revision-cached-per-replica"):
            return self._store.own_revision
        if fault("page-and-revision-apart"):
            io_gap()
            return self._store.snapshot.revision
        if fault("filtered-read-revision") and wanted:
            changes = [snapshot.activities[id_].changed_at for id_ in wanted if id_ in snapshot.activities]
            return max(changes, default=snapshot.revision)
        return snapshot.revision

    def _item(self, activity: Activity) -> Json:
        proposal = _as_read(activity.proposal)
        recommendation = {} if fault("effective-ignores-recommendation") else proposal.get("recommendation", {})
        effective = proposal | {"section": recommendation.get("section", "optional")}
        if fault("effective-cached"):
            effective = self._first_effective.setdefault(proposal["id"], effective)
        return {
            "id": proposal["id"],
            "proposal": proposal,
            "userState": activity.state,
            "userOverrides": {},
            "effective": effective,
        }


def _selected_ids(snapshot: Snapshot, wanted: list[str] | None) -> list[str]:
    if wanted is None:
        ids = list(snapshot.activities)
    elif fault("filter-matches-prefix"):
        ids = [id_ for id_ in snapshot.activities if id_.startswith(tuple(wanted))]
    else:
        ids = [id_ for id_ in wanted if id_ in snapshot.activities]
    if fault("creation-order"):
        selected = set(ids)
        return [id_ for id_ in snapshot.activities if id_ in selected]
    return sorted(ids, key=_dictionary_key if dialect("locale-order") else None)  # code points sort as UTF-8 bytes do


@functools.cache
def _dictionary_key(id_: str) -> tuple[str, str, str]:
    letters = "".join(filter(str.isalnum, unicodedata.normalize("NFD", id_.casefold())))
    return letters, id_.swapcase(), id_


def _continues(shown: int, remaining: int, limit: int, *, filtered: bool) -> bool:
    if fault("filtered-read-unpaged") and filtered:
        return False
    if dialect("trailing-empty-page") and shown == limit:
        return True
    return remaining - shown > (1 if fault("last-item-lost") else 0)


def _missing_ids(snapshot: Snapshot, wanted: list[str], page: list[str], offset: int) -> list[str]:
    if dialect("missing-on-first-page") and offset:
        return []
    found = page if fault("missing-ids-from-page") else snapshot.activities
    return [id_ for id_ in wanted if id_ not in found]


def _as_read(proposal: Json) -> Json:
    """The proposal as it comes back. Faults alter it here, so that writes still compare what was really sent."""
    if fault("empty-detail-dropped") and proposal.get("detail") == "":
        proposal = {name: value for name, value in proposal.items() if name != "detail"}
    if fault("sources-sorted"):
        proposal = proposal | {"sources": sorted(proposal["sources"], key=lambda source: source["id"])}
    if fault("text-trimmed"):
        proposal = _map_prose(proposal, str.strip)
    if fault("text-normalised"):
        proposal = _map_prose(proposal, functools.partial(unicodedata.normalize, "NFC"))
    if fault("text-cut-at-nul"):
        proposal = _map_prose(proposal, lambda text: text.partition("\0")[0])
    return proposal


def _map_prose(value: Any, alter: Callable[[str], str]) -> Any:
    if isinstance(value, list):
        return [_map_prose(item, alter) for item in value]
    if isinstance(value, dict):
        return {key: alter(item) if key in _PROSE_FIELDS else _map_prose(item, alter) for key, item in value.items()}
    return value
