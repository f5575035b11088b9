# Written by `troth generate` from the schemas of bookmarks. Edit those, not this file.

from __future__ import annotations

from typing import Annotated

from pydantic import MISSING, BaseModel, ConfigDict, Field, StrictInt, StrictStr
from typing_extensions import TypeAliasType

RequestId = TypeAliasType(
    "RequestId",
    Annotated[
        StrictStr,
        Field(
            description='New for each request, and the same when you resend it; up to 100 characters',
            max_length=100,
            min_length=1,
        ),
    ],
)


Id = TypeAliasType(
    "Id",
    Annotated[
        StrictStr,
        Field(
            description='A name of your choice for the bookmark, up to 100 characters',
            max_length=100,
            min_length=1,
        ),
    ],
)


Url = TypeAliasType(
    "Url",
    Annotated[
        StrictStr,
        Field(
            description='The address, up to 2,000 characters. It never changes',
            max_length=2000,
            min_length=1,
        ),
    ],
)


Title = TypeAliasType(
    "Title",
    Annotated[
        StrictStr,
        Field(description='Up to 200 characters', max_length=200, min_length=1),
    ],
)


Note = TypeAliasType(
    "Note",
    Annotated[
        StrictStr,
        Field(
            description='Why it is worth keeping, up to 2,000 characters',
            max_length=2000,
        ),
    ],
)


class Create(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    requestId: RequestId
    id: Id
    url: Url
    title: Title
    note: Note | MISSING = MISSING


Revision = TypeAliasType(
    "Revision",
    Annotated[
        StrictStr,
        Field(
            description="The bookmark's revision, as last read; up to 100 characters",
            max_length=100,
            min_length=1,
        ),
    ],
)


class Saved(BaseModel):
    id: Id
    revision: Revision


class Update(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    requestId: RequestId
    id: Id
    expectedRevision: Revision
    url: Url | MISSING = MISSING
    title: Title | MISSING = MISSING
    note: Note | MISSING = MISSING


class Delete(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    id: Id
    expectedRevision: Revision


class Deleted(BaseModel):
    id: Id


class Get(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    id: Id


class Bookmark(BaseModel):
    id: Id
    url: Url
    title: Title
    note: Note | MISSING = MISSING
    revision: Revision


class Found(BaseModel):
    bookmark: Bookmark


class Query(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    cursor: Annotated[
        StrictStr | MISSING, Field(description='The nextCursor of the page before')
    ] = MISSING
    limit: Annotated[
        StrictInt, Field(description='From 1 to 100; by default 20', ge=1, le=100)
    ] = 20


class Page(BaseModel):
    bookmarks: list[Bookmark]
    nextCursor: StrictStr | None
