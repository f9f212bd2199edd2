"""Keeping a server's variables, its headers and any key in its URL in the system keyring.

Each value has an entry of its own, since Windows limits an entry to 1,280 characters.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from app.store.tool_values import ServerRecord
from app.tools.config import ServerConfig
from app.tools.errors import ToolError

_SERVICE = "Branchline"
_MIN_SECRET_CHARACTERS = 7  # shorter values are settings such as "1", which any text may hold
_URL = "url"
_ENV = "env/"
_HEADER = "header/"


def put_away(id: str, name: str, config: ServerConfig) -> ServerRecord:
    """Store the secrets, and return what may go into the settings."""
    parts = urlsplit(config.url)
    plain_url = parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl()
    values = {_ENV + key: as_text(value) for key, value in config.env.items()}
    values |= {_HEADER + key: value for key, value in config.headers.items()}
    if plain_url != config.url:
        values[_URL] = config.url
    for key, value in values.items():
        with _keyring() as keyring:
            keyring.set_password(_SERVICE, _entry(id, key), json.dumps(value))  # some refuse an empty text
    args = tuple(map(as_text, config.args))
    return ServerRecord(
        id, name, config.command, args, config.cwd, plain_url, config.type == "sse", tuple(values)
    )


def config_of(server: ServerRecord, may_lack_values: bool = False) -> ServerConfig:
    values = {}
    for key in server.secrets:
        with _keyring() as keyring:
            stored = keyring.get_password(_SERVICE, _entry(server.id, key))
        if stored is None and not may_lack_values:
            name = key.rpartition("/")[2]
            raise ToolError(f"The keyring no longer has its {name}. Enter it again in Settings, under Tools.")
        values[key] = json.loads(stored) if stored else ""
    return ServerConfig(
        command=server.command,
        args=server.args,
        env={key.removeprefix(_ENV): values[key] for key in values if key.startswith(_ENV)},
        cwd=server.cwd,
        url=values.get(_URL) or server.url,
        headers={key.removeprefix(_HEADER): values[key] for key in values if key.startswith(_HEADER)},
        type="sse" if server.is_sse else "",
    )


def forget(server: ServerRecord, kept: tuple[str, ...] = ()) -> None:
    for key in set(server.secrets) - set(kept):
        with _keyring() as keyring:
            if keyring.get_password(_SERVICE, _entry(server.id, key)):
                keyring.delete_password(_SERVICE, _entry(server.id, key))


def without_secrets(text: str, config: ServerConfig) -> str:
    """For an error, which may quote them and is stored in a chat."""
    url = urlsplit(config.url)
    tokens = [word for value in config.headers.values() for word in value.split()[-1:]]
    for value in (url.query, url.password or "", *map(as_text, config.env.values()), *tokens):
        if len(value) >= _MIN_SECRET_CHARACTERS:
            text = text.replace(value, "…")
    return text


def as_text(value: str | float) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _entry(server_id: str, key: str) -> str:
    return f"mcp/{server_id}/{key}"


@contextmanager
def _keyring() -> Iterator[Any]:
    import keyring  # slow, and most servers have no secret

    try:
        yield keyring
    except keyring.errors.KeyringError as error:
        raise ToolError(f"The system keyring, where secrets are kept, cannot be used: {error}") from error
