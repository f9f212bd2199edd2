"""`branchline serve`: the endpoint without a window."""

import logging
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import replace
from typing import Any

from app.api.server import Server
from app.commands.terminal import complain
from app.folders import Folders
from app.instance import lock_folder
from app.logs import log_cache_settings, start_logging
from app.process import on_termination
from app.settings import load_settings
from app.store import erasures
from app.store.erasing import erase_deleted
from app.store.for_engine import pin_command
from app.store.store import Store
from engine.chat import STARTER
from engine.client import EngineClient
from engine.commands import Forget, Load, Quit
from engine.events import Event, Failed, Loaded, Status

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
) -> int:
    lock = lock_folder(folders.data)
    if lock is None:
        raise OSError(f"Another Branchline is using {folders.data}. Use its endpoint, or another --data-dir.")
    start_logging(folders)
    settings, notice = load_settings(folders.settings)
    if notice:
        log.warning("%s", notice)
    model = model or settings.model
    if not model:
        raise OSError(f"No model has been chosen yet. Give --model FILE.gguf, or --model {STARTER}.")
    known = settings.known_model(model, folders)
    cache = settings.cache_settings(cache_flags)
    if known.remote:
        raise OSError("The model last used is a remote one. Give --model FILE.gguf.")
    log_cache_settings(cache)
    load = Load("load", model, replace(known.options, **options), known.name)
    exit_code = 0

    def on_broadcast(event: Event) -> None:
        if isinstance(event, Status):
            server.set_status(event)
        elif isinstance(event, Failed) and client.failure:
            fail(event.message)

    def on_load_event(event: Event) -> None:
        if isinstance(event, Loaded):
            log.info("Listening on %s %s", server.url, event.note)
        elif isinstance(event, Failed):
            fail(event.message)

    def fail(message: str) -> None:
        nonlocal exit_code
        if message and not exit_code:
            if client.failure:
                complain(message)  # it may quote a request, which the log never does
            else:
                log.error("%s", message)
            exit_code = 1
            end()

    def end() -> None:
        server.stop_listening()
        load.stop.set()
        client.submit(Quit())

    client = EngineClient(on_broadcast)
    client.submit(load, on_load_event)
    with closing(Store(folders.database)) as store:
        client.submit(Forget(erasures.left_in_cache(store.db.conn)))
        for pin in store.pins():
            client.submit(pin_command(pin))
    port = settings.endpoint.port if port is None else port
    server = Server(port, api_key or settings.endpoint.api_key, folders.database, client)
    on_termination(end)
    with closing(server), ThreadPoolExecutor(1, "engine") as thread:
        running = thread.submit(client.run, cache, folders.cache, folders.models)
        while not wait([running], _SIGNAL_SECONDS).done:
            pass
        running.result()
    with closing(Store(folders.database)) as store:
        erase_deleted(store, folders.database, may_block=True)
    lock.unlock()
    return exit_code
