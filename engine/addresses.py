"""Which scheme an address gets if it was typed without one. No name is looked up."""

import re
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit

_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*://", re.IGNORECASE)
_COMPUTER_NAME = re.compile(r"[a-z][a-z0-9_-]*")
_LOCAL_SUFFIXES = (".localhost", ".local", ".lan", ".internal", ".home.arpa")
_LOCAL_NETWORKS = (
    *("0.0.0.0/32", "127.0.0.0/8", "::1/128"),  # this computer
    *("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7"),  # private
    *("169.254.0.0/16", "fe80::/10"),  # link-local
)


def with_scheme(address: str) -> str:
    """https, unless it names this computer or the local network, where servers seldom have a certificate."""
    if _SCHEME.match(address):
        return address
    address = address.lstrip("/")
    try:
        host = urlsplit(f"//{address}").hostname or ""
    except ValueError:
        host = ""
    return f"http://{address}" if _is_local(host.removesuffix(".")) else f"https://{address}"


def _is_local(host: str) -> bool:
    try:
        address = ip_address(host)
    except ValueError:
        return bool(_COMPUTER_NAME.fullmatch(host)) or host.endswith(_LOCAL_SUFFIXES)
    return any(address in ip_network(network) for network in _LOCAL_NETWORKS)
