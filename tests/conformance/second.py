"""Start the second implementation, with faults or dialects switched on."""

import shlex
import subprocess
import sys
import tempfile
from contextlib import contextmanager

from tests.second.catalogue import FAULTS
from tests.support.processes import ROOT, free_port, stop
from troth.conformance import Target

# Without `site`, it starts in half the time, and can import nothing of Troth's.
COMMAND = (sys.executable, "-S", str(ROOT / "tests" / "second"))


def launched(*flags, stdio=False, **settings):
    """A target that the suite starts itself."""
    if stdio:
        return Target(command=[*COMMAND, "--stdio", "--data", "{tmp}", *flags], **settings)
    port = str(free_port())
    command = [*COMMAND, "--port", port, "--data", "{tmp}", *flags]
    return Target(url=f"http://127.0.0.1:{port}/mcp", command=command, **settings)


@contextmanager
def running(*flags):
    """The URL of one that is running already, like a deployment."""
    with tempfile.TemporaryDirectory() as data:
        command = [*COMMAND, "--port", "0", "--data", data, *map(str, flags)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                yield process.stdout.readline().strip()
            finally:
                stop(process)


def over_stdio(*flags):
    """The flags with which `troth check` starts it."""
    return "--stdio", shlex.join(launched(*flags, stdio=True).argv), "--allow-writes"


def with_fault(name):
    return launched("--fault", name, stdio=FAULTS[name].transport == "stdio")
