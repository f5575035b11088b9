"""The command and the variables of a server that runs in folders of its own, and not in the user's."""

import os
import re
import shutil
import site
from collections.abc import Iterable, Sequence
from pathlib import Path

_PROJECT_FILES = ("package.json", "pyproject.toml")
_INHERITED = re.compile("PATH|LANG|LC_ALL|TZ|USER|LOGNAME|SYSTEMROOT|PATHEXT|COMSPEC")
_REGISTRY_SETTINGS = re.compile(
    "npm_config_(registry|cafile|userconfig)|(pip|uv)_(.*index.*|find_links|cert|config_file|native_tls|python)"
    "|ssl_cert_(file|dir)|node_extra_ca_certs|(requests|curl)_ca_bundle",
    re.IGNORECASE,
)
_PROXY_SETTINGS = re.compile("(https?|all|no)_proxy", re.IGNORECASE)
_IN_THE_USERS_HOME = {
    "npm_config_userconfig": ".npmrc",
    "UV_CONFIG_FILE": ".config/uv/uv.toml",
    "PIP_CONFIG_FILE": ".config/pip/pip.conf",
    "UV_PYTHON_INSTALL_DIR": ".local/share/uv/python",
}
_PATH_IN_A_WORD = re.compile(r"""/[^\s:;,='"]+""")


def anchored(argv: Sequence[str]) -> list[str]:
    """The command with its programs and projects named from the root, since it gets another working folder."""

    def is_code(word: str) -> bool:
        # A word may be too long for a file's name, which only `os.path` takes calmly.
        return any(map(os.path.isfile, (word, *(f"{word}/{each}" for each in _PROJECT_FILES))))

    program = str(Path(argv[0]).absolute()) if Path(argv[0]).name != argv[0] and "{tmp}" not in argv[0] else argv[0]
    return [program, *(str(Path(each).absolute()) if each and is_code(each) else each for each in argv[1:])]


def minimal_environment(argv: Sequence[str], home: str, temporary: str, packages: str) -> dict[str, str]:
    env = _inherited(_INHERITED) | {"HOME": home, "USERPROFILE": home, "PYTHONUSERBASE": site.getuserbase()}
    env |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), temporary)
    env |= {"npm_config_cache": f"{packages}/npm", "UV_CACHE_DIR": f"{packages}/uv", "PIPX_HOME": f"{packages}/pipx"}
    env |= {"npm_config_logs_max": "0", "npm_config_update_notifier": "false", "npm_config_audit": "false"}
    # Python looks for a module in the working folder, which is no longer the user's.
    return (
        env
        | {"DO_NOT_TRACK": "1", "NO_UPDATE_NOTIFIER": "1"}
        | ({"PYTHONPATH": str(Path.cwd())} if "-m" in argv else {})
    )


def fetching_environment(packages: str, *, is_online: bool) -> dict[str, str]:
    """What lets `npx` and `uvx` fetch from the user's registries, and find the same packages again without them."""
    files = {name: str(path) for name, each in _IN_THE_USERS_HOME.items() if (path := Path.home() / each).exists()}
    env = {"UV_PYTHON_INSTALL_DIR": f"{packages}/python"} | files | _inherited(_REGISTRY_SETTINGS)
    return env | (_inherited(_PROXY_SETTINGS) if is_online else OFFLINE)


OFFLINE = {"npm_config_offline": "true", "UV_OFFLINE": "1"}


def paths_in(argv: Sequence[str], values: Iterable[str]) -> list[Path]:
    """Those of this machine that a command and its variables name."""
    words = [*argv, *values, shutil.which(argv[0]) or ""]
    named = [each for word in words for each in (word, *_PATH_IN_A_WORD.findall(word)) if each.startswith("/")]
    return [Path(each) for each in dict.fromkeys(named)]


def _inherited(names: re.Pattern[str]) -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if names.fullmatch(name)}
