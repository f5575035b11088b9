"""A server behind the TypeScript SDK's OAuth, and a browser whose user agrees to anything."""

import json
import os
import shlex
import ssl
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.request import urlopen

from tests.conformance.second import COMMAND, free_ports
from tests.support.processes import PATIENCE, stop
from tests.support.programs import NODE_MODULES, require, require_node_package

# Like a real one, it talks on standard output.
_VISIT = "import sys, urllib.request; print(urllib.request.urlopen(sys.argv[1]).read())"
BROWSER = {"BROWSER": f"{shlex.join([sys.executable, '-S', '-c', _VISIT])} %s"}
ROBOT = {"TROTH_OAUTH_CLIENT_ID": "robot", "TROTH_OAUTH_CLIENT_SECRET": "robot-s3cret/+"}


@dataclass
class Gateway:
    issuer: str
    urls: list[str]
    certificate: Path | None

    @property
    def seen(self):
        context = self.certificate and ssl.create_default_context(cafile=self.certificate)
        with urlopen(f"{self.issuer}/control", timeout=PATIENCE, context=context) as response:
            return json.load(response)


def _command(*upstreams, **settings):
    """`oauth_gateway.cjs` lists the settings."""
    require_node_package("@modelcontextprotocol/sdk", "run `make tools`")
    node, script = require("node", "install Node.js"), Path(__file__).with_name("oauth_gateway.cjs")
    return [str(node), str(script), json.dumps({"upstreams": upstreams, **settings}, default=str)]


def launching(**settings):
    """The flags with which `troth check` starts the gateway, and the second implementation behind it."""
    ports = free_ports(2)
    command = _command([*COMMAND, "--port", "0", "--data", "{tmp}"], ports=ports, **settings)
    return f"http://127.0.0.1:{ports[1]}/mcp", "--launch", shlex.join(command), "--env", f"NODE_PATH={NODE_MODULES}"


@contextmanager
def gateway(*upstreams, **settings):
    command, env = _command(*upstreams, **settings), os.environ | {"NODE_PATH": str(NODE_MODULES)}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as process:
        try:
            yield Gateway(**json.loads(process.stdout.readline()), certificate=settings.get("tls"))
        finally:
            stop(process)
