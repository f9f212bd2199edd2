"""One server's connection. All of this runs on the event loop of `Servers`."""

import asyncio
import logging
from collections import deque
from typing import Any

from mcp import Client, MCPError, types

from app.store.tool_values import ServerRecord, ToolRecord
from app.tools.calls import Result
from app.tools.config import ServerConfig
from app.tools.definitions import define, in_order
from app.tools.errors import ToolError
from app.tools.results import result_of
from app.tools.secrets import config_of, without_secrets
from app.tools.transports import transport_to

START_SECONDS = 120  # npx and uvx download a server when it is first started
PROBE_SECONDS = 5

# These libraries log what a server said, and addresses with their keys.
for _name in ("mcp", "client", "httpx2"):
    logging.getLogger(_name).setLevel(logging.CRITICAL)


class Connection:
    def __init__(self, server: ServerRecord) -> None:
        self._server = server
        self._config = ServerConfig()
        self._client: Client | None = None
        self._holder: asyncio.Task[None] | None = None
        self._tools: tuple[ToolRecord, ...] = ()
        self._last_lines: deque[str] = deque(maxlen=3)
        self._lock = asyncio.Lock()
        self._calls = 0  # that are under way

    async def list_tools(self) -> tuple[ToolRecord, ...]:
        """A server that has not been started, has died or no longer answers is started first."""
        async with self._lock:
            if not (self._calls or await self._answers()):
                await self.close()
                await self._start()
            return self._tools

    async def call(self, name: str, arguments: dict[str, Any], seconds: float) -> Result:
        if self._client is None:
            raise ToolError(self._explained("has stopped", None))
        self._calls += 1
        try:
            async with asyncio.timeout(seconds):
                return result_of(await self._client.call_tool(name, arguments))
        except TimeoutError as error:
            unit = "second" if seconds == 1 else "seconds"
            raise ToolError(
                f"The server '{self._server.name}' gave no result within {seconds:g} {unit}. "
                "The call may have taken effect."
            ) from error
        except Exception as error:
            if isinstance(error, MCPError) and error.code != types.CONNECTION_CLOSED:
                return Result(str(error), is_error=True)
            await self.close()
            raise ToolError(self._explained("stopped during the call", error)) from error
        finally:
            self._calls -= 1

    async def close(self) -> None:
        if holder := self._holder:
            if not holder.cancelling():  # a second cancellation would cut its clean-up short
                holder.cancel()
            await asyncio.wait([holder])

    async def _answers(self) -> bool:
        if self._client is None:
            return False
        try:
            async with asyncio.timeout(PROBE_SECONDS):
                await self._list(self._client)
        except Exception:
            return False
        return True

    async def _start(self) -> None:
        self._last_lines.clear()
        outcome: asyncio.Future[Exception | None] = asyncio.get_running_loop().create_future()
        self._holder = asyncio.create_task(self._hold(outcome))
        either: list[asyncio.Future[Any]] = [outcome, self._holder]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if self._client is None:
            verb = "could not be started" if self._server.command else "could not be reached"
            raise ToolError(self._explained(verb, outcome.result() if outcome.done() else None))

    async def _hold(self, outcome: asyncio.Future[Exception | None]) -> None:
        """The library needs one task to both open and close a connection."""
        try:
            self._config = await asyncio.to_thread(config_of, self._server)
            transport = transport_to(self._config, self._last_lines)
            async with asyncio.timeout(START_SECONDS) as limit, Client(transport, cache=None) as client:
                await self._list(client)
                limit.reschedule(None)
                self._client = client
                outcome.set_result(None)
                await asyncio.Event().wait()
        except Exception as error:
            if not outcome.done():
                outcome.set_result(error)
        finally:
            self._client = None

    async def _list(self, client: Client) -> None:
        page = await client.list_tools()
        listed = list(page.tools)
        while page.next_cursor:
            page = await client.list_tools(cursor=page.next_cursor)
            listed += page.tools
        self._tools = in_order(
            define(self._server, tool.name, tool.description or "", tool.input_schema) for tool in listed
        )

    def _explained(self, what: str, error: BaseException | None) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        cause = f"It gave no answer within {START_SECONDS} seconds" if type(error) is TimeoutError else error
        sentences = [
            f"The server '{self._server.name}' {what}.",
            f"{str(cause).rstrip('.')}." if cause else "",
        ]
        if self._last_lines:
            sentences.append("Its last words:\n" + "\n".join(dict.fromkeys(list(self._last_lines))))
        return without_secrets(" ".join(filter(None, sentences)), self._config)
