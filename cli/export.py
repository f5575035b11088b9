"""troth export"""

import json

import click

from troth.cli.common import load_contract


@click.command()
@click.argument("name", metavar="CONTRACT")
@click.option("--as", "form", type=click.Choice(["openapi", "mcp", "anthropic", "markdown"]), required=True)
def export(name: str, form: str) -> None:
    """Print a contract in another form. mcp and anthropic list only the tools that models may see.

    CONTRACT is a bundled name or a folder.
    """
    from troth.contract.export.anthropic import anthropic_tool
    from troth.contract.export.markdown import markdown
    from troth.contract.export.mcp import mcp_tool, shown_to_models
    from troth.contract.export.openapi import openapi

    contract = load_contract(name)
    if form == "markdown":
        print(markdown(contract))
    elif form == "openapi":
        print(json.dumps(openapi([contract]), indent=2))
    elif form == "mcp":
        print(json.dumps({"tools": [mcp_tool(contract, tool) for tool in shown_to_models(contract)]}, indent=2))
    else:
        print(json.dumps([anthropic_tool(tool) for tool in shown_to_models(contract)], indent=2))
