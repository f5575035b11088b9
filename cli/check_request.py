"""The flags of `troth check`, as a target and options for the suite."""

import importlib.util
import json
import shlex
import socket
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest
from pathlib import Path

import click

from troth.cli.check import server_modules
from troth.cli.common import DEFAULT_CONTRACT
from troth.cli.reaching import reach, secret_in
from troth.conformance.checks.fuzz import FUZZ
from troth.conformance.client.deployment import Deployment
from troth.conformance.client.target import Target, ThrowawayServer
from troth.conformance.engine.plan import Options, Plan, Planned
from troth.conformance.reports.baseline import read_baseline
from troth.contract import Contract
from troth.contract.documents.values import Json
from troth.contract.format.scenarios import load_scenario


def _variable(text: str) -> tuple[str, Json]:
    """A value that is JSON, such as 7 or "7", is taken as that. Any other is text."""
    name, equals, value = text.partition("=")
    if not equals:
        raise ValueError("--var takes NAME=VALUE.")
    try:
        return name, json.loads(value)
    except ValueError:
        return name, value


def flag_words(flags: Iterable[tuple[str, object]]) -> Iterator[str]:
    """Each flag that has a value, as words of a command. With True, it is a switch."""
    for flag, value in flags:
        if value:
            yield from [flag] if value is True else [flag, str(value)]


@dataclass(frozen=True)
class CheckRequest:
    """Its methods raise ValueError or ContractError for flags that do not make sense."""

    urls: tuple[str, ...] = ()
    stdio: tuple[str, ...] = ()
    launch: tuple[str, ...] = ()
    confine: bool = False
    processes: int | None = None
    env: tuple[str, ...] = ()
    contract_name: str = DEFAULT_CONTRACT
    handler_files: tuple[Path, ...] = ()
    allow_writes: bool = False
    read_only: bool = False
    gentle: bool = False
    token_env: str | None = None
    oauth: bool = False
    owner_url: str | None = None
    owner_token_env: str | None = None
    header: tuple[str, ...] = ()
    timeout: float = Target.timeout
    only: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()
    without: tuple[str, ...] = ()
    var: tuple[str, ...] = ()
    list_only: bool = False
    seed: int | None = None
    fuzz: float = 0
    scenario_files: tuple[Path, ...] = ()
    save_scenario: Path | None = None
    json_file: Path | None = None
    junit_file: Path | None = None
    html_file: Path | None = None
    markdown_file: Path | None = None
    baseline: Path | None = None
    write_baseline: Path | None = None
    strict: bool = False

    @property
    def is_throwaway(self) -> bool:
        return not self.urls and not self.stdio and not self.launch

    @property
    def may_write_unasked(self) -> bool:
        return self.allow_writes or self.is_throwaway or self.confine

    def options(self, contract: Contract) -> Options:
        if self.read_only and self.allow_writes:
            raise ValueError("Choose --read-only or --allow-writes, not both.")
        if self.fuzz and (self.gentle or self.read_only):
            raise ValueError("--fuzz writes a lot, so it goes with neither --gentle nor --read-only.")
        if self.fuzz and importlib.util.find_spec("hypothesis") is None:
            raise ValueError("--fuzz needs the extra troth[fuzz]: pip install hypothesis")
        if self.save_scenario and not self.fuzz:
            raise ValueError("--save-scenario saves what --fuzz finds. Add --fuzz SECONDS.")
        return Options(
            only=self.only,
            skip=self.skip,
            without=self.without,
            variables=dict(map(_variable, self.var)),
            read_only=self.read_only,
            allow_writes=self.may_write_unasked and not self.read_only,
            gentle=self.gentle,
            fuzz_seconds=self.fuzz,
            scenarios=[load_scenario(path, contract.tools) for path in self.scenario_files],
            has_owner=self.owner_url is not None,
            has_replicas=len(self.urls) > 1,
            over_stdio=bool(self.stdio),
            processes=self.processes,
            strict=self.strict,
            baseline=read_baseline(self.baseline) if self.baseline else {},
        )

    def target(self) -> Deployment:
        if len(self.stdio) > 1:
            raise ValueError("Give --stdio once. --processes N starts its command N times on one store.")
        if self.confine and not self.stdio:
            raise ValueError("--confine goes with --stdio: a confined server has no network to be reached on.")
        if self.processes and not self.stdio:
            raise ValueError("--processes goes with --stdio. Over HTTP, give each replica's URL.")
        if self.stdio and (self.urls or self.launch or self.token_env or self.header):
            raise ValueError("--stdio is a target by itself: it takes no URL, --launch, --token-env or --header.")
        if self.oauth and self.token_env:
            raise ValueError("Choose --oauth or --token-env, not both.")
        if self.oauth and not self.urls:
            raise ValueError("--oauth goes with a URL: neither --stdio nor the throw-away server has a sign-in.")
        if len(self.launch) > len(self.urls):
            raise ValueError("Each --launch needs the URL at which its server will listen.")
        if not all(each.strip() for each in self.launch):
            raise ValueError("--launch needs a command. Put the URLs that the suite does not start last.")
        if self.env and self.urls and not self.launch:
            raise ValueError("--env is for a server that the suite starts, with --launch or --stdio.")
        if self.is_throwaway and (self.owner_url or self.owner_token_env):
            raise ValueError("--owner-url goes with a target of your own.")
        if self.handler_files and not self.is_throwaway:
            raise ValueError("--handlers is for the throw-away server. With a target, leave it out.")
        if self.is_throwaway:
            return Deployment.of(self._reference_server())
        servers = zip_longest(self.urls, self.launch or self.stdio)
        first, *others = (
            reach(url, command, self.env, self.token_env, self.header, self.timeout) for url, command in servers
        )
        owner_token = secret_in(self.owner_token_env, "--owner-token-env")
        targets = [replace(first, owner_url=self.owner_url, owner_token=owner_token), *others]
        if not self.oauth:
            return Deployment.of(targets)
        from troth.conformance.client.oauth.grant import signing_in

        return Deployment.of(signing_in(targets, partial(click.echo, err=True)))

    def command(self, target: Deployment, plan: Plan, planned: Planned | None, seed: int) -> str:
        """The command that makes this run again, or only one check of it. It writes no file."""
        selection: list[tuple[str, object]] = [
            *(("--only", each) for each in self.only),
            *(("--skip", each) for each in self.skip),
            *(("--scenario", each) for each in self.scenario_files),
            ("--fuzz", self.fuzz and f"{self.fuzz:g}"),
            ("--baseline", self.baseline),
        ]
        if planned:
            files = zip(self.scenario_files, plan.options.scenarios, strict=True)
            selection = [
                ("--scenario", file)
                for file, each in files
                if each is planned.check.scenario or each.staged_by == (planned.check.id, planned.tool.name)
            ]
            # With time to spare, so that the same sequence is reached on a busier machine too.
            selection = selection or [
                ("--only", planned.check.id),
                ("--fuzz", planned.check.id == FUZZ and f"{2 * self.fuzz:g}"),
            ]
        flags: list[tuple[str, object]] = [
            *(("--stdio", each) for each in self.stdio),
            *(("--launch", each) for each in self.launch),
            ("--processes", self.processes),
            *(("--env", each) for each in self.env),
            ("--token-env", self.token_env),
            ("--oauth", self.oauth),
            ("--owner-url", self.owner_url),
            ("--owner-token-env", self.owner_token_env),
            *(("--handlers", each) for each in self.handler_files),
            *(("--header", each) for each in self.header),
            ("--timeout", self.timeout != Target.timeout and f"{self.timeout:g}"),
            ("--contract", self.contract_name != DEFAULT_CONTRACT and self.contract_name),
            *(("--without", each) for each in self.without),
            *(("--var", each) for each in self.var),
            *selection,
            ("--seed", str(seed)),
            ("--allow-writes", self.allow_writes),
            ("--read-only", self.read_only),
            ("--gentle", self.gentle),
            ("--confine", self.confine),
            ("--strict", self.strict),
        ]
        return shlex.join(map(target.without_secrets, ["troth", "check", *self.urls, *flag_words(flags)]))

    def _reference_server(self) -> Target:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        serve = ["serve", "--port", str(port), "--db", "{tmp}/troth.db", "--contract", self.contract_name]
        serve += [word for each in self.handler_files for word in ("--handlers", str(each))]
        command = [sys.executable, "-P", "-m", "troth.cli", *serve]
        env = reach(None, command, self.env, None, (), self.timeout).env
        url, preload = f"http://127.0.0.1:{port}/mcp", server_modules(self.contract_name)
        return ThrowawayServer(url=url, command=command, env=env, timeout=self.timeout, preload=preload)
