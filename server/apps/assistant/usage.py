"""A row for every call of the model: counts and cost, and none of its text."""

import uuid
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import timedelta
from itertools import takewhile
from typing import NamedTuple

from troth.contract.documents.values import JsonObject
from troth.server import Data, Log, timestamp
from troth.server.apps.assistant import CONTRACT
from troth.server.apps.assistant.preferences import preferences

USAGE = "usage"

_BATCH, _LATEST_SHOWN = 200, 20


@dataclass
class ModelCall:
    model: str
    purpose: str
    tool_rounds: int
    """How many rounds of tool calls came before it, since the owner's message."""
    input_tokens: int = 0
    output_tokens: int = 0
    duration_ms: int = 0
    failed: bool = True


class Totals(NamedTuple):
    calls: int
    input_tokens: int
    output_tokens: int
    cost_usd: float
    mean_ms: float
    latest: list[JsonObject]


def record(data: Data, call: ModelCall) -> None:
    """At today's prices, so that a later change of price leaves it as it was."""
    prices = preferences(data)
    cost = (call.input_tokens * prices.input_price + call.output_tokens * prices.output_price) / 1e6
    data.of(CONTRACT).log(USAGE).append(uuid.uuid4().hex, asdict(call) | {"at": timestamp(), "cost_usd": cost})


def last_day(data: Data) -> Totals:
    since = timestamp(-timedelta(days=1))
    rows = list(takewhile(lambda row: row["at"] >= since, _newest_first(data.of(CONTRACT).log(USAGE))))
    read, written, cost, took = (
        sum(row[name] for row in rows) for name in ("input_tokens", "output_tokens", "cost_usd", "duration_ms")
    )
    return Totals(len(rows), read, written, cost, took / max(len(rows), 1), rows[:_LATEST_SHOWN])


def _newest_first(log: Log) -> Iterator[JsonObject]:
    before = None
    while entries := log.newest(_BATCH, before=before):
        yield from (each.value for each in entries)
        before = entries[-1].position
