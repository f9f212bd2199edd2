"""`branchline serve`: the endpoint without a window."""

import logging
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import replace
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from msgspec import structs

from app.api.host import Host
from app.api.server import Server
from app.commands.terminal import complain, load_of
from app.folders import Folders
from app.instance import lock_folder
from app.logs import log_cache_settings, start_logging
from app.process import on_termination
from app.settings import EndpointSettings, load_settings
from app.store import erasures
from app.store.erasing import erase_deleted
from app.store.for_engine import pin_command
from app.store.store import Store
from cache.settings import CacheSettings
from engine.client import EngineClient
from engine.commands import Forget, Load, Quit
from engine.events import Event, Failed, Loaded, Status

if TYPE_CHECKING:
    from engine.observer import Observer

log = logging.getLogger(__name__)

# On Windows a signal does not interrupt a wait, so the main thread waits only this long at a time.
_SIGNAL_SECONDS = 0.5


def serve(
    folders: Folders,
    model: str,
    port: int | None,
    api_key: str,
    options: dict[str, Any],
    cache_flags: dict[str, int],
    access: Mapping[str, Any] = MappingProxyType({}),
) -> int:
    """`access` has the fields of EndpointSettings that let others in."""
    lock = lock_folder(folders.data)
    if lock is None:
        raise OSError(f"Another Branchline is using {folders.data}. Use its endpoint, or another --data-dir.")
    start_logging(folders)
    settings, notice = load_settings(folders.settings)
    if notice:
        log.warning("%s", notice)
    load = load_of(model, settings, folders, allows_remote=False)
    load = replace(load, options=replace(load.options, **options))
    cache = settings.cache_settings(cache_flags)
    log_cache_settings(cache)
    saved = settings.endpoint
    endpoint = structs.replace(
        saved, port=saved.port if port is None else port, api_key=api_key or saved.api_key, **access
    )
    if access and not endpoint.api_key:
        raise OSError("Others can be let in only with an API key. Give one with --api-key.")
    service = Service(folders, load, endpoint, settings.speculates)
    on_termination(service.end)
    exit_code = service.run(cache)
    with closing(Store(folders.database)) as store:
        erase_deleted(store, folders.database, may_block=True)
    lock.unlock()
    return exit_code


class Service:
    """An engine and its endpoint, which end together."""

    def __init__(
        self,
        folders: Folders,
        load: Load,
        endpoint: EndpointSettings,
        speculates: bool,
        observer: "Observer | None" = None,
    ) -> None:
        self._folders = folders
        self._load = load
        self._status: Status | None = None
        self._exit_code = 0
        self._client = EngineClient(self._on_broadcast, observer)
        # These are submitted before the endpoint listens, so that no request gets ahead of them.
        self._client.submit(load, self._on_load_event)
        with closing(Store(folders.database)) as store:
            self._client.submit(Forget(erasures.left_in_cache(store.db.conn)))
            for pin in store.pins():
                if pin.is_held:
                    self._client.submit(pin_command(pin))
        host = Host(self._client, folders.database, lambda: self._status, lambda: speculates)
        self.server = Server(endpoint, host)

    def run(self, cache: CacheSettings) -> int:
        """Returns the exit code after `end`, a failed load or the engine's death."""
        with closing(self.server), ThreadPoolExecutor(1, "engine") as thread:
            running = thread.submit(self._client.run, cache, self._folders.cache, self._folders.models)
            while not running.done():
                wait([running], _SIGNAL_SECONDS)
            running.result()
        return self._exit_code

    def end(self) -> None:
        self.server.stop_listening()
        self._load.stop.set()
        self._client.submit(Quit())

    def _on_broadcast(self, event: Event) -> None:
        if isinstance(event, Status):
            self._status = event
        elif isinstance(event, Failed) and self._client.failure:
            self._fail(event.message)

    def _on_load_event(self, event: Event) -> None:
        if isinstance(event, Loaded):
            log.info("Listening on %s %s", " and ".join(self.server.urls), event.note)
        elif isinstance(event, Failed) and event.message:  # without a message, a signal cancelled the load
            self._fail(event.message)

    def _fail(self, message: str) -> None:
        if self._exit_code:
            return
        self._exit_code = 1
        if self._client.failure:
            complain(message)  # it may quote a request, which the log never does
        else:
            log.error("%s", message)
        self.end()
