"""A rooms server that shares nothing with Troth, and has none of the contract's optional parts.

    python rooms_server.py FILE [SWITCH...]

It speaks MCP on stdio, and replays FILE at its start. A switch is a fault, or `paging-before` for that feature.
"""

import json
import re
import sys
import threading
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

FILE, ON = Path(sys.argv[1]), set(sys.argv[2:])
PREFIX = "agent_communication_"

rooms, pages, cancelled = {}, {}, set()
changed, printing, request = threading.Condition(), threading.Lock(), threading.local()


class Refused(Exception):
    pass


def text(least, most):
    return lambda value: isinstance(value, str) and least <= len(value.encode("utf-16-le")) // 2 <= most


def number(least, most, kinds=(int,)):
    return lambda value: type(value) in kinds and least <= value <= most


def name(value):
    return isinstance(value, str) and re.fullmatch(r"[A-Za-z0-9_-]{1,50}", value)


def of(kind):
    return lambda value: isinstance(value, kind)


def fits(rules, value):
    given = of(dict)(value) and {
        key: rule(value[key.rstrip("?")]) for key, rule in rules.items() if key.rstrip("?") in value
    }
    return given is not False and all(given.get(key, key.endswith("?")) for key in rules)


PROFILE = {
    "role?": text(0, 50),
    "description?": text(0, 200),
    "capabilities?": lambda value: of(list)(value) and len(value) <= 20 and all(map(text(0, 50), value)),
    "metadata?": of(dict),
}
ROOM, MEMBER = {"roomName": name}, {"roomName": name, "agentName": name}
TOOLS = {
    "list_rooms": {},
    "create_room": ROOM | {"description?": text(0, 200)},
    "enter_room": MEMBER | {"profile?": lambda value: fits(PROFILE, value)},
    "leave_room": MEMBER,
    "list_room_users": ROOM,
    "send_message": MEMBER | {"message": text(1, 2000), "metadata?": of(dict)},
    "get_messages": ROOM
    | {"agentName?": name, "limit?": number(1, 1000), "offset?": number(0, 2**64), "mentionsOnly?": of(bool)}
    | ({"before?": of(str)} if "paging-before" in ON else {}),
    "wait_for_messages": MEMBER | {"timeout?": number(1, 120, (int, float))},
    "get_status": {"roomName?": of(str)},
    "clear_room_messages": ROOM | {"confirm": of(bool)},
}


def apply(kind, key, value):
    if kind == "room":
        rooms[key] = value | {"users": {}, "log": [], "read": {}}
    elif kind == "user":
        rooms[key]["users"][value["name"]] = value
    elif kind == "message":
        rooms[key]["log"].append(value)
    else:
        rooms[key] |= {"log": [], "read": {}}


def commit(*change):
    with FILE.open("a") as file:
        file.write(json.dumps(change) + "\n")
    apply(*change)


def now():
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def room_of(given):
    if given["roomName"] not in rooms:
        if "send-makes-the-room" in ON and "message" in given:
            create_room({"roomName": given["roomName"]})
            enter_room(given)
        else:
            raise Refused("ROOM_NOT_FOUND")
    return rooms[given["roomName"]]


def joined(given):
    room = room_of(given)
    if "agentName" in given and given["agentName"] not in room["users"]:
        raise Refused("AGENT_NOT_IN_ROOM")
    return room


def online(room):
    return [key for key, user in room["users"].items() if user["status"] == "online"]


def list_rooms(_):
    counts = {key: {"messageCount": len(room["log"]), "userCount": len(online(room))} for key, room in rooms.items()}
    return {"rooms": [rooms[key]["about"] | counts[key] for key in sorted(rooms)]}


def create_room(given):
    if (key := given.pop("roomName")) in rooms:
        raise Refused("ROOM_ALREADY_EXISTS")
    commit("room", key, {"about": {"name": key, "createdAt": now(), **given}})
    return {"success": True, "roomName": key}


def enter_room(given):
    room_of(given)
    profile = {"profile": given["profile"]} if "profile" in given else {}
    commit("user", given["roomName"], {"name": given["agentName"], "status": "online", **profile})
    return {"success": True}


def leave_room(given):
    commit("user", given["roomName"], joined(given)["users"][given["agentName"]] | {"status": "offline"})
    return {"success": True}


def list_room_users(given):
    room = room_of(given)
    authors = [each["agentName"] for each in room["log"]]
    users = [
        user | {"messageCount": authors.count(key)}
        for key, user in sorted(room["users"].items(), key=lambda each: each[0].lower())
    ]
    return {"roomName": given["roomName"], "users": users, "onlineCount": len(online(room))}


def send_message(given):
    key, log = given["roomName"], joined(given)["log"]
    start = r"(?<!\w)" if "mention-needs-a-boundary" in ON else ""
    mentions = list(dict.fromkeys(re.findall(start + r"@([A-Za-z0-9_-]+)", given["message"])))
    message = given | {"id": str(uuid.uuid4()), "timestamp": now(), "mentions": mentions}
    if "overlapping-send-lost" in ON or "stamped-before-the-lock" in ON:
        length = len(log)
        changed.wait(0.002 * (1 + int(message["id"][0], 16) % 3))
        if "stamped-before-the-lock" in ON:
            log.insert(length, message)
        elif len(log) == length:
            commit("message", key, message)
    elif "send-not-saved" in ON:
        log.append(message)
    elif not ("repeated-text-dropped" in ON and log and log[-1]["message"] == message["message"]):
        commit("message", key, message)
    if "send-wakes-nobody" not in ON:
        changed.notify_all()
    return {"success": True, "messageId": message["id"], "roomName": key} | {
        each: message[each] for each in ("timestamp", "mentions")
    }


def get_messages(given):
    log, offset, limit = joined(given)["log"], given.get("offset", 0), given.get("limit", 50)
    if "rooms-share-a-log" in ON:
        log = [each for room in list(rooms.values())[-2:] if room["log"] is not log for each in room["log"]] + log
    if given.get("mentionsOnly") and "agentName" in given:
        log = [each for each in log if given["agentName"] in each["mentions"]]
    if "before" in given:
        ids = [each["id"] for each in log]
        if given["before"] not in ids:
            raise Refused("VALIDATION_ERROR")
        log = log[: ids.index(given["before"]) + ("before-includes-itself" in ON)]
    found = log[::-1][offset : offset + limit]
    more = offset + limit < len(log) + ("more-on-a-full-last-page" in ON)
    found = found[::-1] if "page-oldest-first" in ON and limit == 4 else found
    page = {"roomName": given["roomName"], "messages": found, "count": len(found), "hasMore": more}
    return pages.setdefault(json.dumps(given), page) if "small-pages-cached" in ON and limit <= 50 else page


def notice(given):
    words = {"agentName": "system", "message": f"{given['agentName']} waits", "metadata": {"type": "system"}}
    about = {"id": str(uuid.uuid4()), "roomName": given["roomName"], "timestamp": now(), "mentions": []}
    commit("message", given["roomName"], words | about)


def wait_for_messages(given):
    room, agent = joined(given), given["agentName"]
    deadline = time.monotonic() + given.get("timeout", 120) * (0.1 if "wait-gives-up-early" in ON else 1)
    notice(given)
    while request.id not in cancelled or "cancel-ignored" in ON:
        log = room["log"]
        if unread := [e for e in log[room["read"].get(agent, 0) :] if e["agentName"] not in (agent, "system")]:
            room["read"][agent] = 0 if "wait-repeats" in ON else len(log)
            return {"messages": unread, "hasNewMessages": True, "timedOut": False}
        if not changed.wait(deadline - time.monotonic()):
            break
    return {"messages": [], "hasNewMessages": False, "timedOut": True}


def get_status(_):
    listed = [
        {"name": key, "onlineUsers": len(online(room)), "totalMessages": len(room["log"]), "storageSize": 0}
        for key, room in rooms.items()
    ]
    everyone = {each for room in rooms.values() for each in online(room)}
    totals = {"totalOnlineUsers": len(everyone), "totalMessages": sum(each["totalMessages"] for each in listed)}
    return {"rooms": listed, "totalRooms": len(listed), **totals}


def clear_room_messages(given):
    count = len(room_of(given)["log"])
    if not given["confirm"]:
        raise Refused("CONFIRMATION_REQUIRED")
    for key in list(rooms) if "clear-empties-every-room" in ON else [given["roomName"]]:
        commit("clear", key, None)
    return {"success": True, "roomName": given["roomName"], "clearedCount": count}


def call(tool, given):
    try:
        if not fits(rules := TOOLS[tool], given):
            raise Refused("VALIDATION_ERROR")
        with changed:
            result = globals()[tool]({key: each for key, each in given.items() if key in rules or f"{key}?" in rules})
            return {"result": {"content": [{"type": "text", "text": json.dumps(result)}]}}
    except (Refused, UnicodeError) as refusal:
        code = str(refusal) if isinstance(refusal, Refused) else "VALIDATION_ERROR"
        return {"error": {"code": -32602, "message": f"MCP error -32602: {code}", "data": {"errorCode": code}}}


def answer(message):
    params, request.id = message.get("params", {}), message["id"]
    if message["method"] == "tools/call":
        reply = call(params["name"].removeprefix(PREFIX), params.get("arguments", {}))
    elif message["method"] == "tools/list":
        schemas = {tool: {"properties": {key.rstrip("?"): {} for key in rules}} for tool, rules in TOOLS.items()}
        reply = {"result": {"tools": [{"name": PREFIX + tool, "inputSchema": each} for tool, each in schemas.items()]}}
    else:
        reply = {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}}
    with printing:
        if request.id not in cancelled:
            print(json.dumps({"jsonrpc": "2.0", "id": request.id, **reply}), flush=True)


for line in FILE.read_text().splitlines() if FILE.exists() else ():
    apply(*json.loads(line))
for line in sys.stdin:
    if "id" in (incoming := json.loads(line)):
        threading.Thread(target=answer, args=[incoming], daemon=True).start()
    elif incoming["method"] == "notifications/cancelled":
        cancelled.add(incoming["params"]["requestId"])
