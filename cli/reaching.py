"""The flags that say how to reach a server, as a target."""

import os
from collections.abc import Sequence

from troth.conformance.client.target import Target


def reach(
    url: str | None,
    command: str | Sequence[str] | None,
    env: tuple[str, ...],
    token_env: str | None,
    header: tuple[str, ...],
    timeout: float,
) -> Target:
    """Raises ValueError for flags that do not make sense."""
    headers = _pairs(header, ":", "--header takes 'NAME: VALUE'.")
    return Target(
        url=url,
        command=command,
        env=_pairs(env, "=", "--env takes NAME=VALUE."),
        token=secret_in(token_env, "--token-env"),
        headers={name: value.strip() for name, value in headers.items()},
        timeout=timeout,
    )


def secret_in(variable: str | None, flag: str) -> str | None:
    secret = os.environ.get(variable, "").strip() if variable else None
    if secret == "":
        # Without its name: what was given may be the token itself.
        raise ValueError(f"{flag} takes the name of a variable that holds the token, and this one is not set.")
    return secret


def _pairs(given: tuple[str, ...], separator: str, usage: str) -> dict[str, str]:
    parts = [each.partition(separator) for each in given]
    if not all(name and found for name, found, _ in parts):
        raise ValueError(usage)
    return {name: value for name, _, value in parts}
