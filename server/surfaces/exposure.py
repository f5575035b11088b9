"""The addresses at which the server is reached, and what follows from them."""

import ipaddress
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

_AUTHORITY = re.compile(r"(?:\[(?P<v6>[0-9a-f:.]+)\]|(?P<name>[a-z0-9_.-]+))(?::(?P<port>[0-9]+))?")
_SERVER_URL = re.compile(r"(?P<scheme>https?)://(?P<authority>[^/]+)(?:/mcp)?/*", re.IGNORECASE)
_DEFAULT_PORTS = {"http": 80, "https": 443}
# OAuth allows plain HTTP for these alone.
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


@lru_cache(maxsize=64)
def split_authority(authority: str) -> tuple[str, str]:
    """The host and port of `host:port`, both empty if it is anything else."""
    found = _AUTHORITY.fullmatch(authority.lower())
    return (found["v6"] or found["name"], found["port"] or "") if found else ("", "")


@lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def origin_of(url: str) -> str | None:
    """As a browser spells it, for the address of a server or of its /mcp. None for any other address."""
    if not (found := _SERVER_URL.fullmatch(url)):
        return None
    scheme, (host, digits) = found["scheme"].lower(), split_authority(found["authority"])
    if not host or len(digits) > 5 or not 0 < (port := int(digits or _DEFAULT_PORTS[scheme])) < 2**16:
        return None
    return f"{scheme}://{f'[{host}]' if ':' in host else host}{'' if port == _DEFAULT_PORTS[scheme] else f':{port}'}"


def is_forwarded(headers: Mapping[str, str]) -> bool:
    return any(name.startswith("x-forwarded-") or name in ("forwarded", "x-real-ip") for name in headers)


@dataclass(frozen=True)
class Exposure:
    host: str = "127.0.0.1"
    allowed_hosts: frozenset[str] = frozenset()
    open_mcp: bool = False
    public_origin: str | None = None

    @cached_property
    def is_local(self) -> bool:
        return is_loopback(self.host) and not self.allowed_hosts and not self.public_origin

    @cached_property
    def oauth_resource(self) -> str | None:
        """What OAuth's tokens are for, or None where the server offers no OAuth."""
        if not self.public_origin or self.open_mcp:
            return None
        is_safe = self.public_origin.startswith("https:") or self._public_host in LOOPBACK_NAMES
        return f"{self.public_origin}/mcp" if is_safe else None

    def origin_for(self, headers: Mapping[str, str]) -> str:
        """The server's own, as the browser that sent these headers sees it."""
        scheme = "https" if headers.get("x-forwarded-proto") == "https" else "http"
        return self.public_origin or f"{scheme}://{headers['host']}"

    def session_cookie(self, headers: Mapping[str, str]) -> str:
        """Browsers share cookies between ports, so two servers on one machine each need a name of their own."""
        _, port = split_authority(self.origin_for(headers).partition("://")[2])
        return f"troth-owner-{port}".rstrip("-")

    def allows_host(self, authority: str) -> bool:
        host, _ = split_authority(authority)
        return is_loopback(host) or host in (self.host.lower(), self._public_host) or host in self.allowed_hosts

    def allows_origin(self, origin: str, headers: Mapping[str, str]) -> bool:
        """Only this server's own pages. A page on another port of this machine is another site."""
        if origin == self.public_origin:
            return True
        scheme, _, theirs = origin.partition("://")
        (host, port), (own_host, own_port) = split_authority(theirs), split_authority(headers["host"])
        if scheme not in _DEFAULT_PORTS:
            return False
        # A proxy may drop the port from Host, so that header tells only of a browser that came directly.
        is_direct = is_loopback(host) and port and not is_forwarded(headers)
        if self.public_origin and not is_direct and host not in self.allowed_hosts - {self._public_host}:
            return False
        if port == own_port and (host == own_host or (is_loopback(host) and is_loopback(own_host))):
            return True
        # A tunnel may put its own Host on a request from the public page.
        return host in self.allowed_hosts and not port and not is_loopback(host)

    @cached_property
    def _public_host(self) -> str | None:
        return split_authority(self.public_origin.partition("://")[2])[0] if self.public_origin else None
