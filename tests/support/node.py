"""Find a Node that is new enough for the official conformance suite, and for the benchmarks' peer."""

import shutil
import subprocess
from pathlib import Path

from tests.support.processes import ROOT


def node_22():
    """The one that `make tools` installs, or else the machine's own. None if both are missing or older."""
    for found in filter(None, (shutil.which("node", path=ROOT / ".tools/node/bin"), shutil.which("node"))):
        version = subprocess.run([found, "--version"], capture_output=True, text=True, check=True).stdout
        if int(version.removeprefix("v").partition(".")[0]) >= 22:
            return Path(found)
    return None
