"""Carry out `troth probe`: confine the server, learn its contract, and check it by that."""

import json
import re
import shlex
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from troth.cli.check_request import CheckRequest, flag_words
from troth.cli.checking import carry_out, plan_for
from troth.cli.common import as_argument, require_empty, write_files
from troth.cli.probe import DEFAULT_BUDGET
from troth.cli.reaching import reach
from troth.conformance.checks.registry import CHECKS
from troth.conformance.client.commands import join_command
from troth.conformance.client.deployment import Deployment
from troth.conformance.client.first_start import WHERE_IT_RUNS, confined
from troth.conformance.client.sandbox import NoSandbox
from troth.conformance.client.target import Target
from troth.conformance.engine.budget import Budget
from troth.conformance.engine.events import Listener, Progress, RunFinished
from troth.conformance.engine.plan import Plan, Planned, require_matches
from troth.conformance.engine.runner import Runner
from troth.conformance.learn.learning import learn
from troth.conformance.reports.learned import evidence_page
from troth.conformance.reports.terminal import Terminal
from troth.server.surfaces.commands import CannotDo, reported

_SHARE_FOR_LEARNING, _MOST_SHARE_FOR_FETCHING = 0.35, 0.25
_SECONDS_FOR_STOPPING, _SECONDS_FOR_REMOVING_PACKAGES = 5, 6
_RISKS = (
    "--unconfined does without it. Troth then calls every tool, with made-up arguments, and the server can change "
    "your files and reach the network as any program of yours can."
)
_NOTHING_LEARNED = (
    "Nothing was learned, so nothing was checked: no tool was seen to store what another shows. "
    "If the server needs a place for its data, name {tmp} in its command or with --env."
)


@dataclass(frozen=True)
class ProbeRequest(CheckRequest):
    words: tuple[str, ...] = ()
    save: Path | None = None
    budget: float = DEFAULT_BUDGET
    unconfined: bool = False
    contract_name: str = "learned"
    confine: bool = True

    def server(self) -> Target:
        """Raises ValueError."""
        if len(self.stdio) + bool(self.words) != 1:
            raise ValueError("Give the server's command once: troth probe -- CMD…, or troth probe --stdio CMD.")
        target = reach(None, self.words or self.stdio[0], self.env, None, (), self.timeout)
        if re.match(r"[a-z][a-z0-9+.-]*://", target.argv[0], re.IGNORECASE):
            raise ValueError(
                "A URL is never probed, since that would call unknown tools on real data. "
                "Give the command that starts the server, or check the URL against a contract with `troth check`."
            )
        return target

    def command(self, target: Deployment, plan: Plan, planned: Planned | None, seed: int) -> str:
        flags: list[tuple[str, object]] = [
            *(("--env", each) for each in self.env),
            ("--processes", self.processes),
            ("--timeout", self.timeout != Target.timeout and f"{self.timeout:g}"),
            ("--budget", self.budget != DEFAULT_BUDGET and f"{self.budget:g}"),
            *(("--only", each) for each in ([planned.check.id] if planned else self.only)),
            *(("--skip", each) for each in (() if planned else self.skip)),
            ("--baseline", not planned and self.baseline),
            ("--seed", str(seed)),
            ("--unconfined", self.unconfined),
            ("--strict", self.strict),
        ]
        return shlex.join(map(target.without_secrets, ["troth", "probe", *flag_words(flags), "--", *target[0].argv]))


def run_probe(request: ProbeRequest, started: float) -> int:
    return carry_out(request, partial(_runner, request, started), is_brief=True)


@contextmanager
def _runner(request: ProbeRequest, started: float, terminal: Terminal) -> Iterator[Runner]:
    with reported(ValueError):
        target = request.server()
        require_matches([*request.only, *request.skip], CHECKS)
    if request.save:
        require_empty(request.save)
    terminal.say(f"Probing {target.label}{', unconfined' * request.unconfined}")
    try:
        with (
            confined(target, terminal.say, has_sandbox=not request.unconfined) as server,
            tempfile.TemporaryDirectory(prefix="troth-") as scratch,
        ):
            # A slow download is no reason to try nothing.
            ends = max(started, time.monotonic() - request.budget * _MOST_SHARE_FOR_FETCHING) + request.budget
            ends -= min(
                _SECONDS_FOR_STOPPING + _SECONDS_FOR_REMOVING_PACKAGES * server.confinement.needs_fetching,
                request.budget / 10,
            )
            learning_ends = time.monotonic() + request.budget * _SHARE_FOR_LEARNING
            learned, files = learn(server, learning_ends, lambda what: terminal.show_progress(f"Learning: {what}"))
            learned = learned.with_texts(target.without_secrets)
            terminal.show_learned(learned)
            if learned.denied_write and not learned.is_durable:
                said = target.without_secrets(learned.denied_write)
                raise CannotDo(f"The server could not save its data, and said: {said.rstrip('.')}. {WHERE_IT_RUNS}")
            if not learned.collections:
                raise CannotDo(_NOTHING_LEARNED)
            write_files(
                folder := request.save or Path(scratch), files | {"README.md": evidence_page(learned, target.label)}
            )
            planned = plan_for(replace(request, contract_name=as_argument(folder), stdio=(target.label,)))
            command = partial(request.command, Deployment.of(server), planned)
            listeners: list[Listener] = [partial(_save_findings, request, target, terminal), terminal]
            yield Runner(planned, server, request.seed, listeners, command, Budget(request.budget, ends), learned)
    except NoSandbox as error:
        raise CannotDo(f"{error} {_RISKS}") from None


def _save_findings(request: ProbeRequest, target: Target, terminal: Terminal, event: Progress) -> None:
    if not (request.save and isinstance(event, RunFinished)):
        return
    found = (each for each in event.report.failures if each.scenario)
    names = ((re.sub(r"[^A-Za-z0-9_]+", "-", f"{each.id} {each.tool}"), each.scenario) for each in found)
    files = {f"findings/{name}.json": json.dumps(scenario, indent=2) + "\n" for name, scenario in names}
    write_files(request.save, files)
    words = [
        "troth",
        "check",
        "--contract",
        as_argument(request.save),
        "--allow-writes" if request.unconfined else "--confine",
    ]
    words += [*(word for each in request.env for word in ("--env", each)), "--stdio", join_command(target.argv)]
    terminal.say(
        f"\nThe contract is in {request.save}. To check by it: {shlex.join(map(target.without_secrets, words))}"
    )
    if files:
        terminal.say(f"Add --scenario with a file of {request.save / 'findings'} to repeat one finding.")
