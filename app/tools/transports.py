"""The ways to reach a server: a child process, or HTTP."""

import os
import shutil
import sys
from collections import deque
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from threading import Thread
from typing import Any, TextIO

import httpx2
from mcp import StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from app.tools.config import ServerConfig, foreign_host
from app.tools.errors import ToolError
from app.tools.secrets import as_text

# On Windows the library puts each server into a job object, which ends with Branchline however that ends.
# Elsewhere it gives each a process group, and this script kills the group once either of the two has gone.
_WATCHDOG = """
(while kill -0 "$PPID" && kill -0 $$; do /bin/sleep 1; done; kill -KILL 0) </dev/null >/dev/null 2>&1 &
exec "$@"
"""
_MAX_LINE_CHARACTERS = 300


@asynccontextmanager
async def transport_to(config: ServerConfig, last_lines: deque[str]) -> AsyncIterator[Any]:
    """What a child prints as its log, or an HTTP server's refusals, go to `last_lines` and into no file."""
    if config.command:
        with _pipe_into(last_lines) as log:
            async with stdio_client(_parameters(config), log) as streams:
                yield streams
        return

    async def note_refusal(response: httpx2.Response) -> None:
        """The library does not tell the status. It provokes a 400 or a 405 to learn what a server speaks."""
        if response.is_error and response.status_code not in (400, 405):
            last_lines.append(f"HTTP {response.status_code} {response.reason_phrase}")

    def new_client(**_: object) -> httpx2.AsyncClient:
        """A proxy is not for this computer's own servers. Each request has its time limit elsewhere."""
        is_foreign = bool(foreign_host(config.url))
        return httpx2.AsyncClient(
            headers=config.headers,
            timeout=None,
            trust_env=is_foreign,
            event_hooks={"response": [note_refusal]},
        )

    if config.type == "sse":
        async with sse_client(config.url, httpx_client_factory=new_client) as streams:  # type: ignore[arg-type]
            yield streams
    else:
        async with new_client() as client, streamable_http_client(config.url, http_client=client) as streams:
            yield streams


def _parameters(config: ServerConfig) -> StdioServerParameters:
    env = {name: as_text(value) for name, value in config.env.items()}
    command = os.path.expanduser(config.command)  # noqa: PTH111, since a Path would drop a leading "./"
    if config.cwd and command.startswith("."):
        command = os.path.join(config.cwd, command)  # noqa: PTH118
    program = shutil.which(command, path=env.get("PATH"))
    if program is None:
        raise ToolError(f"The program '{config.command}' was not found. Install it, or give its full path.")
    words = [program, *map(as_text, config.args)]
    if sys.platform != "win32":
        words = ["/bin/sh", "-c", _WATCHDOG, "sh", *words]
    return StdioServerParameters(command=words[0], args=words[1:], env=env, cwd=config.cwd or None)


@contextmanager
def _pipe_into(lines: deque[str]) -> Iterator[TextIO]:
    reading, writing = os.pipe()

    def drain() -> None:
        with os.fdopen(reading, encoding="utf-8", errors="replace") as pipe:
            while line := pipe.readline(_MAX_LINE_CHARACTERS):
                if line.strip():
                    lines.append(line.strip())

    reader = Thread(target=drain, daemon=True)
    reader.start()
    try:
        with os.fdopen(writing, "w") as pipe:
            yield pipe
    finally:
        reader.join(0.2)  # for its last words; a grandchild may keep the pipe open
