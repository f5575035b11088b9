"""Read a command line, and find its program, by the rules of the system that runs it."""

import ntpath
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence

_WINDOWS_PIECE = re.compile(r'(?P<backslashes>\\*)"|\\+|[^\\" \t]+|[ \t]')
_WINDOWS_EXTENSIONS = ".COM;.EXE;.BAT;.CMD"


def split_command(command: str, platform: str = sys.platform) -> list[str]:
    """Raises ValueError for a quotation that is left open."""
    return _split_for_windows(command) if platform == "win32" else shlex.split(command)


def join_command(argv: Sequence[str], platform: str = sys.platform) -> str:
    return subprocess.list2cmdline(argv) if platform == "win32" else shlex.join(argv)


def program_path(
    name: str, env: Mapping[str, str], platform: str = sys.platform, is_file: Callable[[str], bool] = os.path.isfile
) -> str:
    """What to start for a command's first word. Without a shell, Windows finds `node.exe` but not `npx.cmd`."""
    if platform != "win32":
        return name
    env = {variable.upper(): value for variable, value in env.items()}
    extensions = [each.lower() for each in env.get("PATHEXT", _WINDOWS_EXTENSIONS).split(";") if each]
    files = [name] if name.lower().endswith(tuple(extensions)) else [name + each for each in extensions]
    folders = [""] if ntpath.dirname(name) else [".", *env.get("PATH", "").replace('"', "").split(";")]
    return next(filter(is_file, (ntpath.join(folder, file) for folder in folders for file in files)), name)


def _split_for_windows(command: str) -> list[str]:
    """As the C runtime does: only double quotes group, and backslashes escape only in front of one."""
    words: list[str] = []
    in_word = quoted = just_closed = False
    for piece in _WINDOWS_PIECE.finditer(command):
        follows_closing, just_closed = just_closed, False
        if piece[0] in (" ", "\t") and not quoted:
            in_word = False
            continue
        if not in_word:
            words.append("")
            in_word = True
        if piece["backslashes"] is None:
            words[-1] += piece[0]
            continue
        pairs, is_escaped = divmod(len(piece["backslashes"]), 2)
        is_doubled = follows_closing and piece[0] == '"'
        words[-1] += "\\" * pairs + ('"' if is_escaped or is_doubled else "")
        if not is_escaped:
            just_closed, quoted = quoted, not quoted
    if quoted:
        raise ValueError("No closing quotation")
    return words
