# Written by `troth generate` from the schemas of problems. Edit those, not this file.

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

RequestId = TypeAliasType(
    "RequestId",
    Annotated[
        StrictStr,
        Field(
            description='Makes a resend safe. 1-128 chars', max_length=128, min_length=1
        ),
    ],
)


Title = TypeAliasType(
    "Title",
    Annotated[
        StrictStr, Field(description='1-500 chars', max_length=500, min_length=1)
    ],
)


Statement = TypeAliasType(
    "Statement",
    Annotated[
        StrictStr,
        Field(
            description='What is unsolved, and what a solution would do. Up to 20000 chars',
            max_length=20000,
        ),
    ],
)


Tag = TypeAliasType("Tag", Annotated[StrictStr, Field(max_length=100, min_length=1)])


Tags = TypeAliasType(
    "Tags",
    Annotated[list[Tag], Field(description='Up to 50, of 1-100 chars', max_length=50)],
)


OverCap = TypeAliasType(
    "OverCap",
    Annotated[StrictBool, Field(description='Go ahead although 12 problems are open')],
)


class AddProblem(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    requestId: RequestId | MISSING = MISSING
    title: Title
    statement: Statement | MISSING = MISSING
    tags: Tags | MISSING = MISSING
    origin: Annotated[
        StrictStr | MISSING,
        Field(description='Where it came up. Up to 2000 chars', max_length=2000),
    ] = MISSING
    overCap: OverCap | MISSING = MISSING


class Reading(BaseModel):
    signal: StrictStr
    description: StrictStr
    state: Literal['ripe', 'ripening', 'manual', 'unreadable']
    current: StrictInt | None
    progress: float | None
    reason: StrictStr | None


class Wake(BaseModel):
    summary: StrictStr
    mode: Literal['all', 'any']
    state: Literal['ripe', 'manual-gate', 'unreadable', 'ripening']
    progress: float | None
    atoms: list[Reading]


class Problem(BaseModel):
    id: StrictInt
    title: StrictStr
    statement: StrictStr
    framing: StrictStr
    tags: list[StrictStr]
    status: Literal['open', 'solved', 'retired']
    resolution: StrictStr | None
    origin: StrictStr | None
    wakeCondition: dict[str, Any] | None
    createdAt: StrictStr
    updatedAt: StrictStr
    wake: Wake | None | MISSING = MISSING


class ProblemSaved(BaseModel):
    ok: Literal[True]
    problem: Problem
    warning: StrictStr | MISSING = MISSING


Id = TypeAliasType(
    "Id", Annotated[StrictInt, Field(description='From 1', ge=1, le=9007199254740991)]
)


class SparkCountAtom(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    signal: Literal['sparkCount']
    gte: Annotated[float, Field(gt=0.0, le=1000000000.0)]


class OpenProblemCountAtom(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    signal: Literal['openProblemCount']
    gte: Annotated[float, Field(gt=0.0, le=1000000000.0)]


class ResolvedSparkCountAtom(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    signal: Literal['resolvedSparkCount']
    gte: Annotated[float, Field(gt=0.0, le=1000000000.0)]


class DateAtom(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    signal: Literal['date']
    onOrAfter: Annotated[StrictStr, Field(description='A date, YYYY-MM-DD')]


class FileLinesAtom(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    signal: Literal['fileLines']
    path: Annotated[
        StrictStr, Field(description='1-4096 chars', max_length=4096, min_length=1)
    ]
    gte: Annotated[float, Field(gt=0.0, le=1000000000.0)]


class FileMatchesAtom(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    signal: Literal['fileMatches']
    path: Annotated[
        StrictStr, Field(description='1-4096 chars', max_length=4096, min_length=1)
    ]
    pattern: Annotated[
        StrictStr,
        Field(
            description='A JavaScript regex. 1-500 chars', max_length=500, min_length=1
        ),
    ]
    gte: Annotated[float, Field(gt=0.0, le=1000000000.0)]


class FileCountAtom(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    signal: Literal['fileCount']
    dir: Annotated[
        StrictStr, Field(description='1-4096 chars', max_length=4096, min_length=1)
    ]
    suffix: Annotated[
        StrictStr | MISSING, Field(description='Up to 255 chars', max_length=255)
    ] = MISSING
    gte: Annotated[float, Field(gt=0.0, le=1000000000.0)]


class ManualAtom(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    signal: Literal['manual']
    note: Annotated[
        StrictStr, Field(description='1-4096 chars', max_length=4096, min_length=1)
    ]


Atoms = TypeAliasType(
    "Atoms",
    Annotated[
        list[
            SparkCountAtom
            | OpenProblemCountAtom
            | ResolvedSparkCountAtom
            | DateAtom
            | FileLinesAtom
            | FileMatchesAtom
            | FileCountAtom
            | ManualAtom
        ],
        Field(description='1-20 atoms', max_length=20, min_length=1),
    ],
)


class WakeCondition(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    summary: Annotated[
        StrictStr,
        Field(
            description='What is awaited. Give exactly one of all or any beside it. 1-2000 chars',
            max_length=2000,
            min_length=1,
        ),
    ]
    all: Atoms | MISSING = MISSING
    any: Atoms | MISSING = MISSING


class UpdateProblem(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    requestId: RequestId | MISSING = MISSING
    id: Id
    title: Title | MISSING = MISSING
    statement: Statement | MISSING = MISSING
    framing: Annotated[
        StrictStr | MISSING,
        Field(
            description='The best way yet to look at it. Up to 20000 chars',
            max_length=20000,
        ),
    ] = MISSING
    status: Literal['open', 'solved', 'retired'] | MISSING = MISSING
    resolution: Annotated[
        StrictStr | MISSING,
        Field(
            description='Why it is solved or retired. 1-20000 chars',
            max_length=20000,
            min_length=1,
        ),
    ] = MISSING
    tags: Tags | MISSING = MISSING
    wakeCondition: WakeCondition | None | MISSING = MISSING
    overCap: OverCap | MISSING = MISSING


class ListProblems(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    includeClosed: Annotated[
        StrictBool, Field(description='Solved and retired ones too')
    ] = False


class ProblemList(BaseModel):
    ok: Literal[True]
    problems: list[Problem]


class GetProblem(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    id: Id


class Spark(BaseModel):
    id: StrictInt
    problemId: StrictInt
    trick: StrictStr
    idea: StrictStr
    nextStep: StrictStr
    status: Literal['pending', 'tried', 'worked', 'failed']
    outcome: StrictStr | None
    prior: float | None
    claimType: Literal['universal', 'existential-bounded'] | None
    forbids: StrictStr | None
    exhaustion: StrictStr | None
    costToOpen: float | None
    cost: float | None
    value: float | None
    resolvedAt: StrictStr | None
    wakeCondition: dict[str, Any] | None
    createdAt: StrictStr
    updatedAt: StrictStr
    wake: Wake | None | MISSING = MISSING


class ProblemFound(BaseModel):
    ok: Literal[True]
    problem: Problem
    sparks: list[Spark]


Trick = TypeAliasType(
    "Trick",
    Annotated[
        StrictStr,
        Field(
            description='The technique or result. 1-20000 chars',
            max_length=20000,
            min_length=1,
        ),
    ],
)


class Evoke(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    trick: Trick
    project: Annotated[
        StrictStr | MISSING,
        Field(
            description='Where it was met. Not used. Up to 2000 chars', max_length=2000
        ),
    ] = MISSING


class Evocation(BaseModel):
    ok: Literal[True]
    trick: StrictStr
    problems: list[Problem]
    scaffold: StrictStr


Prior = TypeAliasType(
    "Prior",
    Annotated[
        float,
        Field(
            description='The chance that it works, 0 to 1. Set at capture only',
            ge=0.0,
            le=1.0,
        ),
    ],
)


ClaimType = TypeAliasType("ClaimType", Literal['universal', 'existential-bounded'])


Forbids = TypeAliasType(
    "Forbids",
    Annotated[
        StrictStr,
        Field(
            description='What cannot be seen if it is true. 1-8000 chars',
            max_length=8000,
            min_length=1,
        ),
    ],
)


Exhaustion = TypeAliasType(
    "Exhaustion",
    Annotated[
        StrictStr,
        Field(
            description='When the search counts as over. 1-8000 chars',
            max_length=8000,
            min_length=1,
        ),
    ],
)


CostToOpen = TypeAliasType(
    "CostToOpen",
    Annotated[
        float,
        Field(
            description='Expected cost of trying. 0 to 1e15',
            ge=0.0,
            le=1000000000000000.0,
        ),
    ],
)


Cost = TypeAliasType(
    "Cost",
    Annotated[
        float,
        Field(description='Cost so far. 0 to 1e15', ge=0.0, le=1000000000000000.0),
    ],
)


class CaptureSpark(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    requestId: RequestId | MISSING = MISSING
    problemId: Id
    trick: Trick
    idea: Annotated[
        StrictStr,
        Field(
            description='How it bears on the problem. 1-20000 chars',
            max_length=20000,
            min_length=1,
        ),
    ]
    nextStep: Annotated[
        StrictStr,
        Field(
            description='One experiment. 1-8000 chars', max_length=8000, min_length=1
        ),
    ]
    prior: Prior | MISSING = MISSING
    claimType: ClaimType | MISSING = MISSING
    forbids: Forbids | MISSING = MISSING
    exhaustion: Exhaustion | MISSING = MISSING
    costToOpen: CostToOpen | MISSING = MISSING
    cost: Cost | MISSING = MISSING
    wakeCondition: WakeCondition | MISSING = MISSING


class SparkSaved(BaseModel):
    ok: Literal[True]
    spark: Spark
    warning: StrictStr | MISSING = MISSING


class UpdateSpark(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )
    requestId: RequestId | MISSING = MISSING
    id: Id
    outcome: Annotated[
        StrictStr | MISSING,
        Field(description='What happened. Up to 20000 chars', max_length=20000),
    ] = MISSING
    status: Literal['pending', 'tried', 'worked', 'failed'] | MISSING = MISSING
    prior: Prior | MISSING = MISSING
    claimType: ClaimType | MISSING = MISSING
    forbids: Forbids | MISSING = MISSING
    exhaustion: Exhaustion | MISSING = MISSING
    costToOpen: CostToOpen | MISSING = MISSING
    cost: Cost | MISSING = MISSING
    value: Annotated[
        float | MISSING,
        Field(
            description='What it was worth, in the unit of cost. -1e15 to 1e15',
            ge=-1000000000000000.0,
            le=1000000000000000.0,
        ),
    ] = MISSING
    wakeCondition: WakeCondition | None | MISSING = MISSING


class WakeStatus(BaseModel):
    model_config = ConfigDict(
        extra='forbid',
    )


class Parked(BaseModel):
    kind: Literal['problem', 'spark']
    id: StrictInt
    title: StrictStr
    summary: StrictStr
    mode: Literal['all', 'any']
    state: Literal['ripe', 'manual-gate', 'unreadable', 'ripening']
    progress: float | None
    atoms: list[Reading]


class WakeList(BaseModel):
    ok: Literal[True]
    conditions: list[Parked]
