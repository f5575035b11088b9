"""What the environment says about the client that signs in."""

import os
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import urlsplit

CLIENT_ID = "TROTH_OAUTH_CLIENT_ID"
CLIENT_SECRET = "TROTH_OAUTH_CLIENT_SECRET"
ISSUER = "TROTH_OAUTH_ISSUER"
SCOPE = "TROTH_OAUTH_SCOPE"


@dataclass(frozen=True)
class ClientSettings:
    client_id: str | None
    client_secret: str | None = field(repr=False)
    issuer: str | None
    scopes: list[str] | None

    @classmethod
    def from_environment(cls) -> Self:
        """Raises ValueError for variables that do not make sense."""
        client_id, secret, issuer, scope = (
            os.environ.get(name, "").strip() or None for name in (CLIENT_ID, CLIENT_SECRET, ISSUER, SCOPE)
        )
        if secret and not client_id:
            raise ValueError(f"{CLIENT_SECRET} needs {CLIENT_ID} beside it.")
        # CI gives a secret that is missing as an empty variable, and has nobody to wait for at a browser.
        if not secret and CLIENT_SECRET in os.environ:
            raise ValueError(f"{CLIENT_SECRET} is empty. Give it a value, or unset it to sign in with a browser.")
        if issuer and urlsplit(issuer).scheme not in ("http", "https"):
            raise ValueError(f"{ISSUER} must be like https://auth.example.org.")
        return cls(client_id, secret, issuer, scope.split() if scope else None)
