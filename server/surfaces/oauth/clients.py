"""The clients that have registered. Anybody may, so those that the owner has never allowed are limited in number."""

import hmac
import secrets

from mcp.server.auth.provider import RegistrationError
from mcp.shared.auth import OAuthClientInformationFull
from pydantic import AnyUrl

from troth.contract.terminal import printable
from troth.server.handlers.catalog import SERVER_STATE
from troth.server.handlers.transaction import Transaction
from troth.server.storage.collections import OLDEST
from troth.server.storage.tokens import digest
from troth.server.surfaces.exposure import LOOPBACK_NAMES

MOST_UNKNOWN_CLIENTS = 500

_LONGEST_NAME = 60
# Not its logo, home page or keys: nothing is fetched from an address that a client gives.
_KEPT_FIELDS = {"client_id", "client_name", "redirect_uris", "scope", "grant_types", "token_endpoint_auth_method"}


class Client(OAuthClientInformationFull):
    @property
    def name(self) -> str:
        """Its own choice, so it is shown with nothing invisible."""
        return printable(" ".join((self.client_name or "").split()))[:_LONGEST_NAME] or "Unnamed client"

    def validate_scope(self, requested_scope: str | None) -> list[str] | None:
        """Any may be asked for, since the owner sees them before anything is granted."""
        return (requested_scope or self.scope or "").split() or None

    def validate_redirect_uri(self, redirect_uri: AnyUrl | None) -> AnyUrl:
        """A program on the owner's machine may register without a port, and get one each time (RFC 8252, 7.3)."""
        if redirect_uri and is_on_loopback(redirect_uri):
            portless = str(redirect_uri).replace(f":{redirect_uri.port}/", "/", 1)
            if portless in map(str, self.redirect_uris or ()):
                return redirect_uri
        return super().validate_redirect_uri(redirect_uri)


def is_on_loopback(address: AnyUrl) -> bool:
    return (address.host or "").strip("[]") in LOOPBACK_NAMES


def keep_safe_addresses(client: OAuthClientInformationFull) -> None:
    """The client is told which are left."""
    client.redirect_uris = list(filter(_is_safe, client.redirect_uris or ()))
    if not client.redirect_uris:
        problem = "A redirect URI is https, or http on loopback, and has no fragment, user name or password."
        raise RegistrationError("invalid_redirect_uri", problem)


def _is_safe(address: AnyUrl) -> bool:
    is_private = address.scheme == "https" or (address.scheme == "http" and is_on_loopback(address))
    return is_private and address.fragment is None and not (address.username or address.password)


class Clients:
    def __init__(self, transaction: Transaction) -> None:
        self._unknown = transaction.collection(SERVER_STATE, "registrations")
        self._allowed = transaction.collection(SERVER_STATE, "clients")

    def register(self, client: OAuthClientInformationFull) -> None:
        # The oldest makes room. If the newest were refused instead, one flood would lock every client out for good.
        if self._unknown.stored.count() >= MOST_UNKNOWN_CLIENTS:
            self._unknown.delete(self._unknown.stored.newer_than(OLDEST, 1)[0].id)
        fields = client.model_dump(mode="json", include=_KEPT_FIELDS, exclude_none=True)
        secret = client.client_secret and digest(client.client_secret).hex()
        self._unknown.put({"id": client.client_id, "fields": fields, "secretDigest": secret})

    def find(self, client_id: str, offered_secret: str) -> Client | None:
        """The SDK compares secrets, and only a digest is stored. So this has the offered secret, if that is right."""
        if not (record := self._allowed.get(client_id) or self._unknown.get(client_id)):
            return None
        client = Client.model_validate(record.value["fields"])
        if stored := record.value["secretDigest"]:
            is_right = hmac.compare_digest(stored, digest(offered_secret).hex())
            client.client_secret = offered_secret if is_right else secrets.token_hex()
        return client

    def keep(self, client_id: str) -> None:
        """For good, since it comes back under this id whenever it has to sign in again."""
        if record := self._unknown.get(client_id):
            self._unknown.delete(client_id)
            self._allowed.put(record.value)
