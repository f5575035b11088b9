"""Run a server on stdio in throw-away folders, from which it cannot get out."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from troth.conformance.client.environment import (
    OFFLINE,
    anchored,
    fetching_environment,
    minimal_environment,
    paths_in,
)
from troth.conformance.client.launchers import LAUNCHER, shortcut_script
from troth.conformance.client.sandbox import Sandbox
from troth.conformance.client.snapshots import remove, restore
from troth.conformance.client.target import Target

_PARTS = ("data", "home", "tmp")
_INSIDE = {"data": "/troth/data", "home": "/troth/home", "tmp": "/tmp", "packages": "/troth/packages"}


class Confinement:
    """A store is a folder with the server's `{tmp}`, which is also its working folder, its home and its temp folder.

    The packages that `npx` or `uvx` fetch lie apart, since they are many. They are writable and are reset with the
    store, because a server may keep its data beside its code.
    """

    def __init__(self, *, has_sandbox: bool) -> None:
        self.has_sandbox = has_sandbox
        """Without one, the folders are only defaults, which the server is free to leave."""
        self.needs_fetching = self.is_online = False
        self.data_among_packages: set[Path] = set()
        """The folders there that the server has been seen to write to."""
        self._folder = Path(tempfile.mkdtemp(prefix="troth-"))
        self.packages, self._snapshot = self._folder / "packages", self._folder / "snapshot"
        for each in (self.packages, self._snapshot / "packages", *(self._snapshot / "store" / e for e in _PARTS)):
            each.mkdir(parents=True)
        self._store: Path | None = None
        self._has_shortcut = False
        self._sandbox: Sandbox | None = None

    def furnish(self, store: Path) -> None:
        restore(self._snapshot / "store", store)

    def take_snapshot(self, store: Path) -> None:
        """From here on, each new store begins as this one is now."""
        self.end_processes()
        restore(store, self._snapshot / "store")
        restore(self.packages, self._snapshot / "packages")

    def keep_shortcut(self, target: Target, process_group: int) -> None:
        """Call it while the server runs, before the snapshot is taken."""
        if self.has_sandbox and (script := shortcut_script(target.argv, process_group, _INSIDE["packages"])):
            (self.packages / "bin").mkdir(exist_ok=True)
            (self.packages / "bin" / LAUNCHER).write_text(script, errors="surrogateescape")
            (self.packages / "bin" / LAUNCHER).chmod(0o755)
            self._has_shortcut = True

    def command(self, target: Target, store: Path) -> tuple[list[str], dict[str, str], str]:
        """The arguments, the variables and the working folder."""
        outside = {each: str(store / each) for each in _PARTS} | {"packages": str(self.packages)}
        at = _INSIDE if self.has_sandbox else outside
        argv = [each.replace("{tmp}", at["data"]) for each in anchored(target.argv)]
        env = minimal_environment(argv, at["home"], at["tmp"], at["packages"])
        env |= fetching_environment(at["packages"], is_online=self.is_online) if self.needs_fetching else OFFLINE
        env |= {name: each.replace("{tmp}", at["data"]) for name, each in target.env.items()}
        env |= {"PATH": f"{at['packages']}/bin:{env.get('PATH', '')}"} if self._has_shortcut else {}
        return argv, env, at["data"]

    def enter(self, store: Path, argv: list[str], env: Mapping[str, str]) -> Sandbox | None:
        """Make ready for a process on this store, and give the sandbox to start it in. Raises NoSandbox."""
        if store != self._store:
            self.end_processes()
            restore(self._snapshot / "packages", self.packages)
            self._store = store
        if self.has_sandbox and not self._sandbox:
            writable = {_INSIDE[each]: store / each for each in _PARTS}
            writable |= {"/var/tmp": store / "tmp", _INSIDE["packages"]: self.packages}
            self._sandbox = Sandbox(writable, paths_in(argv, env.values()), has_network=self.is_online)
        return self._sandbox

    def end_processes(self) -> None:
        if self._sandbox:
            self._sandbox.close()
        self._sandbox = None

    def close(self) -> None:
        self.end_processes()
        remove(self._folder)


@dataclass(frozen=True, kw_only=True)
class ConfinedServer(Target):
    confinement: Confinement
