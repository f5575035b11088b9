"""Make calls overlap, and find out whether a breach needs the overlap."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from functools import wraps
from typing import Any, TypeVar

from troth.conformance.findings import Breach, Finding
from troth.conformance.store import Store
from troth.contract.documents.values import Json

T = TypeVar("T")

LANES = 4
SEQUENTIAL = ("state", "revision", "idempotency", "atomicity", "immutability", "errors")
"""The guarantees that one caller can see broken. Their faults show in races and random sequences too."""

_RACE = "race"


class _OneAtATime(Store):
    """The control of a race: the same calls, which do not overlap."""


def race_breach(message: str, expected: Json, actual: Json) -> Breach:
    return Breach(message, expected, actual, owners=SEQUENTIAL, cause=_RACE)


def raced(check: Callable[..., Awaitable[None]]) -> Callable[..., Awaitable[None]]:
    """A breach that goes away when the calls take turns is the race's own, whatever else is broken."""

    @wraps(check)
    async def with_control(store: Store, *case: Any) -> None:
        try:
            await check(store, *case)
        except Breach as breach:
            if breach.cause == _RACE:
                try:
                    await check(_OneAtATime(store.run, store.subject), *case)
                    breach.owners = ()
                except Finding:
                    breach.cause = None
            raise

    return with_control


async def together(store: Store, calls: Iterable[Awaitable[T]]) -> list[T]:
    """Run them at once, on connections that are open already. None is left running when one raises."""
    await store.run.link.open_lanes(LANES)
    if isinstance(store, _OneAtATime):
        outcomes = [(await asyncio.gather(each, return_exceptions=True))[0] for each in calls]
    else:
        outcomes = await asyncio.gather(*calls, return_exceptions=True)
    for outcome in outcomes:
        if isinstance(outcome, BaseException):
            raise outcome
    return [outcome for outcome in outcomes if not isinstance(outcome, BaseException)]
