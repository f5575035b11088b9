"""The command line of both servers: <data folder> [--form F] [--fault NAME]."""

import argparse
from collections.abc import Callable
from pathlib import Path

from mcp.server.mcpserver import MCPServer

BIRDS = ["avocet", "bittern", "curlew", "dunlin", "egret", "fulmar", "godwit", "heron", "ibis"]


def serve(name: str, store_class: type, forms: dict[str, Callable]) -> None:
    parser = argparse.ArgumentParser(prog=name)
    parser.add_argument("folder", type=Path, help="where the data is kept")
    parser.add_argument("--form", choices=forms, help="how the tools look (default: typed, or the fault's form)")
    parser.add_argument("--fault", help="a name from faults.json")
    parser.add_argument("--renamed", action="store_true", help="name each tool after a bird")
    options = parser.parse_args()

    form = "typed"
    if options.fault:
        # Imported late, so that a correct server runs none of the faulty code.
        import faults

        entry = faults.CATALOGUE.get(options.fault)
        if entry is None or entry["server"] != name:
            parser.error(f"{name} has no fault named {options.fault}")
        store_class, form = faults.store_class(options.fault), entry["form"]

    options.folder.mkdir(parents=True, exist_ok=True)
    store = store_class(options.folder)
    server = MCPServer(name, version="1.0.0", log_level="WARNING")
    forms[options.form or form](server, store)
    if hasattr(store, "rewire"):
        store.rewire(server)
    if options.renamed:
        tools = server._tool_manager._tools
        for bird, tool in zip(BIRDS, sorted(tools.values(), key=lambda each: each.name[::-1]), strict=False):
            del tools[tool.name]
            tool.name, tool.parameters["title"] = bird, bird
            tools[bird] = tool
    server.run()
