# Written by `troth generate` from the schemas of mail. Edit those, not this file.

from __future__ import annotations

from typing import Annotated, Literal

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


class Search(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    query: Annotated[
        StrictStr | MISSING,
        Field(
            description='Words, or phrases in double quotes, that a message must all hold, in its headers or text. One line of up to 200 chars',
            max_length=200,
            pattern='^[^\\x00-\\x1f\\x7f]*$',
        ),
    ] = MISSING
    sender: Annotated[
        StrictStr | MISSING,
        Field(
            description="Part of the sender's name or address. One line of up to 200 chars",
            max_length=200,
            pattern='^[^\\x00-\\x1f\\x7f]*$',
        ),
    ] = MISSING
    unread: Annotated[
        StrictBool | MISSING,
        Field(description='true for unread messages alone, false for read ones alone'),
    ] = MISSING
    limit: Annotated[
        StrictInt,
        Field(description='The most threads on a page: 1-50, default 20', ge=1, le=50),
    ] = 20
    cursor: Annotated[
        StrictStr | MISSING,
        Field(
            description="The previous page's next_cursor, with the same search. Leave out for the first page",
            pattern='^[1-9][0-9]{0,9}(-[1-9][0-9]{0,9}){2}$',
        ),
    ] = MISSING


class Listed(BaseModel):
    thread_id: Annotated[
        StrictStr,
        Field(description='A later message gives the thread another id, and both work'),
    ]
    subject: StrictStr
    sender: StrictStr
    date: Annotated[
        StrictStr,
        Field(description='When it was written, or else when it arrived, in RFC 3339'),
    ]
    unread: StrictBool


class Threads(BaseModel):
    ok: Literal[True]
    threads: list[Listed]
    next_cursor: StrictStr | None


class Read(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    thread_id: Annotated[
        StrictStr,
        Field(
            description='From gmail_search, or from the selection that view_screen gives',
            pattern='^[1-9][0-9]{0,9}-[1-9][0-9]{0,9}$',
        ),
    ]


class Message(BaseModel):
    message_id: StrictStr | None
    subject: StrictStr
    sender: StrictStr
    reply_to: Annotated[StrictStr, Field(description='Where an answer should go')]
    to: StrictStr
    cc: StrictStr
    date: Annotated[
        StrictStr,
        Field(description='When it was written, or else when it arrived, in RFC 3339'),
    ]
    unread: StrictBool
    text: StrictStr
    attachments: Annotated[list[StrictStr], Field(description='Their file names')]
    truncated: Annotated[
        StrictBool, Field(description='The message has more than is given here')
    ]


class Thread(BaseModel):
    ok: Literal[True]
    thread_id: StrictStr
    messages: list[Message]
    omitted: Annotated[
        StrictInt, Field(description='How many older messages are left out')
    ]


class Reply(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    requestId: Annotated[
        StrictStr,
        Field(
            description='A new random id for each message, and the same one when you repeat the call. 1-128 chars',
            max_length=128,
            min_length=1,
        ),
    ]
    action: Annotated[Literal['draft', 'send'], Field(title='Action')]
    to: Annotated[
        StrictStr,
        Field(
            description='Addresses with commas between, each like ann@example.org or Ann <ann@example.org>. One line of up to 2000 chars',
            max_length=2000,
            pattern='^[^\\x00-\\x1f\\x7f@]+@[^\\x00-\\x1f\\x7f]+$',
            title='To',
        ),
    ]
    cc: Annotated[
        StrictStr | MISSING,
        Field(
            description='Like to. Up to 2000 chars',
            max_length=2000,
            pattern='^([^\\x00-\\x1f\\x7f@]+@[^\\x00-\\x1f\\x7f]+)?$',
            title='Cc',
        ),
    ] = MISSING
    subject: Annotated[
        StrictStr,
        Field(
            description='For a reply, the thread\'s subject after "Re: ". One line of 1-500 chars',
            max_length=500,
            min_length=1,
            pattern='^[^\\x00-\\x1f\\x7f]*$',
            title='Subject',
        ),
    ]
    body: Annotated[
        StrictStr,
        Field(
            description='Plain text, 1-50000 chars',
            max_length=50000,
            min_length=1,
            title='Message',
        ),
    ]
    thread_id: Annotated[
        StrictStr | MISSING,
        Field(
            description='The thread to answer. Without in_reply_to, this answers its last message',
            pattern='^[1-9][0-9]{0,9}-[1-9][0-9]{0,9}$',
            title='Thread',
        ),
    ] = MISSING
    in_reply_to: Annotated[
        StrictStr | MISSING,
        Field(
            description='The message_id of the message to answer, with its angle brackets. Up to 900 chars',
            max_length=900,
            pattern='^<[!-;=?-~]+>$',
            title='In reply to',
        ),
    ] = MISSING
    draft_id: Annotated[
        StrictStr | MISSING,
        Field(
            description="For the owner's page alone: the draft to remove once this is sent or saved",
            pattern='^[1-9][0-9]{0,9}-[1-9][0-9]{0,9}$',
            title='Replaces draft',
        ),
    ] = MISSING
    refuse_repeat: Annotated[
        StrictBool | MISSING,
        Field(
            description='Send nothing while an earlier reply to the thread is under way or unknown, or if this one was sent in the last hour',
            title='Stop if it repeats a reply',
        ),
    ] = MISSING


class Sent(BaseModel):
    ok: Literal[True]
    status: Annotated[
        Literal['sent'],
        Field(description='The mail server took it for every recipient'),
    ]
    message_id: StrictStr
    copy_saved: Annotated[
        StrictBool, Field(description='Whether the Sent folder has it')
    ]


class Drafted(BaseModel):
    ok: Literal[True]
    status: Annotated[
        Literal['drafted'], Field(description='It is in the Drafts folder')
    ]
    message_id: StrictStr


class NotSent(BaseModel):
    ok: Literal[True]
    status: Annotated[
        Literal['not_sent'],
        Field(
            description='Certainly neither sent nor saved. Another try needs a new requestId'
        ),
    ]
    reason: StrictStr


class Unknown(BaseModel):
    ok: Literal[True]
    status: Annotated[
        Literal['unknown'],
        Field(description='It may have gone out, and is never tried again'),
    ]
    message_id: StrictStr
    reason: StrictStr


Delivery = TypeAliasType(
    "Delivery",
    Annotated[Sent | Drafted | NotSent | Unknown, Field(discriminator='status')],
)
