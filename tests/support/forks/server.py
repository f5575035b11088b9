"""Forks a process for each stub that connects: `python -P server.py LISTENING_DESCRIPTOR EXECUTABLE`. Linux only."""

import atexit
import fcntl
import gc
import importlib
import io
import marshal
import os
import pkgutil
import runpy
import select
import signal
import socket
import sys
import tempfile
import threading
import time
import types
from contextlib import suppress

PACKAGES = ("troth.cli", "troth.conformance", "troth.contract", "troth.generated", "troth.server")
# These run the command, bring numpy, whose threads would not survive a fork, and bring pytest.
NOT_PRELOADED = ("troth.cli.__main__", "troth.server.apps.problems.analysis", "troth.conformance.pytest_plugin")
# What Troth or its libraries import only on first use.
LIBRARIES = (
    "alembic.command",
    "anthropic",
    "anyio._backends._asyncio",
    "datamodel_code_generator.parser.jsonschema",
    "encodings.idna",
    "jsonpath_rfc9535",
    "platformdirs",
    "sqlalchemy.dialects.postgresql",
    "sqlalchemy.dialects.sqlite",
    "uvicorn.lifespan.on",
    "uvicorn.protocols.http.auto",
    "uvloop",
)
# The interpreter reads these as it starts, so a process that is given other values has to start cold.
START_UP_VARIABLES = (b"PYTHON", b"LANG", b"LC_")
# The stub's own interpreter adds this to an environment that names no locale.
COERCED_LOCALE = (b"LC_CTYPE", b"C.UTF-8")


def preload():
    gc.disable()
    for name in LIBRARIES:
        importlib.import_module(name)
    for name in PACKAGES:
        import_all(name)
    # Otherwise each process's first collection would copy every page.
    gc.freeze()
    gc.enable()


def import_all(name):
    # A broken module is to fail the tests that need it, and no others.
    with suppress(Exception):
        for each in pkgutil.iter_modules(getattr(importlib.import_module(name), "__path__", []), f"{name}."):
            if each.name not in NOT_PRELOADED:
                import_all(each.name)


def send_number(stub, number):
    with suppress(ConnectionError):
        stub.sendall(number.to_bytes(4, signed=True))


def must_start_cold(arguments, environment):
    has_interpreter_option = arguments[0].startswith("-") and arguments[0] not in ("-m", "-c")
    changed = environment.items() - os.environb.items() - {COERCED_LOCALE}
    return has_interpreter_option or any(name.startswith(START_UP_VARIABLES) for name, _ in changed)


def receive_request(stub):
    """The request and its descriptors. The request is None if the stub has died, or has to start cold."""
    size, descriptors, _, _ = socket.recv_fds(stub, 4, 4)
    try:
        request = marshal.loads(stub.recv(int.from_bytes(size), socket.MSG_WAITALL))
    except EOFError:
        return None, descriptors
    return None if must_start_cold(*request[:2]) else request, descriptors


def serve(listener):
    """Returns only in a forked process, with what that is to run."""
    stubs = {}  # By the pidfd of their processes.
    while True:
        ready = select.select([sys.stdin, listener, *stubs, *(stub for _, stub in stubs.values())], [], [])[0]
        # First, so that a killed process has let go of its port and its locks before the next one starts.
        for pidfd, (pid, stub) in list(stubs.items()):
            if pidfd in ready or stub in ready or sys.stdin in ready:
                os.kill(pid, signal.SIGKILL)
                send_number(stub, os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
                stub.close()
                os.close(pidfd)
                del stubs[pidfd]
        if sys.stdin in ready:
            os._exit(0)
        if listener not in ready:
            continue
        stub, _ = listener.accept()
        request, descriptors = receive_request(stub)
        if request is None:
            stub.close()
        elif pid := os.fork():
            stubs[os.pidfd_open(pid)] = pid, stub
        else:
            listener.close()
            for pidfd, (_, other) in stubs.items():
                os.close(pidfd)
                other.close()
            return stub, request, descriptors
        for each in descriptors:
            os.close(each)


def die_with_the_stub(lifeline):
    """The kernel sends SIGKILL to this process group as it closes the stub's end of the pipe."""
    os.setsid()
    os.set_inheritable(lifeline, False)
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def adopt_streams(descriptors):
    for number, (name, descriptor) in enumerate(zip(("stdin", "stdout", "stderr"), descriptors, strict=True)):
        os.dup2(descriptor, number)
        os.close(descriptor)
        old, unbuffered = getattr(sys, name), name != "stdin" and bool(os.environ.get("PYTHONUNBUFFERED"))
        binary = open(number, "wb" if number else "rb", 0 if unbuffered else -1, closefd=False)  # noqa: SIM115
        getattr(binary, "raw", binary).name = f"<{name}>"
        by_line = name == "stderr" or binary.isatty()
        new = io.TextIOWrapper(binary, old.encoding, old.errors, "\n", by_line, unbuffered)
        setattr(sys, name, new)
        setattr(sys, f"__{name}__", new)


def adopt_surroundings(environment, folder, ignored_signals):
    os.environb.clear()
    os.environb.update(environment)
    os.chdir(folder)
    time.tzset()
    tempfile.tempdir = None
    for each in (signal.SIGHUP, signal.SIGQUIT, signal.SIGTERM):
        signal.signal(each, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for each in ignored_signals:
        signal.signal(each, signal.SIG_IGN)


def run(first, *rest):
    if first == "-m":
        sys.argv = list(rest)
        runpy.run_module(rest[0], run_name="__main__", alter_sys=True)
    elif first == "-c":
        sys.argv = [first, *rest[1:]]
        sys.modules["__main__"] = module = types.ModuleType("__main__")
        exec(rest[0], vars(module))
    else:
        sys.argv = [first, *rest]
        runpy.run_path(first, run_name="__main__")


def exit_code_of(arguments):
    try:
        run(*arguments)
    except SystemExit as ending:
        if isinstance(ending.code, int | None):
            return ending.code or 0
        print(ending.code, file=sys.stderr)
        return 1
    except BaseException:
        sys.excepthook(*sys.exc_info())
        return 1
    return 0


def end_with(exit_code):
    """As the interpreter would, short of freeing every module, which costs more than most commands do."""
    threading._shutdown()
    atexit._run_exitfuncs()
    # This closes the files and connections that only garbage still holds.
    gc.collect()
    for stream in (sys.stdout, sys.stderr):
        try:
            if not stream.closed:
                stream.flush()
        except OSError:
            exit_code = 120
    os._exit(exit_code)


def main():
    listener = socket.socket(fileno=int(sys.argv[1]))
    # Many runs of a few tests start no process.
    if sys.stdin in select.select([sys.stdin, listener], [], [])[0]:
        return
    sys.executable = sys.argv[2]
    preload()
    stub, (arguments, *surroundings), (*streams, lifeline) = serve(listener)
    die_with_the_stub(lifeline)
    adopt_surroundings(*surroundings)
    adopt_streams(streams)
    with stub:
        send_number(stub, os.getpid())
    end_with(exit_code_of(arguments))


main()
