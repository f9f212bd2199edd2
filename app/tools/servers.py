"""The servers that are running, on a thread of their own. Nothing starts before a server is first used."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from threading import Thread
from typing import TYPE_CHECKING, Any, TypeVar

from app.store.tool_values import ServerRecord, ToolRecord
from app.tools.calls import Result

if TYPE_CHECKING:
    from app.tools.connection import Connection

Value = TypeVar("Value")


class Servers:
    """A future that fails has a ToolError. Cancelling a call's future tells the server so."""

    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._thread: Thread | None = None
        self._connections: dict[str, Connection] = {}  # by server id; only the loop's thread touches it
        self._closing: set[Connection] = set()

    def list_tools(self, server: ServerRecord) -> Future[tuple[ToolRecord, ...]]:
        """This starts the server if it is not running."""

        async def list_tools() -> tuple[ToolRecord, ...]:
            return await self._connection_to(server).list_tools()

        return self._submit(list_tools())

    def call(
        self, server: ServerRecord, name: str, arguments: dict[str, Any], seconds: int
    ) -> Future[Result]:
        async def call() -> Result:
            return await self._connection_to(server).call(name, arguments, seconds)

        return self._submit(call())

    def run_here(self, work: Callable[[], Value]) -> Future[Value]:
        """For a tool that needs no server."""
        return self._submit(asyncio.to_thread(work))

    def stop(self, server_id: str) -> None:
        async def stop() -> None:
            if connection := self._connections.pop(server_id, None):
                self._closing.add(connection)
                await connection.close()
                self._closing.discard(connection)

        if self._loop:
            self._submit(stop())

    def close(self) -> None:
        """Returns once every child has ended."""
        if self._loop and self._thread:
            self._submit(self._close_all()).result()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()
            self._loop = None

    async def _close_all(self) -> None:
        await asyncio.gather(*(each.close() for each in (*self._connections.values(), *self._closing)))

    def _connection_to(self, server: ServerRecord) -> "Connection":
        from app.tools.connection import Connection  # the mcp library takes over half a second to import

        if server.id not in self._connections:
            self._connections[server.id] = Connection(server)
        return self._connections[server.id]

    def _submit(self, work: Coroutine[Any, Any, Value]) -> Future[Value]:
        if self._loop is None:
            self._loop = asyncio.new_event_loop()
            self._thread = Thread(target=self._loop.run_forever, name="tools", daemon=True)
            self._thread.start()
        return asyncio.run_coroutine_threadsafe(work, self._loop)
