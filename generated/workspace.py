# Written by `troth generate` from the schemas of workspace. Edit those, not this file.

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


class Nothing(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )


class Screen(BaseModel):
    ok: Literal[True]
    route: Annotated[
        StrictStr | None,
        Field(
            description='Of the open window that the owner used last, or else of the last one that they closed. null if no page has ever been open'
        ),
    ]
    selection: Annotated[
        list[StrictStr],
        Field(
            description="The id of an activity, a mail thread or a room's message; a room's name; problem:ID or spark:ID; or the words for a row of the audit log"
        ),
    ]
    reportedAt: StrictStr | None
    ageSeconds: Annotated[
        StrictInt | None,
        Field(
            description='Since the page last reported. An open page reports at least once a minute'
        ),
    ]
    pendingRoute: Annotated[
        StrictStr | None,
        Field(description='A navigation that no page has followed yet'),
    ]


class Navigation(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    route: Annotated[
        StrictStr,
        Field(
            description='/, /messages, /rooms, /problems, /mail, /audit or /settings, with an optional percent-encoded query. Up to 2000 chars',
            max_length=2000,
            pattern='^/(messages|rooms|problems|mail|audit|settings)?(\\?[A-Za-z0-9._~%&=+*-]*)?$',
        ),
    ]


class Done(BaseModel):
    ok: Literal[True]


SelectionItem = TypeAliasType(
    "SelectionItem", Annotated[StrictStr, Field(max_length=128, min_length=1)]
)


class ScreenReport(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    route: Annotated[StrictStr, Field(max_length=2000, min_length=1)]
    selection: Annotated[
        list[SelectionItem],
        Field(description='The ids of the selected items', max_length=50),
    ]
    follow: Annotated[
        StrictStr | MISSING,
        Field(
            description='The id of a pending navigation, which this page takes',
            max_length=64,
            min_length=1,
        ),
    ] = MISSING
    stay: Annotated[
        StrictBool | MISSING,
        Field(description='The page takes that navigation only to decline it'),
    ] = MISSING
    window: Annotated[
        StrictStr | MISSING,
        Field(
            description="Tells this load of a page from the owner's other windows",
            max_length=64,
            min_length=1,
        ),
    ] = MISSING
    state: Annotated[
        Literal['used', 'idle', 'closed'] | MISSING,
        Field(
            description='Whether the owner has just used this window, which is the default, has only left it open, or has closed it'
        ),
    ] = MISSING


class ScreenReported(BaseModel):
    ok: Literal[True]
    follow: Annotated[
        StrictBool,
        Field(description='Whether this page got the navigation. Only one does'),
    ]


class Settings(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    systemPrompt: Annotated[StrictStr | MISSING, Field(max_length=16000)] = MISSING
    extraInstructions: Annotated[StrictStr | MISSING, Field(max_length=16000)] = MISSING
    inputPrice: Annotated[
        float | MISSING,
        Field(description='US dollars per million input tokens', ge=0.0, le=10000.0),
    ] = MISSING
    outputPrice: Annotated[
        float | MISSING,
        Field(description='US dollars per million output tokens', ge=0.0, le=10000.0),
    ] = MISSING


class Decision(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    id: Annotated[StrictStr, Field(max_length=64, min_length=1)]
    approve: StrictBool


class Grant(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    caller: Literal['agent', 'mcp', 'http']
    scope: Annotated[StrictStr, Field(max_length=128, min_length=1)]
    granted: StrictBool


class Revocation(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    id: Annotated[StrictStr, Field(max_length=64, min_length=1)]
