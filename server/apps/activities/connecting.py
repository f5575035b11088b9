"""The commands that connect Codex to this server."""

import shlex
from urllib.parse import urlsplit

from troth.contract.documents.values import JsonObject

_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def instructions(origin: str) -> JsonObject:
    """The `usual` commands for such an address, if it has any, and those `with_token`, which suit every server."""
    address, url = urlsplit(origin), shlex.quote(f"{origin}/mcp")

    def connect(*flags: str) -> str:
        return " ".join(["mkdir -p ~/.codex && troth connect codex --url", url, *flags, ">> ~/.codex/config.toml"])

    usual = []
    if address.scheme == "https":
        usual = [connect(), "codex mcp login troth"]
    elif address.hostname in _LOOPBACK:
        usual = [connect()]
    return {"usual": usual, "with_token": connect("--token-env", "TROTH_TOKEN")}
