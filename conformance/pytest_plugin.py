"""One pytest test per check.

pytest imports this file in every run on the machine, so it imports the suite only when a test asks for it.
"""

import warnings
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from troth.conformance.client.deployment import Targets
    from troth.conformance.engine.plan import Planned
    from troth.conformance.engine.results import Report

_FIXTURE = "troth_check"


class ConformanceWarning(UserWarning):
    """A check ended in `warn`."""


class CheckUnderTest:
    """What the `troth_check` fixture gives."""

    def __init__(self, report: "Report", planned: "Planned") -> None:
        from troth.conformance.engine.describe import skipped
        from troth.conformance.engine.plan import NEEDS_REPLICAS, NEEDS_STDIO
        from troth.conformance.findings import Undecided

        self._stopped = report.stopped
        results = {each.name: each for each in report.checks}
        # Tests are collected before the target is known, so there are some for the checks that need another kind.
        if planned.check.across_replicas or planned.check.across_processes:
            reason = NEEDS_REPLICAS if planned.check.across_replicas else NEEDS_STDIO
            results.setdefault(planned.name, skipped(planned, Undecided(reason)))
        self.result = results[planned.name]

    def verify(self) -> None:
        """Pass, fail, warn or skip, as the check did."""
        from troth.conformance.reports.wording import explanation
        from troth.contract.terminal import printable

        __tracebackhide__ = True
        details = "\n".join(explanation(self.result))
        if self.result.status == "fail":
            pytest.fail(details, pytrace=False)
        if self.result.status == "skip":
            # A run that broke off must not look like a green one with a few skips.
            if self._stopped and self.result.name in self._stopped:
                pytest.fail(printable(self._stopped), pytrace=False)
            pytest.skip(printable(self.result.message))
        if self.result.status == "warn":
            warnings.warn(details, ConformanceWarning, stacklevel=2)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "troth(contract, **options): the arguments of troth.conformance.run_suite")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if _FIXTURE not in metafunc.fixturenames:
        return
    from troth.conformance.engine.plan import Options, plan
    from troth.contract import Contract, load

    marker = metafunc.definition.get_closest_marker("troth") or pytest.mark.troth().mark
    contract = marker.args[0] if marker.args else marker.kwargs.get("contract", "activities")
    chosen = {name: value for name, value in marker.kwargs.items() if name in ("only", "skip", "fuzz_seconds")}
    loaded = contract if isinstance(contract, Contract) else load(contract)
    planned = plan(loaded, Options(has_replicas=True, over_stdio=True, **chosen)).checks
    ids = [f"{each.check.id}-{each.tool.name}" for each in planned]
    metafunc.parametrize(_FIXTURE, planned, indirect=True, ids=ids)


@pytest.fixture(scope="module")
def _troth_reports() -> "dict[str, Report | Exception]":
    return {}


@pytest.fixture
def troth_check(
    request: pytest.FixtureRequest, troth_target: "Targets", _troth_reports: "dict[str, Report | Exception]"
) -> CheckUnderTest:
    """One check of the contract, on the target, or the list of replicas, that your own `troth_target` fixture gives."""
    from troth.conformance import Unreachable, run_suite

    # The checks run together, once: only then can one cause be reported once.
    others = [value for name, value in request.node.callspec.params.items() if name != _FIXTURE]
    key = repr((request.function.__qualname__, others))
    if key not in _troth_reports:
        marker = request.node.get_closest_marker("troth") or pytest.mark.troth().mark
        try:
            _troth_reports[key] = run_suite(troth_target, *marker.args, **marker.kwargs)
        except Unreachable as error:
            _troth_reports[key] = error
    report = _troth_reports[key]
    if isinstance(report, Exception):
        pytest.fail(str(report), pytrace=False)
    return CheckUnderTest(report, request.param)
