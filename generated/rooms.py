# Written by `troth generate` from the schemas of rooms. Edit those, not this file.

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import (
    MISSING,
    BaseModel,
    ConfigDict,
    Field,
    StrictBool,
    StrictInt,
    StrictStr,
)
from typing_extensions import TypeAliasType


class Nothing(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )


class Room(BaseModel):
    name: StrictStr
    description: StrictStr | MISSING = MISSING
    createdAt: StrictStr
    messageCount: Annotated[StrictInt, Field(ge=0)]
    userCount: Annotated[StrictInt, Field(description='Those online', ge=0)]


class RoomList(BaseModel):
    rooms: list[Room]


RoomName = TypeAliasType(
    "RoomName",
    Annotated[
        StrictStr,
        Field(
            description='The room: 1-50 letters, digits, _ or -. Case matters',
            max_length=50,
            min_length=1,
            pattern='^[A-Za-z0-9_-]+$',
        ),
    ],
)


class Create(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    roomName: RoomName
    description: Annotated[
        StrictStr | MISSING,
        Field(description='What the room is for, up to 200 chars', max_length=200),
    ] = MISSING


class Created(BaseModel):
    success: Literal[True]
    roomName: StrictStr


AgentName = TypeAliasType(
    "AgentName",
    Annotated[
        StrictStr,
        Field(
            description='Your name: 1-50 letters, digits, _ or -, and not system. Case matters',
            max_length=50,
            min_length=1,
            pattern='^[A-Za-z0-9_-]+$',
        ),
    ],
)


Capability = TypeAliasType("Capability", Annotated[StrictStr, Field(max_length=50)])


class Profile(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    role: Annotated[
        StrictStr | MISSING, Field(description='Up to 50 chars', max_length=50)
    ] = MISSING
    description: Annotated[
        StrictStr | MISSING, Field(description='Up to 200 chars', max_length=200)
    ] = MISSING
    capabilities: Annotated[
        list[Capability] | MISSING,
        Field(description='Up to 20, each up to 50 chars', max_length=20),
    ] = MISSING
    metadata: Annotated[dict[str, Any] | MISSING, Field(description='Any object')] = (
        MISSING
    )


class Enter(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    agentName: AgentName
    roomName: RoomName
    profile: Profile | MISSING = MISSING


class Done(BaseModel):
    success: Literal[True]


class Leave(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    agentName: AgentName
    roomName: RoomName


class UsersQuery(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    roomName: RoomName


class User(BaseModel):
    name: StrictStr
    status: Literal['online', 'offline']
    messageCount: Annotated[StrictInt, Field(ge=0)]
    profile: dict[str, Any] | MISSING = MISSING


class UserList(BaseModel):
    roomName: StrictStr
    users: list[User]
    onlineCount: Annotated[StrictInt, Field(ge=0)]


MemberName = TypeAliasType(
    "MemberName",
    Annotated[
        StrictStr,
        Field(
            description='The name under which you entered the room, 1-50 chars',
            max_length=50,
            min_length=1,
        ),
    ],
)


class Send(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    agentName: MemberName
    roomName: RoomName
    message: Annotated[
        StrictStr,
        Field(
            description='1-2000 chars. @name mentions an agent',
            max_length=2000,
            min_length=1,
        ),
    ]
    metadata: Annotated[
        dict[str, Any] | MISSING, Field(description='Any object, kept with the message')
    ] = MISSING
    requestId: Annotated[
        StrictStr | MISSING,
        Field(
            description='1-128 chars, unique to this message among all rooms and agents, such as a UUID. It makes a resend safe',
            max_length=128,
            min_length=1,
        ),
    ] = MISSING


class Sent(BaseModel):
    success: Literal[True]
    messageId: StrictStr
    timestamp: StrictStr
    roomName: StrictStr
    mentions: list[StrictStr]


class MessagesQuery(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    roomName: RoomName
    agentName: MemberName | MISSING = MISSING
    limit: Annotated[
        StrictInt,
        Field(
            description='The most messages on a page: 1-1000, default 50', ge=1, le=1000
        ),
    ] = 50
    offset: Annotated[
        StrictInt,
        Field(
            description='How many of the newest to pass over: 0 or more, default 0',
            ge=0,
        ),
    ] = 0
    before: Annotated[
        StrictStr | MISSING,
        Field(
            description="A message's id. Only older ones are read, however many arrive meanwhile"
        ),
    ] = MISSING
    mentionsOnly: Annotated[
        StrictBool,
        Field(
            description='Only messages that mention agentName. Without agentName it does nothing'
        ),
    ] = False


class Message(BaseModel):
    id: StrictStr
    agentName: StrictStr
    message: StrictStr
    timestamp: StrictStr
    mentions: list[StrictStr]
    metadata: dict[str, Any] | MISSING = MISSING
    roomName: StrictStr


class Page(BaseModel):
    roomName: StrictStr
    messages: list[Message]
    count: Annotated[StrictInt, Field(description='Of this page', ge=0)]
    hasMore: StrictBool


class Wait(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    agentName: AgentName
    roomName: RoomName
    timeout: Annotated[
        float, Field(description='Seconds: 1-120, default 120', ge=1.0, le=120.0)
    ] = 120


class Delivery(BaseModel):
    messages: list[Message]
    hasNewMessages: StrictBool
    timedOut: StrictBool
    hasMore: Annotated[
        StrictBool | MISSING, Field(description='Further unread messages did not fit')
    ] = MISSING
    warning: StrictStr | MISSING = MISSING
    waitingAgents: Annotated[
        list[StrictStr] | MISSING,
        Field(description='Who else was waiting when the call began'),
    ] = MISSING


class StatusQuery(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    roomName: RoomName | MISSING = MISSING


class RoomStatus(BaseModel):
    name: StrictStr
    onlineUsers: Annotated[StrictInt, Field(ge=0)]
    totalMessages: Annotated[StrictInt, Field(ge=0)]
    storageSize: Annotated[
        StrictInt, Field(description='The bytes of its messages as JSON lines', ge=0)
    ]


class Status(BaseModel):
    rooms: list[RoomStatus]
    totalRooms: Annotated[StrictInt, Field(ge=0)]
    totalOnlineUsers: Annotated[StrictInt, Field(description='Distinct names', ge=0)]
    totalMessages: Annotated[StrictInt, Field(ge=0)]


class Clear(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    roomName: RoomName
    confirm: Annotated[StrictBool, Field(description='Must be true')]


class Cleared(BaseModel):
    success: Literal[True]
    roomName: StrictStr
    clearedCount: Annotated[StrictInt, Field(ge=0)]
