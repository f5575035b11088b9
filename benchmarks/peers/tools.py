"""The two tools as typed functions, which FastMCP and the SDK's high-level server both take."""
# ruff: noqa: N803 - the contract names the arguments

import hashlib
import json
import sqlite3
import sys
import threading
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

from models import Activity, Id, Page, Proposal, Receipt
from pydantic import Field

db = sqlite3.connect(sys.argv[2], isolation_level=None, check_same_thread=False)
db.executescript(Path(__file__).with_name("tables.sql").read_text())
lock = threading.Lock()
unsaved_reads: list[tuple[str]] = []


def save_reads() -> None:
    """Like Troth's, the audit rows of reads are saved in batches."""
    with lock, db:
        db.execute("BEGIN IMMEDIATE")
        db.executemany("INSERT INTO audit VALUES (?, 'get_activity_context', '[]')", unsaved_reads)
        unsaved_reads.clear()


def anchor(proposal: dict) -> list:
    answered = [each for each in proposal["sources"] if each["id"] == proposal.get("reply", {}).get("sourceId")]
    names = ("provider", "targetId", "accountId", "chatId", "messageId")
    return [proposal["kind"], *(each[name] for each in answered for name in names)]


def publish_activities(
    requestId: Id,
    expectedRevision: Annotated[int, Field(ge=0)],
    activities: Annotated[list[Proposal], Field(min_length=1, max_length=50)],
) -> Receipt:
    """Propose tasks and replies to the owner."""
    ids = [each.id for each in activities]
    texts = [each.model_dump_json(exclude_none=True) for each in activities]
    whole = f"{expectedRevision}{''.join(texts)}".encode()
    if len(whole) > 262_144 or len(set(ids)) != len(ids):
        raise ValueError("invalid-input")
    fingerprint = hashlib.sha256(whole).hexdigest()
    with lock, db:
        db.execute("BEGIN IMMEDIATE")
        if earlier := db.execute("SELECT * FROM receipts WHERE request_id = ?", [requestId]).fetchone():
            if earlier[1] != fingerprint:
                raise ValueError("idempotency-conflict")
            return Receipt.model_validate_json(earlier[2])
        if db.execute("SELECT revision FROM workspace").fetchone() != (expectedRevision,):
            raise ValueError("revision-conflict")
        for item_id, text in zip(ids, texts, strict=True):
            known = db.execute("SELECT proposal FROM activities WHERE id = ?", [item_id]).fetchone()
            if known and anchor(json.loads(known[0])) != anchor(json.loads(text)):
                raise ValueError("immutable-field")
        db.executemany(
            "INSERT INTO activities (id, proposal) VALUES (?, ?)"
            " ON CONFLICT DO UPDATE SET proposal = excluded.proposal",
            zip(ids, texts, strict=True),
        )
        now = datetime.now(UTC)
        receipt = Receipt(requestId=requestId, revision=expectedRevision + 1, activityIds=ids, receivedAt=now)
        db.execute("UPDATE workspace SET revision = revision + 1")
        db.execute("INSERT INTO receipts VALUES (?, ?, ?)", [requestId, fingerprint, receipt.model_dump_json()])
        db.execute("INSERT INTO audit VALUES (?, 'publish_activities', ?)", [now.isoformat(), json.dumps(ids)])
    return receipt


def get_activity_context(
    activityIds: Annotated[list[Id], Field(max_length=50)] | None = None,
    cursor: str | None = None,
    limit: Annotated[int, Field(ge=1, le=100)] = 50,
) -> Page:
    """Read the owner's activities in id order."""
    seen, _, after = (cursor or "").partition(":")
    among = "" if activityIds is None else f"AND id IN ({','.join('?' * len(activityIds))})"
    with lock, db:
        db.execute("BEGIN")
        (revision,) = db.execute("SELECT revision FROM workspace").fetchone()
        if cursor and seen != str(revision):
            raise ValueError("stale-cursor")
        query = f"SELECT * FROM activities WHERE id > ? {among} ORDER BY id LIMIT ?"
        rows = db.execute(query, [after, *(activityIds or ()), limit + 1]).fetchall()
        exists = "SELECT 1 FROM activities WHERE id = ?"
        missing = [each for each in activityIds or () if not db.execute(exists, [each]).fetchone()]
        if not unsaved_reads:
            threading.Timer(0.5, save_reads).start()
        unsaved_reads.append((datetime.now(UTC).isoformat(),))
    following = f"{revision}:{rows[limit - 1][0]}" if len(rows) > limit else None
    activities = [activity(*row) for row in rows[:limit]]
    return Page(revision=revision, activities=activities, missingActivityIds=missing, nextCursor=following)


def activity(item_id: str, stored: str, state: str, edits: str) -> Activity:
    proposal, overrides = json.loads(stored), json.loads(edits)
    effective = proposal | {"section": proposal.get("recommendation", {}).get("section", "optional")} | overrides
    return Activity(id=item_id, proposal=proposal, userState=state, userOverrides=overrides, effective=effective)
