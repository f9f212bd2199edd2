"""`branchline serve`: the endpoint without a window."""

import logging
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import replace
from queue import SimpleQueue
from typing import Any

from app.api.server import Server
from app.folders import Folders
from app.instance import lock_folder
from app.logs import log_cache_settings, start_logging
from app.process import on_termination
from app.settings import load_settings
from app.store import erasures
from app.store.erasing import erase_deleted
from app.store.library import Library
from app.store.turns import chat_of_pin
from engine.chat import STARTER
from engine.commands import Command, Forget, Load, Pin, Quit
from engine.engine import Engine
from engine.events import Event, Failed, Loaded

log = logging.getLogger(__name__)

_SIGNAL_SECONDS = 0.5  # on Windows a signal does not end a wait, so the main thread's are short


def serve(
    folders: Folders,
    model: str,
    port: int | None,
    api_key: str,
    options: dict[str, Any],
    cache_flags: dict[str, int],
) -> int:
    if (lock := lock_folder(folders.data)) is None:
        raise OSError(f"Another Branchline is using {folders.data}. Use its endpoint, or another --data-dir.")
    start_logging(folders)
    settings, notice = load_settings(folders.settings)
    if notice:
        log.warning("%s", notice)
    if not (model := model or settings.model):
        raise OSError(f"No model has been chosen yet. Give --model FILE.gguf, or --model {STARTER}.")
    known, cache = settings.known_model(model, folders), settings.cache_settings(cache_flags)
    if known.remote:
        raise OSError("The model last used is a remote one. Give --model FILE.gguf.")
    log_cache_settings(cache)
    inbox: SimpleQueue[Command] = SimpleQueue()
    load = Load("load", model, replace(known.options, **options), known.name)
    inbox.put(load)
    with closing(Library(folders.database)) as library:
        inbox.put(Forget(erasures.left_in_cache(library.db.conn)))
        for pin in library.pins():
            inbox.put(Pin(pin.id, chat_of_pin(pin)))
    port = settings.endpoint.port if port is None else port
    server = Server(port, api_key or settings.endpoint.api_key, folders.database, inbox.put)
    exit_code = 0

    def on_event(event: Event) -> None:
        nonlocal exit_code
        server.tell(event)
        if isinstance(event, Loaded):
            log.info("Listening on %s %s", server.url, event.note)
        elif isinstance(event, Failed) and event.id == load.id and event.message:
            log.error("%s", event.message)
            exit_code = 1
            end()

    def end() -> None:
        load.stop.set()
        inbox.put(Quit())

    on_termination(end)
    with closing(server), ThreadPoolExecutor(1, "engine") as thread:
        running = thread.submit(lambda: Engine(inbox, on_event, cache, folders.cache, folders.models).run())
        while not wait([running], _SIGNAL_SECONDS).done:
            pass
        running.result()
    with closing(Library(folders.database)) as library:
        erase_deleted(library, folders.database, may_block=True)
    lock.unlock()
    return exit_code
