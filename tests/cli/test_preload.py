"""A throw-away server starts twenty times in a run, so it must find its imports done."""

import subprocess
import sys

from troth.cli.check import server_modules

SCRIPT = """
import contextlib, importlib, sys
for name in sys.argv[1:]:
    with contextlib.suppress(ImportError):
        importlib.import_module(name)
before = set(sys.modules)
import troth.cli.serve, troth.server.assembly, troth.server.surfaces.listening, troth.server.surfaces.web
print(*set(sys.modules) - before)
"""


def test_the_process_that_servers_are_forked_from_has_imported_the_server():
    command = [sys.executable, "-P", "-c", SCRIPT, *server_modules("activities")]

    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout.split() == []
