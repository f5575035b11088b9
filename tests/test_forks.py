"""A forked process behaves as one that was started cold, so far as other tests rely on it."""

import os
import signal
import subprocess
import sys

import pytest

from tests.support.forks import FORKED_PYTHON, Process
from tests.support.processes import PATIENCE

pytestmark = pytest.mark.skipif("sys.platform != 'linux'", reason="elsewhere every process starts cold")

IS_FORKED = "import sys; print('troth.cli.main' in sys.modules)"
WAITS = "import os, time; print(os.getpid(), flush=True); time.sleep(600)"


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, check=False, **options)
    return done.returncode, done.stdout, done.stderr


def test_it_is_forked_unless_the_interpreter_has_to_start_differently():
    assert run(*FORKED_PYTHON, "-c", IS_FORKED) == (0, "True\n", "")
    assert run(*FORKED_PYTHON, "-c", IS_FORKED, env=os.environ | {"PYTHONHASHSEED": "1234"}) == (0, "False\n", "")
    assert run(*FORKED_PYTHON, "-S", "-c", IS_FORKED) == (0, "False\n", "")


def test_the_python_that_it_starts_is_forked_too():
    code = f"import subprocess, sys; subprocess.run([sys.executable, '-P', '-c', {IS_FORKED!r}])"
    assert run(*FORKED_PYTHON, "-c", code) == (0, "True\n", "")


@pytest.mark.parametrize("ending", ["pass", "sys.exit(3)", "sys.exit('no')", "os.kill(os.getpid(), 15)"])
def test_it_is_given_the_same_and_ends_the_same(ending, tmp_path):
    code = f"import os, sys; print(sys.argv, input(), os.getcwd(), os.environ['WORD'], flush=True); {ending}"
    given = {"input": "typed\n", "cwd": tmp_path, "env": os.environ | {"WORD": "set"}}
    assert run(*FORKED_PYTHON, "-c", code, "é", **given) == run(sys.executable, "-P", "-c", code, "é", **given)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL], ids=lambda each: each.name)
def test_a_signal_to_the_stubs_group_ends_it(stop):
    with subprocess.Popen([*FORKED_PYTHON, "-c", WAITS], stdout=subprocess.PIPE, start_new_session=True) as stub:
        stub.stdout.readline()
        os.killpg(stub.pid, stop)
        # The pipe closes only when the forked process has gone.
        assert (stub.communicate(timeout=PATIENCE)[0], stub.returncode) == (b"", -stop)


def test_a_killed_one_has_gone_when_the_wait_for_it_ends():
    with Process([*FORKED_PYTHON, "-c", WAITS], stdout=subprocess.PIPE) as stub:
        pid = int(stub.stdout.readline())
        stub.kill()
        stub.wait(PATIENCE)
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)
