"""A server as people write it down, in the `mcpServers` block that most clients share."""

import json
from ipaddress import ip_address
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

from app.tools.errors import ToolError
from engine.addresses import with_scheme


class ServerConfig(Struct, frozen=True):
    """With its secrets, so it is never stored as it is."""

    command: str = ""
    args: tuple[str | int | float, ...] = ()
    env: dict[str, str | int | float | bool] = {}
    cwd: str = ""
    url: str = ""
    headers: dict[str, str] = {}
    type: str = ""
    disabled: bool = False  # it is added, but not started


def parse_block(text: str) -> dict[str, ServerConfig]:
    """By name. The block may come with or without the braces and the key around it."""
    text = text.strip("\ufeff \t\r\n,")
    try:
        value = json.loads(f"{{{text}}}" if text.startswith('"') else text)
    except json.JSONDecodeError as error:
        hint = " In a path, write each backslash twice." if "escape" in error.msg else ""
        raise ToolError(f"This is not valid JSON: {error.msg}, in line {error.lineno}.{hint}") from error
    if isinstance(value, dict):
        value = value.get("mcpServers", value.get("servers", value))
    if not isinstance(value, dict) or not value or not all(isinstance(each, dict) for each in value.values()):
        raise ToolError('No server was found. A block looks like {"mcpServers": {"name": {"command": …}}}.')
    configs = {}
    for name, entry in value.items():
        try:
            configs[name] = checked(name, msgspec.convert(entry, ServerConfig))
        except msgspec.ValidationError as error:
            raise ToolError(f"The server '{name}' cannot be read: {error}.") from error
    return configs


def checked(name: str, config: ServerConfig) -> ServerConfig:
    """An address gets its scheme, if it was typed without one."""
    if not name.strip():
        raise ToolError("A server needs a name.")
    if bool(config.command) == bool(config.url):
        raise ToolError(f"The server '{name}' needs either a command or a URL.")
    if config.command:
        return config
    url = with_scheme(config.url.strip())
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise ToolError(f"The URL of '{name}' is not an http or https address.")
    return msgspec.structs.replace(config, url=url)


def foreign_host(url: str) -> str:
    """Empty if there is no address, or if it is this computer's."""
    host = urlsplit(url).hostname or ""
    try:
        return "" if ip_address(host).is_loopback else host
    except ValueError:
        return "" if host == "localhost" else host
