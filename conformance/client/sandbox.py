"""A bubblewrap sandbox, in which a server sees the machine's files but can change only the folders that it is given."""

import asyncio
import contextlib
import json
import os
import shutil
import socket
import struct
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from troth.conformance.client import spawner
from troth.conformance.client.target import Unreachable

_REPLACED = (Path("/tmp"), Path("/var/tmp"), Path("/run"), Path("/dev/shm"))
"""Where other programs keep their sockets and temporary files."""
_START_SECONDS = 15
_CREDENTIALS = struct.Struct("iII")


class NoSandbox(Unreachable):
    """This machine cannot confine a process."""


class SandboxedChild:
    """As much of `asyncio.subprocess.Process` as a server on stdio needs. Its `pid` is the one outside."""

    def __init__(
        self, pid: int, stdin: asyncio.StreamWriter, stdout: asyncio.StreamReader, reports: socket.socket
    ) -> None:
        self.pid, self.stdin, self.stdout = pid, stdin, stdout
        self.returncode: int | None = None
        self._exit = asyncio.create_task(self._follow(reports))

    async def wait(self) -> None:
        await asyncio.shield(self._exit)

    async def _follow(self, reports: socket.socket) -> None:
        with reports:
            reports.setblocking(False)
            # With no report, the whole sandbox has been killed.
            self.returncode = int(await asyncio.get_running_loop().sock_recv(reports, 64) or -9)
        self.stdin.close()


class Sandbox:
    """Raises NoSandbox. `writable` maps paths inside to folders outside. `needed` are paths that must stay in sight."""

    def __init__(self, writable: Mapping[str, Path], needed: Iterable[Path], *, has_network: bool) -> None:
        if sys.platform != "linux":
            raise NoSandbox("Confinement needs Linux, with bubblewrap. A virtual machine or WSL 2 will do.")
        if not (bubblewrap := shutil.which("bwrap")):
            raise NoSandbox("Confinement needs bubblewrap: `apt install bubblewrap`, or `dnf install bubblewrap`.")
        python = Path(sys.executable).resolve()
        needed = [*needed, python, Path(sys.base_prefix), Path(spawner.__file__), Path("/etc/resolv.conf")]
        isolation = ["--unshare-all", "--unshare-user", *["--share-net"] * has_network, "--cap-drop", "ALL"]
        self._requests, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            first = [str(python), "-I", "-S", spawner.__file__, str(theirs.fileno())]
            self._bubblewrap = subprocess.Popen(
                [bubblewrap, *isolation, "--as-pid-1", *_mounts(writable, needed), "--chdir", "/", *first],
                env={},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self._requests.settimeout(_START_SECONDS)
        with contextlib.suppress(OSError):
            if self._requests.recv(64) == spawner.READY:
                return
        raise NoSandbox(
            f"bubblewrap cannot make a sandbox here ({self.close() or 'it gave no reason'}). It needs user namespaces, "
            "which a container or an AppArmor rule may forbid."
        )

    async def spawn(
        self, argv: Sequence[str], env: Mapping[str, str], folder: str | None, stderr: int, limit: int
    ) -> SandboxedChild:
        """Raises OSError if the command does not start. `limit` is the longest line of its output."""
        (their_input, own_input), (own_output, their_output) = os.pipe(), os.pipe()
        reports, their_reports = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with contextlib.ExitStack() as on_failure:
            writing = on_failure.enter_context(os.fdopen(own_input, "wb", buffering=0))
            reading = on_failure.enter_context(os.fdopen(own_output, "rb", buffering=0))
            on_failure.enter_context(reports).setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
            with their_reports, os.fdopen(their_input, "rb"), os.fdopen(their_output, "wb"):
                request = json.dumps({"args": list(argv), "env": dict(env), "cwd": folder}).encode()
                socket.send_fds(self._requests, [request], [their_input, their_output, stderr, their_reports.fileno()])
            pid = _started(reports)
            on_failure.pop_all()
        loop, output = asyncio.get_running_loop(), asyncio.StreamReader(limit)
        await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(output), reading)
        pipe = await loop.connect_write_pipe(lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), writing)
        return SandboxedChild(pid, asyncio.StreamWriter(*pipe, None, loop), output, reports)

    def close(self) -> str:
        """End every process inside. Returns what bubblewrap complained of, if anything."""
        self._requests.close()
        return self._bubblewrap.communicate()[1].decode(errors="replace").strip().rpartition("\n")[2]


def _started(reports: socket.socket) -> int:
    """The id of the new process. Raises OSError."""
    reports.settimeout(_START_SECONDS)
    message, credentials, _, _ = reports.recvmsg(64, socket.CMSG_SPACE(_CREDENTIALS.size))
    if message != spawner.READY or (message := reports.recv(64)) != spawner.READY:
        raise OSError(number := int(message or 0), os.strerror(number))
    return int(_CREDENTIALS.unpack(credentials[0][2])[0])


def _mounts(writable: Mapping[str, Path], needed: list[Path]) -> Iterator[str]:
    for entry in sorted(set(Path("/").iterdir()) - {Path("/proc"), Path("/dev"), *_REPLACED}):
        is_link = entry.is_symlink()
        yield from ("--symlink", str(entry.readlink())) if is_link else ("--ro-bind-try", str(entry))
        yield str(entry)
    yield from ("--proc", "/proc", "--dev", "/dev", "--dir", "/run")
    for inside, outside in writable.items():
        yield from ("--bind", str(outside), inside) if inside != "/var/tmp" or Path(inside).is_dir() else ()
    kept = _kept_in_sight(needed)
    for each in kept:
        yield from ("--ro-bind-try", str(each), str(each))
    # A socket can be reached on a read-only mount too.
    for each in _sockets():
        if any(map(each.is_relative_to, kept)) or not any(map(each.is_relative_to, _REPLACED)):
            yield from ("--ro-bind", os.devnull, str(each))
    yield from ("--remount-ro", "/")


def _kept_in_sight(needed: list[Path]) -> list[Path]:
    """Of each replaced folder, the entries that hold a needed path. A file there may need those beside it."""
    kept: set[Path] = set()
    for path in {each for named in needed if os.path.lexists(named) for each in (named, named.resolve())}:
        for folder in (each for each in _REPLACED if each in path.parents):
            entry = folder / path.relative_to(folder).parts[0]
            kept |= {entry, *(folder.glob(f"*{entry.suffix}") if entry.is_file() and entry.suffix else ())}
            kept |= {folder / "node_modules"} if entry.is_file() else set()
    return sorted(each for each in kept if each.exists() and not each.is_socket())


def _sockets() -> set[Path]:
    """The files at which the machine's other programs listen."""
    rows = (line.split(maxsplit=7) for line in Path("/proc/net/unix").read_text(errors="replace").splitlines())
    found = set()
    for path in (Path(row[7]) for row in rows if row[7:] and row[7].startswith("/")):
        with contextlib.suppress(OSError):
            found |= {path.resolve()} if path.is_socket() else set()
    return found
