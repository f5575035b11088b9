"""What a client needs before any guarantee matters."""

from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.checks.drift import drift
from troth.conformance.checks.registry import Phase, check
from troth.conformance.driver.store import Store
from troth.conformance.findings import Caution, NotApplicable, Violation


def first_tool(subject: ToolUnderTest) -> bool:
    return subject.tool is next((t for t in subject.adapter.tools.values() if t.effect and not t.is_owners), None)


@check("protocol/tool-listed", lambda subject: subject.tool.is_listed, writes=False, even_if_unlisted=True)
async def tool_listed(store: Store) -> None:
    """The tool is in `tools/list`."""
    for replica in store.run.client.replicas:
        if store.tool.listed_name not in replica.tools:
            who = replica.target.label if store.run.client.is_replicated else "The server"
            raise Violation(
                f"{who} does not list the tool.", store.tool.listed_name, f"{len(replica.tools)} other tools"
            )


@check("protocol/clean-stdout", first_tool, writes=False, phase=Phase.REVIEW)
async def clean_stdout(store: Store) -> None:
    """Over stdio, standard output holds protocol messages and nothing else."""
    if not store.run.client.over_stdio:
        raise NotApplicable("only over stdio")
    if stray := store.run.client.replicas[0].stray_lines:
        actual = f"{len(stray)} other lines, the first of {stray[0]} bytes"
        raise Violation("The server prints to standard output. Log to standard error.", "JSON-RPC lines only", actual)


def states_its_schemas(subject: ToolUnderTest) -> bool:
    return subject.tool.is_listed and not subject.tool.is_one_operation and subject.is_held_to_its_schema


@check("protocol/advertised-schema", states_its_schemas, writes=False)
async def advertised_schema(store: Store) -> None:
    """The schemas in `tools/list` agree with the contract's, though they may say less. Drift is a warning."""
    for replica in store.run.client.replicas:
        if found := drift(store.tool, replica.tools[store.tool.listed_name]):
            where = f" at {replica.target.label}" if store.run.client.is_replicated else ""
            message = f"The advertised schemas{where} have drifted from the contract."
            raise Caution(message, "the contract's schemas", found)
