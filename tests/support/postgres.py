"""A real PostgreSQL on loopback, in a folder of its own."""

import os
import pwd
import secrets
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg

from tests.support.processes import PATIENCE, free_port
from tests.support.programs import require

# No test cuts the machine's power.
_SETTINGS = ("fsync=off", "full_page_writes=off", "shared_buffers=32MB", "unix_socket_directories=")
_SETTINGS += ("autovacuum=off", "jit=off", "wal_level=minimal", "max_wal_senders=0")
# As in most databases, text does not sort by its bytes.
_LOCALE = ("--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en-US")


def _program(name):
    """Debian keeps them off the PATH."""
    installed = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), key=lambda each: float(each.parts[-3]))
    return installed[-1] if installed else require(name, "install Debian's postgresql package")


class Cluster:
    def __init__(self, folder, settings):
        self._settings = (*_SETTINGS, *settings)
        self._folder, self._port, self.process = folder, free_port(), None
        self._as_user = {"cwd": folder}
        if os.geteuid() == 0:
            # It refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            self._as_user |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        (folder / "password").write_text(password := f"secret-{secrets.token_hex(8)}")
        self.password = password
        # SCRAM is slow by design, and the tests connect thousands of times.
        command = [_program("initdb"), "data", "-U", "troth", "-A", "md5", "--pwfile=password", "-N", *_LOCALE]
        subprocess.run(command, check=True, capture_output=True, **self._as_user)

    def url(self, database="postgres"):
        return f"postgresql://troth:{self.password}@127.0.0.1:{self._port}/{database}"

    def execute(self, statement):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def new_database(self, options=""):
        self.execute(f"CREATE DATABASE {(name := f'store_{secrets.token_hex(6)}')} {options}")
        return self.url(name)

    def new_schema(self):
        """As good a store as a database, and far quicker to make."""
        self.execute(f"CREATE SCHEMA {(name := f'store_{secrets.token_hex(6)}')}")
        return f"{self.url()}?options=-csearch_path%3D{name}"

    def start(self):
        command = [_program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(self._port)]
        with (self._folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                [*command, *(f"--{n}" for n in self._settings)], stderr=log, **self._as_user
            )
        deadline = time.monotonic() + PATIENCE
        while True:
            try:
                return self.execute("SELECT")
            except psycopg.OperationalError:
                assert self.process.poll() is None, (self._folder / "log").read_text()
                assert time.monotonic() < deadline, "PostgreSQL did not start."
                time.sleep(0.02)

    def crash(self):
        """Its immediate stop, which writes nothing more, so that the next start has to recover."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait(PATIENCE)

    @contextmanager
    def frozen(self):
        """Its sockets stay open, and nothing answers on them."""
        sessions = "SELECT pid FROM pg_stat_activity WHERE application_name = 'troth'"
        stopped = [self.process.pid, *(pid for (pid,) in self.execute(sessions))]
        try:
            for pid in stopped:
                os.kill(pid, signal.SIGSTOP)
            yield
        finally:
            for pid in stopped:
                os.kill(pid, signal.SIGCONT)


@contextmanager
def running_cluster(*settings):
    # Not under pytest's folder, which another user cannot enter.
    folder = Path(tempfile.mkdtemp(prefix="troth-postgres-"))
    try:
        (cluster := Cluster(folder, settings)).start()
        try:
            yield cluster
        finally:
            cluster.crash()
    finally:
        shutil.rmtree(folder)
