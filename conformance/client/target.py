"""Where an implementation is, and how reaching it can fail."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl, urlsplit

from troth.conformance.client.commands import join_command, split_command
from troth.contract.export.openapi import ACTIONS_PATH

if TYPE_CHECKING:
    from troth.conformance.client.oauth.grant import Grant

_SECRET_NAME = re.compile("token|secret|key|pass|auth|credential|cookie", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")
HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
# A shorter value is no secret, and hiding it would garble the text around it.
_SHORTEST_SECRET, _SHORTEST_KEY = 4, 16


class Unreachable(Exception):
    """The target cannot be checked, or not any further. The message is one line."""


class NoAccess(Unreachable):
    """A token or a sign-in is refused. It may have ended by itself, so no check holds that against the server."""


class NoReply(Exception):
    """The connection ended before the reply to one request."""


class TimedOut(Unreachable):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"The server did not answer within {seconds:g} s. Raise --timeout if it is only slow.")


@dataclass(frozen=True, kw_only=True)
class Target:
    """An MCP server: at `url`, or on the stdio of `command`, or at `url` once `command` has started it.

    A started server inherits the environment, plus `env`. In both, `{tmp}` is a folder that lasts the run.
    """

    url: str | None = None
    command: str | Sequence[str] | None = field(default=None, repr=False)
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    token: str | None = field(default=None, repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    timeout: float = 15
    owner_url: str | None = None
    """Where the owner's actions are served over HTTP, to a caller with `owner_token`."""
    owner_token: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.url is None and not self.argv:
            raise ValueError("A target needs a URL or a command.")
        if self.url is not None:
            parts = urlsplit(self.url)
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise ValueError("The URL must be like http://127.0.0.1:8765/mcp.")
        if (self.owner_url is None) != (self.owner_token is None):
            raise ValueError("The owner's URL and the owner's token go together.")
        if self.owner_url is not None:
            self.for_owner("")
        for name, value in self.http_headers.items():
            if not (HEADER_NAME.fullmatch(name) and value.isascii() and value.isprintable()):
                raise ValueError("A header or token holds a character that HTTP does not allow.")

    @property
    def argv(self) -> list[str]:
        return split_command(self.command) if isinstance(self.command, str) else list(self.command or ())

    @property
    def http_headers(self) -> dict[str, str]:
        return {**self.headers, **({"Authorization": f"Bearer {self.token}"} if self.token else {})}

    def for_owner(self, action: str) -> "Target":
        base = re.sub(r"(/mcp|/api|/api/actions)?/*$", "", self.owner_url or "", count=1)
        # Headers for a gateway go only to the place that they were given for.
        headers = self.headers if urlsplit(base)[:2] == urlsplit(self.url or "")[:2] else {}
        return Target(
            url=f"{base}{ACTIONS_PATH}/{action}", token=self.owner_token, headers=headers, timeout=self.timeout
        )

    @property
    def label(self) -> str:
        return self.without_secrets(self.url or join_command(self.argv))

    def without_secrets(self, text: str) -> str:
        return masked(text, self.secrets)

    @property
    def secrets(self) -> set[str]:
        return self._given_secrets

    @cached_property
    def _given_secrets(self) -> set[str]:
        flags = [tuple(each.split("=", 1)) for each in self.argv if "=" in each]
        flags += [pair for pair in zip(self.argv, self.argv[1:], strict=False) if pair[0].startswith("--")]
        named = [*self.env.items(), *parse_qsl(urlsplit(self.url or "").query), *flags]
        secrets = {value for name, value in named if _SECRET_NAME.search(name) and not value.startswith("-")}
        secrets |= {part for value in self.http_headers.values() for part in (value, value.rpartition(" ")[2])}
        # A server that is started inherits these, and may log them.
        inherited = os.environ.items() if self.argv else ()
        secrets |= {value for name, value in inherited if _SECRET_NAME.search(name) and len(value) >= _SHORTEST_KEY}
        secrets.add(self.owner_token or "")
        secrets |= set(_URL_PASSWORD.findall(" ".join([self.url or "", *self.argv, *self.env.values()])))
        return long_enough(secrets)


@dataclass(frozen=True, kw_only=True)
class ThrowawayServer(Target):
    """A Python server, started with `-m`, that exists for this run alone."""

    preload: Sequence[str]
    """The modules that the server needs."""


@dataclass(frozen=True, kw_only=True)
class OAuthTarget(Target):
    """A server whose tokens come from signing in."""

    grant: "Grant" = field(repr=False)

    @property
    def secrets(self) -> set[str]:
        return self._given_secrets | long_enough(self.grant.secrets)


def long_enough(secrets: Iterable[str]) -> set[str]:
    return {each for each in secrets if len(each) >= _SHORTEST_SECRET}


def masked(text: str, secrets: Iterable[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, "***")
    return text
