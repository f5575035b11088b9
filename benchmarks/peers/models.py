"""The activities contract as one would write it in pydantic."""
# ruff: noqa: N815 - the contract names the fields

from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, model_validator

Id = Annotated[str, Field(min_length=1, max_length=128)]
Name = Annotated[str, Field(min_length=1, max_length=256)]
Title = Annotated[str, Field(min_length=1, max_length=300)]
Section = Literal["focus", "optional"]


class Closed(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Message(Closed):
    kind: Literal["message"]
    id: Name
    provider: Literal["beeper"]
    targetId: Name
    accountId: Name
    chatId: Name
    messageId: Name
    observedAt: AwareDatetime
    excerpt: str = Field(max_length=4000)


class Life(Closed):
    kind: Literal["life"]
    id: Name
    path: str = Field(min_length=1, max_length=1024)
    contentHash: str = Field(pattern="^[0-9a-fA-F]{64}$")
    observedAt: AwareDatetime


class Recommendation(Closed):
    section: Section
    reason: str | None = None


class Reply(Closed):
    recipientName: Title
    sourceId: Name
    context: str = Field(min_length=1, max_length=8000)
    draft: str | None = Field(None, min_length=1, max_length=16000)


class Proposal(Closed):
    kind: Literal["task", "reply"]
    id: Id
    title: Title
    nextAction: str = Field(min_length=1, max_length=2000)
    detail: str | None = Field(None, max_length=8000)
    recommendation: Recommendation | None = None
    sources: list[Annotated[Message | Life, Field(discriminator="kind")]] = Field(max_length=20)
    reply: Reply | None = None

    @model_validator(mode="after")
    def coheres(self) -> Self:
        kinds = {source.id: source.kind for source in self.sources}
        if len(kinds) != len(self.sources):
            raise ValueError("source ids must differ")
        if (self.kind == "reply") != bool(self.reply and kinds.get(self.reply.sourceId) == "message"):
            raise ValueError("a reply, and only a reply, answers one of its message sources")
        return self


class Receipt(BaseModel):
    ok: Literal[True] = True
    requestId: str
    revision: int
    activityIds: list[str]
    receivedAt: AwareDatetime


class Activity(BaseModel):
    id: str
    proposal: dict
    userState: Literal["available", "inProgress", "waiting", "deferred", "completed", "dismissed"]
    userOverrides: dict[str, str]
    effective: dict


class Page(BaseModel):
    ok: Literal[True] = True
    revision: int
    activities: list[Activity]
    missingActivityIds: list[str]
    nextCursor: str | None
