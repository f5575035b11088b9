import gc
import os
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from tests.support.forks import running_fork_server
from tests.support.scratch import keep_temporary_files_in_memory

pytest_plugins = ["tests.support.stores"]

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")
# Hypothesis also draws on literals in whichever of our modules are imported, so the data would depend on which
# tests ran before. It has no setting for this.
providers._get_local_constants = providers.Constants

_CREDENTIALS = ("TROTH_MAIL_", "TROTH_MODEL", "TROTH_BEDROCK_", "ANTHROPIC_", "AWS_")


def pytest_configure(config):
    keep_temporary_files_in_memory()
    stack = ExitStack()
    config.add_cleanup(stack.close)
    stack.enter_context(running_fork_server())


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Importing the tests makes a great many objects that last the run, so the collector need never look at them."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(20_000)
        gc.enable()


@pytest.fixture(autouse=True, scope="session")
def _keep_away_from_the_real_store(tmp_path_factory):
    """Every process that a test starts inherits this."""
    data = tmp_path_factory.mktemp("data")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(data))
        patch.setenv("TROTH_DB", str(data / "default.db"))
        # No test may reach the mailbox or the model of whoever runs it.
        for name in [each for each in os.environ if each.startswith(_CREDENTIALS)]:
            patch.delenv(name)
        # A proxy from the environment must not get the calls to loopback.
        for name in ("no_proxy", "NO_PROXY"):
            patch.setenv(name, ",".join(filter(None, ["127.0.0.1", "localhost", os.environ.get(name)])))
        yield


def pytest_xdist_auto_num_workers():
    """One more than there are cores, since many tests wait for a lock, a time-out or a browser."""
    return (os.cpu_count() or 1) + 1
