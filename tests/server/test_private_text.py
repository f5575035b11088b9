"""A caller's text, other than ids, appears in no error, log line or audit row."""

from itertools import islice, product

import pytest

from tests.rooms.agents import PREFIX
from tests.support.activities import code, fresh, reply
from tests.support.oauth import new_grant
from tests.support.owner import Trail, calling, forget_waiting_calls, new_token, waiting_for
from tests.support.post import SEND, contracts_of, letter
from tests.support.stores import usually_on
from tests.support.wire import MODERN, Api, McpHttp
from troth.contract.documents.schema import Schema
from troth.contract.documents.values import replaced, walk

# The engine whose errors quote the values that caused them.
pytestmark = usually_on("postgresql")

MARKER = "PrivateWords"
# The first that a field takes is used, so only times, hashes and numbers go without the marker.
TEXTS = (MARKER, f"/?{MARKER}", "2026-03-14T09:30:00Z", "2026-03-14", "a" * 64)
TEXTS += (f"{MARKER}@example.org", f"<{MARKER}@example.org>", "1-1", "1-1-1")
# The names of rooms and agents are ids.
ROOM = {"roomName": "private-text", "agentName": "ann"}
SPARK = {"problemId": 1, "trick": MARKER, "idea": MARKER, "nextStep": MARKER, "prior": 1}


def filled(schema):
    """Values with every field present, one for each choice among the schema's alternatives."""
    if alternatives := schema.get("oneOf") or schema.get("anyOf"):
        return [value for each in alternatives for value in filled(each)]
    if "const" in schema or "enum" in schema:
        return schema.get("enum", [schema.get("const")])[:1]
    match kind := schema["type"] if isinstance(schema["type"], str) else schema["type"][0]:
        case "object":
            parts = dict(islice(schema.get("properties", {}).items(), schema.get("maxProperties")))
            if not parts and schema.get("additionalProperties", True):
                return [{MARKER: MARKER}]
            return [dict(zip(parts, each, strict=True)) for each in product(*map(filled, parts.values()))]
        case "array":
            return [[each] for each in filled(schema["items"])]
        case "string":
            return [next(filter(Schema(schema).accepts, TEXTS))]
    return [True if kind == "boolean" else 1]


def id_places(tool):
    if tool.name.startswith(PREFIX):
        return [(name,) for name in ROOM if name in tool.input.document["properties"]]
    if tool.writes and not (tool.writes.creates and tool.writes.collection.marker):
        return [tool.writes.items.location(0) + tool.writes.collection.id.location]
    return [(*reads.by_ids.location, 0) for reads in tool.reads if reads.by_ids]


def made_current(tool, arguments, db, owner, asker):
    """With unmarked ids, and the key, revision and item that the store will accept."""
    item_id = fresh()
    if tool.name == "update_activity":
        owner.publish(reply(item_id))
    if tool.name == "approval_decide":
        asker.call(SEND, asked := letter() | {"text": MARKER})
        item_id = waiting_for(db, asked)[0]["id"]
    if tool.name == "grant_revoke":
        item_id = new_grant(db)
    if tool.name == "update_problem":
        item_id = owner.call("add_problem", {"title": MARKER, "overCap": True})["problem"]["id"]
    if tool.name == "update_spark":
        item_id = owner.call("capture_spark", SPARK)["spark"]["id"]
    for place in id_places(tool):
        arguments = replaced(arguments, place, item_id)
    if tool.name.startswith(PREFIX) and tool.name != PREFIX + "create_room":
        owner.call(PREFIX + "create_room", {"roomName": ROOM["roomName"]})
        owner.call(PREFIX + "enter_room", ROOM)
        sent = owner.call(PREFIX + "send_message", ROOM | {"message": MARKER})
        known = ROOM | {"before": sent["messageId"]}
        arguments = {name: known.get(name, value) for name, value in arguments.items()}
    if tool.name == "update_problem":
        arguments |= {"status": "retired"}
    if tool.idempotency:
        arguments = tool.idempotency.key.put(arguments, MARKER + fresh())
    if tool.revision:
        arguments = tool.revision.expected.put(arguments, owner.read(activityIds=[])["revision"])
    return tool.paging.cursor.put(arguments, "") if tool.paging and tool.paging.next else arguments


def spoiled(tool, arguments):
    """The marker in each place in turn: as it is, too long, and in values of other types."""
    for place, _ in walk(arguments):
        if place and place not in id_places(tool):
            for value in (f"../{MARKER}", MARKER * 1400, {f"{MARKER} and more": [MARKER]}):
                yield replaced(arguments, place, value)


@pytest.mark.slow
def test_a_marker_in_every_field_of_every_tool_is_never_repeated(full, full_stdio, full_flags, owner, stranger):
    tools = [tool for contract in contracts_of(full_flags) for tool in contract.tools.values()]
    trail, bodies = Trail(full.db), []
    with calling(full, new_token(full.db, "ui")) as client:
        callers = [owner, McpHttp(client), McpHttp(client, MODERN), full_stdio, Api(stranger)]
        for tool in tools:
            accepted = False
            for shape in filled(tool.input.document):
                arguments = made_current(tool, shape, full.db, owner, Api(stranger))
                bodies += [each.call(tool.name, arguments) for each in reversed(callers)]
                # Without a mail account, that refusal is as far as a valid call gets.
                accepted |= bool({None, "no-account"} & {code(bodies[-1]), code(bodies[-3]), code(bodies[-5])})
                for number, each in enumerate(spoiled(tool, arguments)):
                    bodies.append(callers[number % 4].call(tool.name, each))
            assert accepted, tool.name
            forget_waiting_calls(full.db)

        full_flags[-1].with_name(f"fail-{(failing := letter())['to']}").touch()
        bodies.append(owner.call(SEND, failing | {"text": MARKER}))
        bodies.append(owner.call(SEND, b'{"text": ' + MARKER.encode()))
        others = [McpHttp(client).post(MARKER, {}), owner.post(MARKER, {}), stranger.get(f"/sign-in?code={MARKER}")]
        others.append(McpHttp(client).post(SEND, b'{"text": ' + MARKER.encode()))

    assert set(map(code, bodies)) >= {
        None,
        "invalid-input",
        "forbidden",
        "confirmation-required",
        "idempotency-conflict",
        "revision-conflict",
        "internal-error",
    }
    assert [body for body in bodies if code(body) and MARKER in str(body)] == []
    assert [each.text for each in others if MARKER in each.text] == []
    # Each process saves its rows in order, so its last one shows that all are there.
    for caller in (owner, full_stdio):
        caller.read(activityIds=[last := fresh()])
        while last not in str(rows := trail.rows()):
            trail.rows(len(rows) + 1)
    assert len(rows) >= len(bodies)
    assert [row for row in rows if MARKER in str(row)] == []
    assert "RuntimeError" in full.log
    assert MARKER not in full.log + full_stdio.log
