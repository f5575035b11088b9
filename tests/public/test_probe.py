"""With only its command, the probe finds each server's known losses."""

import pytest

from tests.probe.support import probe
from tests.public.servers import SERVERS, unwrapped
from tests.public.test_findings import KILL, LOSSES, OVERLAP, RACING
from tests.support.programs import require

# A busy machine must not decide what is tried.
BUDGET = ("--budget", "280")


@pytest.mark.thorough
@pytest.mark.parametrize("name", SERVERS)
def test_the_known_losses_are_found(name):
    require("bwrap", "apt install bubblewrap")
    command, env = unwrapped(name)
    guarantees = {"obsidian": ["concurrency", KILL]}.get(name, [each.partition(" ")[0] for each in LOSSES[name]])
    flags = [word for pair in env.items() for word in ("--env", "=".join(pair))]

    report = probe(command, *BUDGET, *flags, *(word for each in guarantees for word in ("--only", each)))

    failures = [each for each in report["checks"] if each["status"] == "fail"]
    assert LOSSES[name] <= {found for each in failures for found in (each["id"], f"{each['id']} [{each['tool']}]")}
    if name == "obsidian":
        assert "concurrency" not in {each["guarantee"] for each in failures}
        assert {OVERLAP, RACING} <= {each["id"] for each in report["checks"] if each["status"] == "pass"}
