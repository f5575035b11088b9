"""Before any timing, see that no server is fast because it skips a check, or slow because it is cold."""

from collections.abc import Iterator, Mapping

from benchmarks.payloads import activity, publication
from benchmarks.servers import LEGACY, MODERN, Refused
from benchmarks.workloads import PAGE, Agent
from tests.support.activities import PUBLISH, READ
from troth.contract.documents.values import JsonObject, Location, replaced, same

_DEFECTS: dict[str, tuple[Location, object]] = {
    "an empty title": (("title",), ""),
    "an unknown field": (("colour",), "green"),
    "a bad timestamp": (("sources", 0, "observedAt"), "Sunday"),
    "a repeated source": (("sources",), activity(1)["sources"] * 2),
    "a reply to no source": (("reply", "sourceId"), "other"),
    "a changed immutable field": (("sources", 0, "chatId"), "other"),
}


def require_same_work(agents: Mapping[str, Agent]) -> None:
    """Each must have been filled, and no more. The first is the one that the others' pages have to match."""
    for era in (LEGACY, MODERN):
        pages = {name: _page_after_checks(name, agent, era) for name, agent in agents.items()}
        first, *others = pages
        for name in others:
            if not same(pages[name], pages[first]):
                raise RuntimeError(f"{name} gives another page than {first}")


def warm_up(agent: Agent) -> None:
    """Node's cost per call keeps falling over its first thousand calls. These write no activity."""
    agent.server.connection.close()
    replay = publication([1], agent.revision - 1)
    for era in (LEGACY, MODERN) * 400:
        agent.server.call(era, PUBLISH, replay)
        agent.server.call(era, READ, {"limit": 1})


def _page_after_checks(name: str, agent: Agent, era: str) -> list[JsonObject]:
    def call(tool: str, arguments: JsonObject) -> JsonObject:
        return agent.server.call(era, tool, arguments)[0]

    agent.server.connection.close()
    cursor, accepted = call(READ, {"limit": 1})["nextCursor"], publication([1], agent.revision)
    if call(PUBLISH, accepted) != call(PUBLISH, accepted):
        raise RuntimeError(f"{name} does not replay a receipt")
    agent.revision += 1
    for defect, tool, arguments in _bad_calls(accepted, cursor, agent.revision):
        try:
            call(tool, arguments)
        except Refused:
            continue
        raise RuntimeError(f"{name} accepts {defect}")
    return call(READ, {"limit": PAGE})["activities"]


def _bad_calls(accepted: JsonObject, stale_cursor: str, revision: int) -> Iterator[tuple[str, str, JsonObject]]:
    yield "a stale cursor", READ, {"limit": 1, "cursor": stale_cursor}
    yield "a reused request id", PUBLISH, accepted | {"activities": [activity(2)]}
    yield "an old revision", PUBLISH, accepted | {"requestId": "other"}
    yield "a repeated id", PUBLISH, publication([1, 1], revision)
    long_ones = [activity(number) | {"detail": "x" * 8000} for number in range(40)]
    yield "too many bytes", PUBLISH, publication([], revision) | {"activities": long_ones}
    for defect, (location, value) in _DEFECTS.items():
        yield defect, PUBLISH, replaced(publication([1], revision), ("activities", 0, *location), value)
