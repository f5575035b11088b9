"""Keep a store that a release wrote, with its answers: python -m tests.storage.record path/to/that/bin/troth"""

import json
import sys
from pathlib import Path
from subprocess import check_output
from tempfile import TemporaryDirectory

from tests.support.activities import PUBLISH, READ, code, reply, request, task
from tests.support.owner import calling, sql
from tests.support.processes import serving
from tests.support.wire import Api

EARLIER = Path(__file__).with_name("earlier")
ROOMS = "agent_communication_"
ODD_ID = "nul\0 é 😀"


def flags(contracts):
    return [word for name in contracts for word in ("--contract", name)]


def writes(contracts):
    first = [task("hose"), reply("sunday"), task(ODD_ID, title="日本語\0")]
    yield PUBLISH, request(*first, key="first")
    yield PUBLISH, request(task("hose", title="Mend both hoses"), revision=1, key="second\0")
    edits = {"id": "hose", "state": "completed", "overrides": {"title": "Done"}}
    yield "update_activity", {"requestId": "third", "expectedRevision": 2, **edits}
    yield "workspace_settings_update", {"systemPrompt": "Be brief."}
    yield "scope_update", {"caller": "http", "scope": "activities.propose", "granted": False}
    if "rooms" in contracts:
        yield ROOMS + "create_room", {"roomName": "plot"}
        for name in ("ann", "bob"):
            who = {"roomName": "plot", "agentName": name}
            yield ROOMS + "enter_room", who
            yield ROOMS + "send_message", who | {"message": f"@ann é, from {name}", "requestId": name}
    if "problems" in contracts:
        yield "add_problem", {"requestId": "frost", "title": "Keep the frost off"}


def reads(contracts):
    yield READ, {}
    yield READ, {"limit": 1}
    if "rooms" in contracts:
        yield ROOMS + "get_messages", {"roomName": "plot"}
        yield ROOMS + "get_messages", {"roomName": "plot", "agentName": "ann", "mentionsOnly": True}
        yield ROOMS + "list_room_users", {"roomName": "plot"}
    if "problems" in contracts:
        yield "list_problems", {"includeClosed": True}


def record(troth, contracts, db):
    """Gives the owner's token, and the calls that can be made again with the answers that they must get."""
    token = check_output([troth, "token", "add", "owner", "--caller", "ui", "--db", db], text=True).strip()
    calls = []
    with serving(db, *flags(contracts), command=[troth]) as served, calling(served, token) as client:
        for tool, arguments in writes(contracts):
            answer = Api(client).call(tool, arguments)
            assert code(answer) is None, answer
            if "requestId" in arguments:
                calls.append([tool, arguments, answer])
        calls += [[tool, arguments, Api(client).call(tool, arguments)] for tool, arguments in reads(contracts)]
        following = {"cursor": Api(client).read(limit=1)["nextCursor"]}
        calls.append([READ, following, Api(client).call(READ, following)])
    return {"contracts": contracts, "token": token, "calls": calls}


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        recorded = record(
            str(Path(sys.argv[1]).absolute()),
            sys.argv[2:] or ["activities", "rooms", "problems"],
            db := Path(folder, "db"),
        )
        layout = sql(db, "SELECT version_num FROM alembic_version")[0]["version_num"]
        (EARLIER / f"{layout}.sqlite").write_bytes(db.read_bytes())
        (EARLIER / f"{layout}.json").write_text(json.dumps(recorded) + "\n")
