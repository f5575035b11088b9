# Written by `troth generate` from the schemas of activities. Edit those, not this file.

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import MISSING, BaseModel, ConfigDict, Field, StrictInt, StrictStr
from typing_extensions import TypeAliasType


class Recommendation(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    section: Literal['focus', 'optional']
    reason: StrictStr | MISSING = MISSING


class MessageSource(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    kind: Annotated[
        Literal['message'], Field(description='A chat message. Its ids are 1-256 chars')
    ]
    id: Annotated[StrictStr, Field(max_length=256, min_length=1)]
    provider: Literal['beeper']
    targetId: Annotated[StrictStr, Field(max_length=256, min_length=1)]
    accountId: Annotated[StrictStr, Field(max_length=256, min_length=1)]
    chatId: Annotated[StrictStr, Field(max_length=256, min_length=1)]
    messageId: Annotated[StrictStr, Field(max_length=256, min_length=1)]
    observedAt: Annotated[
        StrictStr, Field(description='RFC 3339, with seconds and offset')
    ]
    excerpt: Annotated[
        StrictStr, Field(description='Up to 4000 chars', max_length=4000)
    ]


class LifeSource(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    kind: Annotated[
        Literal['life'],
        Field(description="The owner's notes on a person. Its id is 1-256 chars"),
    ]
    id: Annotated[StrictStr, Field(max_length=256, min_length=1)]
    path: Annotated[
        StrictStr,
        Field(
            description='Relative: no leading / and no .. segment. Up to 1024 chars',
            max_length=1024,
            min_length=1,
        ),
    ]
    contentHash: Annotated[
        StrictStr,
        Field(description='SHA-256, 64 hex digits', pattern='^[0-9a-fA-F]{64}$'),
    ]
    observedAt: Annotated[
        StrictStr, Field(description='RFC 3339, with seconds and offset')
    ]


Source = TypeAliasType(
    "Source", Annotated[MessageSource | LifeSource, Field(discriminator='kind')]
)


class TaskProposal(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    kind: Literal['task']
    id: Annotated[
        StrictStr,
        Field(
            description='Stable, one per commitment. 1-128 chars',
            max_length=128,
            min_length=1,
        ),
    ]
    title: Annotated[
        StrictStr, Field(description='1-300 chars', max_length=300, min_length=1)
    ]
    nextAction: Annotated[
        StrictStr,
        Field(
            description='The first thing to do. 1-2000 chars',
            max_length=2000,
            min_length=1,
        ),
    ]
    detail: Annotated[
        StrictStr | MISSING, Field(description='Up to 8000 chars', max_length=8000)
    ] = MISSING
    recommendation: Recommendation | MISSING = MISSING
    sources: Annotated[
        list[Source], Field(description='0-20, with distinct ids', max_length=20)
    ]


class Reply(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    recipientName: Annotated[
        StrictStr, Field(description='1-300 chars', max_length=300, min_length=1)
    ]
    sourceId: Annotated[
        StrictStr,
        Field(
            description='The id of a message source in this proposal. 1-256 chars',
            max_length=256,
            min_length=1,
        ),
    ]
    context: Annotated[
        StrictStr,
        Field(
            description='What is being answered. 1-8000 chars',
            max_length=8000,
            min_length=1,
        ),
    ]
    draft: Annotated[
        StrictStr | MISSING,
        Field(
            description='Leave out until the facts are known. 1-16000 chars',
            max_length=16000,
            min_length=1,
        ),
    ] = MISSING


class ReplyProposal(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    kind: Literal['reply']
    id: Annotated[
        StrictStr,
        Field(
            description='Stable, one per commitment. 1-128 chars',
            max_length=128,
            min_length=1,
        ),
    ]
    title: Annotated[
        StrictStr, Field(description='1-300 chars', max_length=300, min_length=1)
    ]
    nextAction: Annotated[
        StrictStr,
        Field(
            description='The first thing to do. 1-2000 chars',
            max_length=2000,
            min_length=1,
        ),
    ]
    detail: Annotated[
        StrictStr | MISSING, Field(description='Up to 8000 chars', max_length=8000)
    ] = MISSING
    recommendation: Recommendation | MISSING = MISSING
    sources: Annotated[
        list[Source], Field(description='0-20, with distinct ids', max_length=20)
    ]
    reply: Reply


Proposal = TypeAliasType(
    "Proposal", Annotated[TaskProposal | ReplyProposal, Field(discriminator='kind')]
)


class Publish(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    requestId: Annotated[
        StrictStr,
        Field(
            description='Unique to this request. 1-128 chars',
            max_length=128,
            min_length=1,
        ),
    ]
    expectedRevision: Annotated[
        StrictInt,
        Field(
            description='The revision of your latest read or receipt',
            ge=0,
            le=9007199254740991,
        ),
    ]
    activities: Annotated[
        list[Proposal],
        Field(
            description='1-50 whole proposals, with distinct ids',
            max_length=50,
            min_length=1,
        ),
    ]


class Receipt(BaseModel):
    ok: Literal[True]
    requestId: StrictStr
    revision: Annotated[
        StrictInt, Field(description='The revision that this write produced', ge=0)
    ]
    activityIds: list[StrictStr]
    receivedAt: StrictStr


ActivityId = TypeAliasType(
    "ActivityId", Annotated[StrictStr, Field(max_length=128, min_length=1)]
)


class Query(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    activityIds: Annotated[
        list[ActivityId] | MISSING,
        Field(
            description='Read only these, up to 50 ids of 1-128 chars. Leave out to read all',
            max_length=50,
        ),
    ] = MISSING
    cursor: Annotated[
        StrictStr | MISSING,
        Field(
            description="The previous page's nextCursor, with the same activityIds. Leave out for the first page"
        ),
    ] = MISSING
    limit: Annotated[
        StrictInt,
        Field(
            description='The most activities on a page: 1-100, default 50', ge=1, le=100
        ),
    ] = 50


class StoredProposal(BaseModel):
    id: StrictStr
    kind: Literal['task', 'reply']
    title: StrictStr
    nextAction: StrictStr
    detail: StrictStr | MISSING = MISSING
    recommendation: dict[str, Any] | MISSING = MISSING
    sources: list[dict[str, Any]]
    reply: dict[str, Any] | MISSING = MISSING


class Overrides(BaseModel):
    title: StrictStr | MISSING = MISSING
    nextAction: StrictStr | MISSING = MISSING
    detail: StrictStr | MISSING = MISSING
    draft: StrictStr | MISSING = MISSING
    section: Literal['focus', 'optional'] | MISSING = MISSING


class Effective(BaseModel):
    id: StrictStr
    kind: Literal['task', 'reply']
    title: StrictStr
    nextAction: StrictStr
    detail: StrictStr | MISSING = MISSING
    recommendation: dict[str, Any] | MISSING = MISSING
    sources: list[dict[str, Any]]
    reply: dict[str, Any] | MISSING = MISSING
    section: Literal['focus', 'optional']


class Activity(BaseModel):
    id: StrictStr
    proposal: StoredProposal
    userState: Literal[
        'available', 'inProgress', 'waiting', 'deferred', 'completed', 'dismissed'
    ]
    userOverrides: Overrides
    effective: Effective


class Context(BaseModel):
    ok: Literal[True]
    revision: Annotated[
        StrictInt,
        Field(
            description='One counter for all activities, from the same snapshot as the page',
            ge=0,
        ),
    ]
    activities: list[Activity]
    missingActivityIds: Annotated[
        list[StrictStr], Field(description='The requested ids that do not exist')
    ]
    nextCursor: Annotated[StrictStr | None, Field(description='null ends the read')]


class Edits(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    title: Annotated[StrictStr | MISSING, Field(max_length=300, min_length=1)] = MISSING
    nextAction: Annotated[StrictStr | MISSING, Field(max_length=2000, min_length=1)] = (
        MISSING
    )
    detail: Annotated[StrictStr | MISSING, Field(max_length=8000)] = MISSING
    draft: Annotated[
        StrictStr | MISSING,
        Field(
            description='For a reply only. Empty text clears the draft, which differs from resetting it',
            max_length=16000,
        ),
    ] = MISSING
    section: Literal['focus', 'optional'] | MISSING = MISSING


class Update(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    requestId: Annotated[StrictStr, Field(max_length=128, min_length=1)]
    expectedRevision: Annotated[StrictInt, Field(ge=0, le=9007199254740991)]
    id: Annotated[StrictStr, Field(max_length=128, min_length=1)]
    state: (
        Literal[
            'available', 'inProgress', 'waiting', 'deferred', 'completed', 'dismissed'
        ]
        | MISSING
    ) = MISSING
    overrides: Edits | MISSING = MISSING
    resetOverrides: Annotated[
        list[Literal['title', 'nextAction', 'detail', 'draft', 'section']] | MISSING,
        Field(description='The fields that return to the proposal', max_length=5),
    ] = MISSING


class Create(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    requestId: Annotated[StrictStr, Field(max_length=128, min_length=1)]
    expectedRevision: Annotated[StrictInt, Field(ge=0, le=9007199254740991)]
    id: Annotated[StrictStr, Field(max_length=128, min_length=1)]
    title: Annotated[StrictStr, Field(max_length=300, min_length=1)]
    nextAction: Annotated[StrictStr, Field(max_length=2000, min_length=1)]
    section: Literal['focus', 'optional']
