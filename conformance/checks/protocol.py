"""What a client needs before any guarantee matters."""

from troth.conformance.cases.subject import Subject
from troth.conformance.drift import drift
from troth.conformance.findings import Breach, Caution, Undecided
from troth.conformance.registry import check
from troth.conformance.store import Store

TOOL_LISTED = "protocol/tool-listed"


def first_tool(subject: Subject) -> bool:
    return subject.tool is next(
        (each for each in subject.contract.tools.values() if each.effect and not each.scope.owner_only), None
    )


@check(TOOL_LISTED, lambda subject: subject.tool.agent_visible, writes=False)
async def tool_listed(store: Store) -> None:
    """The tool is in `tools/list`."""
    for replica in store.run.link.replicas:
        if store.tool.name not in replica.tools:
            who = replica.target.label if store.run.link.is_replicated else "The server"
            raise Breach(f"{who} does not list the tool.", store.tool.name, f"{len(replica.tools)} other tools")


@check("protocol/clean-stdout", first_tool, writes=False, stage=3)
async def clean_stdout(store: Store) -> None:
    """Over stdio, standard output holds protocol messages and nothing else."""
    if not store.run.link.over_stdio:
        raise Undecided("only over stdio")
    if stray := store.run.link.replicas[0].stray_lines:
        actual = f"{len(stray)} other lines, the first of {stray[0]} bytes"
        raise Breach("The server prints to standard output. Log to standard error.", "JSON-RPC lines only", actual)


@check("protocol/advertised-schema", lambda subject: subject.tool.agent_visible, writes=False)
async def advertised_schema(store: Store) -> None:
    """The schemas in `tools/list` agree with the contract's, though they may say less. Drift is a warning."""
    for replica in store.run.link.replicas:
        if found := drift(store.tool, replica.tools[store.tool.name]):
            where = f" at {replica.target.label}" if store.run.link.is_replicated else ""
            message = f"The advertised schemas{where} have drifted from the contract."
            raise Caution(message, "the contract's schemas", found)
