"""The peers' own environment, which shares no package with Troth's."""

import os
import shutil
import subprocess
import sys
from collections.abc import Collection, Sequence
from pathlib import Path

from tests.support.node import node_22
from tests.support.processes import ROOT

SOURCE = Path(__file__).with_name("peers")
HOME = ROOT / ".tools" / "peers"
BIN = HOME / "venv" / "bin"
PEERS = {"FastMCP": "with_fastmcp.py", "SDK": "with_sdk.py", "Node": "with_node.js", "ASGI": "bare_asgi.py"}
QUIET = {"FASTMCP_CHECK_FOR_UPDATES": "off", "OTEL_SDK_DISABLED": "true", "NODE_NO_WARNINGS": "1"}
"""No peer looks for an update, or reports to anyone."""


def install() -> None:
    """Packages are fetched only when their pins have changed."""
    shutil.copytree(SOURCE, HOME, dirs_exist_ok=True)
    pip = [BIN / "pip", "install", "--quiet", "--disable-pip-version-check", "-r", "requirements.txt"]
    _if_changed("requirements.txt", [sys.executable, "-m", "venv", "venv"], pip)
    if node := node_22():
        npm = ["npm", "install", "--no-package-lock", "--no-audit", "--no-fund", "--no-update-notifier"]
        _if_changed("package.json", ["env", f"PATH={node.parent}:{os.environ['PATH']}", *npm, "--ignore-scripts"])


def _if_changed(file: str, *commands: Sequence[str | Path]) -> None:
    pins, installed = (HOME / file).read_text(), HOME / f"{file}.installed"
    if not installed.exists() or installed.read_text() != pins:
        print(f"Installing the peers' {file} in {HOME}", file=sys.stderr)
        for command in commands:
            subprocess.run(command, cwd=HOME, stdout=sys.stderr, check=True)
        installed.write_text(pins)


def peer_commands(names: Collection[str]) -> dict[str, list[Path]]:
    """Each takes a port and the path of its store."""
    if not (node := node_22()) and "Node" in names:
        sys.exit("The Node peer needs Node 22 or later. Run `make tools`, or choose other peers with --peer.")
    install()
    return {name: [node if name == "Node" else BIN / "python", HOME / PEERS[name]] for name in names}
