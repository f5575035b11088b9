"""Entries that got another name, and still stand for the same calls: an operation's name is the contract's own."""

from collections.abc import Mapping
from dataclasses import replace

from troth.contract.documents.values import JsonObject, canonical
from troth.contract.format.manifest import Contract, Tool


def former_names(old: Contract, new: Contract) -> dict[str, str]:
    """For each such entry of the new contract, its name in the old one."""
    gone = {_call(tool): name for name, tool in old.tools.items() if name not in new.tools}
    arrived = (tool for name, tool in new.tools.items() if name not in old.tools)
    return {tool.name: gone.pop(_call(tool)) for tool in arrived if _call(tool) in gone}


def _call(tool: Tool) -> str:
    return canonical([tool.listed_name, tool.operation.when if tool.operation else {}])


def under_former_names(
    contract: Contract, manifest: JsonObject, names: Mapping[str, str]
) -> tuple[Contract, JsonObject]:
    def former(name: str) -> str:
        return names.get(name, name)

    scenarios = (
        replace(each, steps=tuple(replace(step, tool=former(step.tool)) for step in each.steps))
        for each in contract.scenarios
    )
    renamed = replace(
        contract,
        tools={former(name): replace(tool, name=former(name)) for name, tool in contract.tools.items()},
        examples=tuple(replace(each, tool=former(each.tool)) for each in contract.examples),
        scenarios=tuple(scenarios),
    )
    # A plain tool must go on naming what the server calls it.
    entries = {
        former(name): {"operation": {"of": name}} | each if name in names else each
        for name, each in manifest["tools"].items()
    }
    return renamed, manifest | {"tools": entries}
