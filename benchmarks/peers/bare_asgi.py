"""The ceiling: the same bytes in and out and the same commit, with no SDK, no thread and no check.

python bare_asgi.py PORT STORE
"""

import sqlite3
import sys
from datetime import UTC, datetime
from pathlib import Path

import uvicorn
from msgspec import Raw
from msgspec.json import decode, encode

db = sqlite3.connect(sys.argv[2])
db.executescript(Path(__file__).with_name("tables.sql").read_text())


def publish_activities(arguments: dict) -> dict:
    rows = [(each["id"], encode(each)) for each in arguments["activities"]]
    with db:
        db.executemany("INSERT OR REPLACE INTO activities (id, proposal) VALUES (?, ?)", rows)
        (revision,) = db.execute("UPDATE workspace SET revision = revision + 1 RETURNING revision").fetchone()
    stamps = {"requestId": arguments["requestId"], "revision": revision, "receivedAt": datetime.now(UTC)}
    return {"ok": True, "activityIds": [item_id for item_id, _ in rows], **stamps}


def get_activity_context(arguments: dict) -> dict:
    query = "SELECT id, proposal FROM activities WHERE id > ? ORDER BY id LIMIT ?"
    rows = db.execute(query, [arguments.get("cursor", ""), arguments["limit"]]).fetchall()
    activities = [
        {"id": item_id, "proposal": Raw(text), "userState": "available", "userOverrides": {}, "effective": Raw(text)}
        for item_id, text in rows
    ]
    (revision,) = db.execute("SELECT revision FROM workspace").fetchone()
    page = {"activities": activities, "missingActivityIds": [], "nextCursor": rows[-1][0]}
    return {"ok": True, "revision": revision, **page}


TOOLS = {each.__name__: each for each in (publish_activities, get_activity_context)}


async def app(_scope, receive, send) -> None:
    parts = [await receive()]
    while parts[-1].get("more_body"):
        parts.append(await receive())
    request = decode(b"".join(each["body"] for each in parts))
    text = encode(TOOLS[request["params"]["name"]](request["params"]["arguments"]))
    result = {"content": [{"type": "text", "text": text.decode()}], "structuredContent": Raw(text)}
    body = encode({"jsonrpc": "2.0", "id": request["id"], "result": result})
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": body})


uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), log_level="warning", lifespan="off")
