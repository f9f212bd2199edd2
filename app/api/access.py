"""Who may use the endpoint besides the programs on this computer."""

import re
import socket
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Self

from app.settings import EndpointSettings

_LOCAL_HOSTS = ("127.0.0.1", "localhost", "[::1]")
_NAME = r"(?:[\w.-]+|\[[0-9a-f:]+\])"
_PORT = r"(?::\d+)?"
_WEB_SCHEMES = ("http", "https")


def checked_origin(text: str) -> str:
    """As a browser would send it. Raises ValueError."""
    origin = text.strip().lower().removesuffix("/")
    match = re.fullmatch(rf"([a-z][a-z0-9+.-]*)://(\*|{_NAME}{_PORT})", origin)
    if not match:
        raise ValueError(f"'{text}' is not an origin, such as app://obsidian.md or http://localhost:3000.")
    if match[1] in _WEB_SCHEMES and match[2] == "*":
        raise ValueError(f"'{text}' would allow every web page. Name the one that you use.")
    return origin


def checked_host(text: str) -> str:
    """Without its port. Raises ValueError."""
    name = _host_name(text.strip())
    if not name:
        raise ValueError(f"'{text}' is not the name of a host, such as host.docker.internal.")
    return name


@dataclass(frozen=True)
class Access:
    key: str = ""
    origins: frozenset[str] = frozenset()
    hosts: frozenset[str] = frozenset()
    on_network: bool = False

    @classmethod
    def of(cls, settings: EndpointSettings) -> Self:
        """Without a key, nobody else is let in. Raises ValueError."""
        if not settings.api_key:
            return cls()
        hosts = set(map(checked_host, settings.hosts))
        if settings.on_network:
            own_name = socket.gethostname().lower()
            hosts |= {own_name, f"{own_name}.local"}
        origins = frozenset(map(checked_origin, settings.origins))
        return cls(settings.api_key, origins, frozenset(hosts), settings.on_network)

    def allows_origin(self, origin: str) -> bool:
        """Some apps and extensions have a random name, so `scheme://*` stands for any."""
        return origin in self.origins or f"{origin.partition('://')[0]}://*" in self.origins

    def allows_host(self, header: str) -> bool:
        """A web page can point a name of its own at this computer, but it cannot do so with an address."""
        name = _host_name(header)
        return name in _LOCAL_HOSTS or name in self.hosts or (self.on_network and _is_address(name))


def _host_name(header: str) -> str:
    match = re.fullmatch(f"({_NAME}){_PORT}", header.lower())
    return match[1] if match else ""


def _is_address(name: str) -> bool:
    try:
        ip_address(name.strip("[]"))
    except ValueError:
        return False
    return True
