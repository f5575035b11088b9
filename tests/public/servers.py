"""How each server is started: with its data and its HOME in one folder and, where the system allows, no network."""

import os
import shutil
import subprocess
from functools import cache

from tests.support.processes import ROOT
from tests.support.programs import require_in
from troth.conformance import Target

_IN_TOOLS = ("node_modules/.bin", "make tools")
_FROM_NPM = ("servers/node_modules/.bin", "make public-servers")
_AS_A_VAULT = ["sh", "-c", 'mkdir -p "{tmp}/.obsidian" && exec "$@"', "sh"]

SERVERS = {
    "memory": (_IN_TOOLS, ["mcp-server-memory"], {"MEMORY_FILE_PATH": "{tmp}/memory.jsonl"}),
    "filesystem": (_IN_TOOLS, ["mcp-server-filesystem", "{tmp}"], {}),
    "taskmanager": (_FROM_NPM, ["mcp-taskmanager"], {"TASK_MANAGER_FILE_PATH": "{tmp}/tasks.json"}),
    "ohno": (_FROM_NPM, ["ohno-mcp"], {"OHNO_DB_PATH": "{tmp}/tasks.db"}),
    "obsidian": (_FROM_NPM, ["obsidian-mcp", "serve", "--vault", "notes={tmp}"], {}),
    "todo": (("servers/todo/bin", "make public-servers"), ["mcp-todo"], {}),
    "excel": (
        ("servers/excel/bin", "make public-servers"),
        ["excel-mcp-server", "stdio"],
        {"EXCEL_FILES_PATH": "{tmp}"},
    ),
}


@cache
def _without_network():
    command = ["unshare", "--map-root-user", "--net"]
    works = (
        shutil.which("unshare") and subprocess.run([*command, "true"], capture_output=True, check=False).returncode == 0
    )
    return command if works else []


def unwrapped(name):
    """The command and the variables."""
    (folder, how_to_get_it), (program, *arguments), env = SERVERS[name]
    command = [*_AS_A_VAULT * (name == "obsidian"), str(require_in(folder, program, how_to_get_it)), *arguments]
    path = os.pathsep.join([str(ROOT / ".tools/node/bin"), os.environ["PATH"]])
    return command, env | {"PATH": path}


def target(name):
    command, env = unwrapped(name)
    return Target(command=[*_without_network(), *command], env=env | {"HOME": "{tmp}"}, timeout=20)
