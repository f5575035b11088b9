"""A derived payload, and how it becomes a request of this run."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from troth.conformance.cases.case import Case
from troth.conformance.cases.sites import Site, edited
from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.names import ANY_STEM, PREFIX, STEM
from troth.conformance.operations.tools import ToolAdapter
from troth.contract.documents.values import Json, JsonObject
from troth.contract.format.manifest import Level


def unchanged(revision: Json) -> Json:
    return revision


@dataclass(frozen=True)
class Payload:
    arguments: JsonObject
    level: Level = "must"
    control: JsonObject | None = None
    """The same one without its defect, or without what is unusual about it."""
    revision: Callable[[Json], Json] | None = unchanged
    """What to send, given the current revision. None sends what `arguments` has."""
    may_conflict: bool = False
    """The defect is a number that is also not the current revision, so either error may win."""
    is_joined: bool = False
    """It holds the items of several payloads, so that its refusal says nothing of any one."""

    def at(self, tool: ToolAdapter, arguments: JsonObject) -> Callable[[Json], JsonObject]:
        spell = self.revision
        return lambda current: tool.with_revision(arguments, spell(current)) if spell else arguments


def with_stem(value: Json, stem: str) -> Json:
    if isinstance(value, dict):
        return {name: with_stem(each, stem) for name, each in value.items()}
    if isinstance(value, list):
        return [with_stem(each, stem) for each in value]
    return ANY_STEM.sub(lambda found: found[1] + stem.removeprefix(PREFIX), value) if isinstance(value, str) else value


def in_one_batch(subject: ToolUnderTest, cases: list[Case[Payload]], what: str) -> list[Case[Payload]]:
    """One case with these as its parts, where the tool can create all their items in one call."""
    tool = subject.tool
    if not (tool.writer and tool.creates and len(cases) > 1):
        return cases
    calls = [each.value.arguments for each in cases]
    batch = tool.writer.joined(calls, lambda item, number: with_stem(item, f"{STEM}b{number}"))
    if batch is None or not tool.judge(batch).valid:
        return cases
    return [Case(f"{what} in a batch", Payload(batch, is_joined=True), tuple(cases))]


def valid_edits(
    subject: ToolUnderTest, edits: Iterable[tuple[Site, Json]], what: str, level: Level
) -> Iterator[Case[Payload]]:
    """Cases for the edits that keep a payload valid. Those of one payload are tried together first."""
    groups: dict[int, list[tuple[Site, Json, Case[Payload]]]] = {}
    for site, new in edits:
        arguments = edited(subject.tool, site.payload, site.location, new)
        if subject.tool.judge(arguments).valid:
            part = Case(f"{what} at {site.label}", Payload(arguments, level, site.payload))
            groups.setdefault(id(site.payload), []).append((site, new, part))
    for group in groups.values():
        together, parts = group[0][0].payload, []
        for site, new, part in group:
            joined = edited(subject.tool, together, site.location, new)
            if subject.tool.judge(joined).valid:
                together = joined
                parts.append(part)
            else:
                yield part
        if len(parts) > 1:
            yield Case(f"{what} at {len(parts)} places", Payload(together, level, group[0][0].payload), tuple(parts))
        else:
            yield from parts
