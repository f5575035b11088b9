"""The tools of the rooms contract."""

import uuid

from troth.contract.documents.values import JsonObject, byte_size
from troth.generated.rooms import Clear, Create, Enter, Leave, MessagesQuery, Nothing, Send, UsersQuery, Wait
from troth.server import Call, NotYet, Record, Refusal
from troth.server.apps.rooms import room
from troth.server.apps.rooms.room import CURSORS, MEMBERS, MESSAGES, ROOMS, SYSTEM

_DELIVERY_BYTES = 32_768


def agent_communication_list_rooms(_request: Nothing, call: Call) -> JsonObject:
    def listed(record: Record) -> JsonObject:
        described = {name: text for name, text in record.value.items() if name == "description"}
        sent, online = call.log(MESSAGES, record.id).total().entries, room.online_in(call, record.id)
        return {"name": record.id, **described, **record.extra, "messageCount": sent, "userCount": len(online)}

    return {"rooms": [listed(each) for each in room.all_rooms(call)]}


def agent_communication_create_room(request: Create, call: Call) -> JsonObject:
    call.collection().put(call.items[0], extra={"createdAt": call.now})
    return {"success": True, "roomName": request.roomName}


def agent_communication_enter_room(request: Enter, call: Call) -> JsonObject:
    if request.agentName == SYSTEM:
        raise Refusal("VALIDATION_ERROR", "$.agentName: is reserved for notices; choose another name [reserved]")
    known = call.collection().get(request.agentName)
    joined = known.extra["joinedAt"] if known else call.now
    call.collection().put(call.items[0], extra={"status": "online", "joinedAt": joined})
    return {"success": True}


def agent_communication_leave_room(request: Leave, call: Call) -> JsonObject:
    _room(call, request.roomName)
    member = _member(call, request.roomName, request.agentName)
    call.collection(MEMBERS, request.roomName).put(member.value, extra=member.extra | {"status": "offline"})
    return {"success": True}


def agent_communication_list_room_users(request: UsersQuery, call: Call) -> JsonObject:
    def listed(member: Record) -> JsonObject:
        sent = call.log(MESSAGES, request.roomName).total(room.written_by(member.id)).entries
        profile = {name: each for name, each in member.value.items() if name == "profile"}
        return {"name": member.id, "status": member.extra["status"], "messageCount": sent, **profile}

    users = [listed(each) for each in room.members_of(call, request.roomName)]
    online = sum(each["status"] == "online" for each in users)
    return {"roomName": request.roomName, "users": users, "onlineCount": online}


def agent_communication_send_message(request: Send, call: Call) -> JsonObject:
    _member(call, request.roomName, request.agentName)
    made = {"timestamp": call.now, "mentions": room.mentions_in(request.message)}
    message: JsonObject = {"id": str(uuid.uuid4()), "agentName": request.agentName, "message": request.message, **made}
    if "metadata" in call.arguments:
        message["metadata"] = call.arguments["metadata"]
    room.append(call.log(), message)
    return {"success": True, "messageId": message["id"], "roomName": request.roomName, **made}


def agent_communication_get_messages(request: MessagesQuery, call: Call) -> JsonObject:
    tag = None
    if (agent := call.arguments.get("agentName")) is not None:
        _member(call, request.roomName, agent)
        tag = room.mentioning(agent) if request.mentionsOnly else None
    page = call.page(lambda record: record.value | {"roomName": request.roomName}, tag=tag)
    return {"roomName": request.roomName, **page, "count": len(page["messages"])}


def agent_communication_wait_for_messages(request: Wait, call: Call) -> JsonObject:
    _member(call, request.roomName, request.agentName)
    cursors = call.collection(CURSORS, request.roomName)
    cursor = cursors.get(request.agentName)
    position = cursor.value["position"] if cursor else 0
    messages: list[JsonObject] = []
    used, has_more = 0, False
    for entry in call.log().after(position, without=[room.written_by(request.agentName), room.written_by(SYSTEM)]):
        message = entry.value | {"roomName": request.roomName}
        used += byte_size(message) + 1
        if has_more := bool(messages) and used >= _DELIVERY_BYTES:
            break
        messages.append(message)
        position = entry.position
    if messages:
        cursors.put({"id": request.agentName, "position": position})
    elif not call.wait.is_over:
        raise NotYet
    result = {"messages": messages, "hasNewMessages": bool(messages), "timedOut": not messages, "hasMore": has_more}
    if others := call.wait.others:
        warning = f"Possible deadlock: {len(others)} other agent(s) were already waiting in this room."
        result |= {"warning": warning, "waitingAgents": others}
    return result


def agent_communication_get_status(request: JsonObject, call: Call) -> JsonObject:
    records = [_room(call, request["roomName"])] if "roomName" in request else room.all_rooms(call)
    online = {each.id: room.online_in(call, each.id) for each in records}
    totals = {name: call.log(MESSAGES, name).total() for name in online}
    return {
        "rooms": [
            # Each line of an export ends in a newline.
            {"name": name, "onlineUsers": len(online[name]), "totalMessages": count, "storageSize": size + count}
            for name, (count, size) in totals.items()
        ],
        "totalRooms": len(records),
        "totalOnlineUsers": len({agent for agents in online.values() for agent in agents}),
        "totalMessages": sum(each.entries for each in totals.values()),
    }


def agent_communication_clear_room_messages(request: Clear, call: Call) -> JsonObject:
    if not request.confirm:
        raise Refusal("CONFIRMATION_REQUIRED", "$.confirm: is false, and nothing was deleted; send true [confirm]")
    return {"success": True, "roomName": request.roomName, "clearedCount": call.log().clear()}


def _room(call: Call, name: str) -> Record:
    if record := call.collection(ROOMS).get(name):
        return record
    raise Refusal("ROOM_NOT_FOUND", "$.roomName: names none of the rooms; list them, and use one [parent]")


def _member(call: Call, room_name: str, agent: str) -> Record:
    if record := call.collection(MEMBERS, room_name).get(agent):
        return record
    raise Refusal("AGENT_NOT_IN_ROOM", "$.agentName: has never entered this room; enter it first [member]")
