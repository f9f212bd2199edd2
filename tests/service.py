"""What `branchline serve` runs, on a thread of this process, so that an observer can watch its engine."""

import threading
from contextlib import contextmanager

from app.commands.serve import Service
from app.folders import Folders
from app.settings import EndpointSettings
from cache.settings import CacheSettings
from engine.commands import Load


@contextmanager
def served(model, folder, options, observer=None, speculates=False, **endpoint):
    """Yields the endpoint's address. Requests wait for the model.

    Speculation is off unless asked for, since what it proposes depends on timing.
    """
    load = Load("load", str(model), options)
    service = Service(Folders.under(folder), load, EndpointSettings(port=0, **endpoint), speculates, observer)
    thread = threading.Thread(target=service.run, args=[CacheSettings(min_free_mib=0)])
    thread.start()
    try:
        yield service.server.url
    finally:
        service.end()
        thread.join()
