"""Find the programs that some tests drive."""

import os
import shutil
from pathlib import Path

import pytest

from tests.support.processes import ROOT

NODE_MODULES = ROOT / ".tools" / "node_modules"


def require(program, how_to_get_it):
    """The program's path. The pinned copy in .tools comes before any other."""
    found = shutil.which(program, path=NODE_MODULES / ".bin") or shutil.which(program)
    return Path(found) if found else _missing(program, how_to_get_it)


def require_in(folder, program, how_to_get_it):
    """The path of a program below .tools, where no other copy will do."""
    path = NODE_MODULES.parent / folder / program
    return path if path.exists() else _missing(program, how_to_get_it)


def require_node_package(name, how_to_get_it):
    return NODE_MODULES / name if (NODE_MODULES / name).is_dir() else _missing(name, how_to_get_it)


def _missing(name, how_to_get_it):
    # CI installs everything, so a skip there would hide a broken install step.
    give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    give_up(f"{name} is not installed: {how_to_get_it}")
