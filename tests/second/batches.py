"""What a batch of proposals does to a snapshot: the rows that it writes, and the revision that it needs and makes."""

from calls import Json
from storage import Activity, Snapshot, Writes
from switches import dialect, fault

CHUNK_SIZE = 25


def revision_matches(expected: int, snapshot: Snapshot, proposals: list[Json]) -> bool:
    return (
        expected == snapshot.revision
        or fault("revision-unchecked")
        or (fault("zero-skips-revision-check") and not expected)
        or (fault("empty-store-any-revision") and not snapshot.revision)
        or (fault("replies-skip-revision-check") and all(each["kind"] == "reply" for each in proposals))
        or (fault("future-revision-accepted") and expected > snapshot.revision)
        or (fault("previous-revision-accepted") and expected == snapshot.revision - 1)
        or (fault("creates-skip-revision-check") and len(created_ids(snapshot, proposals)) == len(proposals))
        or (fault("unchanged-skips-revision-check") and changes_nothing(snapshot, proposals))
    )


def next_revision(snapshot: Snapshot, proposals: list[Json]) -> int:
    if fault("update-keeps-revision") and not created_ids(snapshot, proposals):
        return snapshot.revision
    return snapshot.revision + (2 + snapshot.revision % 7 if dialect("revision-jumps") else 1)


def created_ids(snapshot: Snapshot, proposals: list[Json]) -> list[str]:
    return [proposal["id"] for proposal in proposals if proposal["id"] not in snapshot.activities]


def writes_for(snapshot: Snapshot, proposals: list[Json], revision: int) -> Writes:
    writes: Writes = {}
    for proposal in proposals[:32] if fault("batch-cut-short") else proposals:
        id_ = proposal["id"]
        if fault("equal-titles-merged") or fault("one-reply-per-conversation"):
            writes |= {other: None for other, row in snapshot.activities.items() if _merges(row.proposal, proposal)}
        if fault("ids-ignore-case"):
            writes |= {other: None for other in (*snapshot.activities, *writes) if other.lower() == id_.lower()}
        if (stored := snapshot.activities.get(id_)) is None:
            writes[id_] = Activity(proposal, "available", revision)
        else:
            writes[id_] = _updated(stored, proposal)._replace(changed_at=revision)
    return writes


def left_by_rollback(snapshot: Snapshot, written: Writes) -> Writes:
    """What stays of the rows that a batch wrote before it was refused. The right answer is nothing."""
    if fault("no-rollback"):
        return written
    if fault("chunked-commit"):
        return dict(list(written.items())[: len(written) - len(written) % CHUNK_SIZE])
    if fault("rollback-keeps-creates"):
        return {id_: row for id_, row in written.items() if id_ not in snapshot.activities}
    if fault("rollback-keeps-updates"):
        return {id_: row for id_, row in written.items() if id_ in snapshot.activities}
    if fault("rollback-deletes-updated"):
        return {id_: None for id_ in written if id_ in snapshot.activities}
    return {}


def changes_nothing(snapshot: Snapshot, proposals: list[Json]) -> bool:
    return all((stored := snapshot.activities.get(new["id"])) and stored.proposal == new for new in proposals)


def _merges(old: Json, new: Json) -> bool:
    if fault("equal-titles-merged"):
        return old["kind"] == new["kind"] == "task" and old["title"] == new["title"]
    return old["kind"] == new["kind"] == "reply" and old["sources"][0].get("chatId") == new["sources"][0].get("chatId")


def _updated(stored: Activity, proposal: Json) -> Activity:
    if fault("insert-or-ignore") and proposal["kind"] == "task":
        return stored
    if fault("update-merges"):
        proposal = stored.proposal | proposal
    if fault("update-keeps-draft") and "reply" in proposal:
        proposal = proposal | {"reply": stored.proposal.get("reply", {}) | proposal["reply"]}
    state = "inProgress" if fault("update-changes-state") else stored.state
    return stored._replace(proposal=proposal, state=state, updated=True)
