"""Start the second implementation, with faults or dialects switched on."""

import json
import shlex
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.second.catalogue import DIALECTS, FAULTS
from tests.support.processes import ROOT, free_port, stop
from troth.conformance import Target
from troth.conformance.engine.plan import Options, plan
from troth.conformance.engine.runner import Runner
from troth.contract import load

CONTRACT = load()
# Shared, so that its cases are derived once for all the runs of a process.
DEFAULT_PLAN = plan(CONTRACT, Options(allow_writes=True))
REPLICATED_PLAN = plan(CONTRACT, Options(allow_writes=True, has_replicas=True))
CAUGHT_BY = json.loads(Path(__file__).with_name("caught_by.json").read_text())

# Without `site`, it starts in half the time, and can import nothing of Troth's.
COMMAND = (sys.executable, "-S", str(ROOT / "tests" / "second"))


# Neighbours in the catalogue exclude each other, so they are dealt out to different groups.
DIALECT_GROUPS = ["+".join(list(DIALECTS)[start::6]) for start in range(6)]


def run_plan(target, planned=DEFAULT_PLAN, seed=1, only=None):
    """`only` holds the ids of checks."""
    return Runner(planned.selecting(lambda each: only is None or each.check.id in only), target, seed).run()


# Fuzzing runs its fewest sequences however short its time is.
BRIEF_FUZZ = 0.01
BY_THE_MODEL = ("concurrency/linearizable", "model/random-sequences")


def launched(*flags, stdio=False, port=None, **settings):
    """A target that the suite starts itself."""
    if stdio:
        return Target(command=[*COMMAND, "--stdio", "--data", "{tmp}", *flags], **settings)
    port = str(port or free_port())
    command = [*COMMAND, "--port", port, "--data", "{tmp}", *flags]
    return Target(url=f"http://127.0.0.1:{port}/mcp", command=command, **settings)


def replicas(*flags, count=2):
    """Targets that the suite starts itself, on one store."""
    return [launched("--shared", *flags, port=port) for port in free_ports(count)]


def free_ports(count):
    ports = set()
    while len(ports) < count:
        ports.add(free_port())
    return list(ports)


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


def with_dialects(names, **settings):
    return launched(*(word for name in names.split("+") for word in ("--dialect", name)), **settings)


def with_fault(name):
    return launched("--fault", name, stdio=FAULTS[name].transport == "stdio")
