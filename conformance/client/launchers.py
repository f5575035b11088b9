"""Spare a confined server's later starts the search for its package, which takes `npx` longer than the server takes."""

import os
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from troth.conformance.client.file_limits import members_of

LAUNCHER = "npx"


def shortcut_script(argv: Sequence[str], process_group: int, packages: str) -> str | None:
    """A script to stand in for the launcher. It runs what the launcher has been seen to run out of `packages`."""
    if len(re.findall(rf"(?<![\w/.-]){LAUNCHER}\b", " ".join(argv))) != 1:
        return None
    for pid in sorted(members_of(process_group)):
        with suppress(OSError):
            words, variables = (_texts_in(Path(f"/proc/{pid}/{each}")) for each in ("cmdline", "environ"))
            if any(each.startswith(f"{packages}/npm/") for each in words[:2]):
                path = next((each for each in variables if each.startswith("PATH=")), None)
                return path and f"#!/bin/sh\nexec env {shlex.join([path, *words])}\n"
    return None


def _texts_in(file: Path) -> list[str]:
    return [os.fsdecode(each) for each in file.read_bytes().split(b"\0")[:-1]]
