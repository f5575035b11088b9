"""Patches, write-once fields, integer ids and a cap, on the problems contract."""

from pathlib import Path

import pytest

from tests.conformance.second import BRIEF_FUZZ, BY_THE_MODEL
from tests.support.lengths import thorough
from tests.support.processes import serving
from tests.support.wire import Api, http
from troth.conformance import Target, run_suite

WRITE_ONCE = ("claimType", "forbids", "exhaustion")
CAUGHT_BY = {
    "rewrites prior": "immutability/change-refused",
    **{f"rewrites {field}": "immutability/write-once" for field in WRITE_ONCE},
    "passes-over forbids": "immutability/write-once",
    "never-fills exhaustion": "immutability/write-once",
}


@pytest.fixture(scope="module")
def switch(tmp_path_factory):
    (file := tmp_path_factory.mktemp("problems") / "fault").touch()
    return file


@pytest.fixture(scope="module")
def faulty(switch):
    flags = ("--contract", "problems", "--handlers", Path(__file__).with_name("problems_faults.py"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PROBLEMS_FAULT", str(switch))
        with serving(switch.with_name("troth.db"), *flags) as served:
            yield Target(url=served.mcp_url)


@pytest.mark.parametrize("fault", CAUGHT_BY)
def test_a_fault_in_a_write_once_field_is_caught(faulty, switch, fault):
    switch.write_text(fault)
    report = run_suite(faulty, "problems", allow_writes=True, only=["immutability"])

    assert CAUGHT_BY[fault] in {each.id for each in report.failures}
    assert any(fault.split()[1] in each.case for each in report.failures)


@pytest.mark.slow
@pytest.mark.parametrize("again", [pytest.param("state/create", id="in part"), thorough("*", id="in full")])
def test_the_reference_server_passes_twice_on_a_store_that_is_at_its_cap_and_is_left_at_it(tmp_path, check, again):
    with serving(tmp_path / "troth.db", "--contract", "problems") as served, http(served.url) as client:
        api = Api(client)
        while api.call("add_problem", {"title": "Of someone else's"})["ok"]:
            pass
        before = api.call("list_problems", {})
        for only in ("*", again):
            fuzz = ("--fuzz", BRIEF_FUZZ) if only == "*" else ()
            flags = ("--only", only, *fuzz, *(() if again == "*" else ("--skip", "*/significant-text")))
            done = check(served.mcp_url, "--contract", "problems", "--allow-writes", *flags)

            assert done.returncode == 0, done.stdout
            others = {each["guarantee"] for each in done.report["checks"] if each["status"] != "pass"}
            assert others == ({"protocol", "durability"} if only == "*" else set()), done.stdout
            assert not fuzz or {done.statuses[each] for each in BY_THE_MODEL} == {"pass"}
        assert api.call("list_problems", {}) == before
