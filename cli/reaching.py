"""The flags that say how to reach a server, as a target."""

from troth.cli.check_request import _pairs, _secret_in
from troth.conformance.targets.target import Target


def reach(
    url: str | None,
    command: str | None,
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
        token=_secret_in(token_env, "--token-env"),
        headers={name: value.strip() for name, value in headers.items()},
        timeout=timeout,
    )
