"""The endpoint's thread and socket."""

import asyncio
import socket
import threading
from collections.abc import Coroutine
from contextlib import suppress
from ipaddress import ip_address
from typing import Any

import psutil
from aiohttp import web

from app.api.access import Access
from app.api.cache_routes import CacheRoutes
from app.api.core import Core
from app.api.guards import MAX_REQUEST_BYTES, Guard
from app.api.host import Host
from app.api.model_routes import ModelRoutes
from app.api.pins import EndpointPins
from app.api.protocols.routes import CompletionRoutes
from app.settings import EndpointSettings
from app.store.store import Store

LOOPBACK = "127.0.0.1"
_EVERY_ADDRESS = "0.0.0.0"


class Server:
    def __init__(self, settings: EndpointSettings, host: Host) -> None:
        """Listens at once, or raises OSError. Port 0 takes any that is free."""
        try:
            access = Access.of(settings)
            listener = socket.create_server(
                (_EVERY_ADDRESS if access.on_network else LOOPBACK, settings.port)
            )
        except ValueError as error:
            raise OSError(str(error)) from error
        except OSError as error:
            cause = str(error.strerror).partition(" (while")[0]
            raise OSError(f"Could not listen on port {settings.port}: {cause}.") from error
        addresses = [LOOPBACK, *_network_addresses()] if access.on_network else [LOOPBACK]
        self.urls = [f"http://{address}:{listener.getsockname()[1]}/v1" for address in addresses]
        self.url = self.urls[0]
        self._stopping: asyncio.Task[None] | None = None
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="endpoint", daemon=True)
        self._thread.start()

        async def start() -> None:
            self._store = Store(host.database)  # a connection belongs to its thread
            self._core = Core(host, EndpointPins(self._store, host.client, host.on_pins_changed))
            guard = Guard(access, host.history)
            application = web.Application(middlewares=[guard.check], client_max_size=MAX_REQUEST_BYTES)
            application.on_response_prepare.append(guard.add_cors_headers)
            application.add_routes(CompletionRoutes(self._core).table)
            application.add_routes(ModelRoutes(self._core).table)
            application.add_routes(CacheRoutes(self._core).table)
            self._runner = web.AppRunner(
                application, handler_cancellation=True, access_log=None, shutdown_timeout=0.5
            )
            await self._runner.setup()
            self._site = web.SockSite(self._runner, listener)
            await self._site.start()

        self._wait_for(start())

    def stop_listening(self) -> None:
        """Any thread may call this, and it does not wait. Open requests get an error."""
        with suppress(RuntimeError):  # the loop has been closed already
            self._loop.call_soon_threadsafe(self._shut_down)

    def close(self) -> None:
        async def end() -> None:
            await self._shut_down()
            await self._runner.cleanup()
            self._core.pins.close()
            self._store.close()

        self._wait_for(end())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _shut_down(self) -> asyncio.Task[None]:
        if self._stopping is None:
            self._core.shut_down()
            self._stopping = self._loop.create_task(self._site.stop())
        return self._stopping

    def _wait_for(self, work: Coroutine[Any, Any, None]) -> None:
        asyncio.run_coroutine_threadsafe(work, self._loop).result()


def _network_addresses() -> list[str]:
    """This computer's, as others on the local network would reach it."""
    entries = (entry for interface in psutil.net_if_addrs().values() for entry in interface)
    addresses = [ip_address(entry.address) for entry in entries if entry.family == socket.AF_INET]
    return [str(each) for each in addresses if not (each.is_loopback or each.is_link_local or each.is_global)]
