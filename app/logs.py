"""The log. It never holds the text of a message."""

import logging
import traceback
from logging.handlers import RotatingFileHandler
from typing import Any

from app.folders import Folders
from app.settings import CACHE_FLAGS
from cache.settings import CacheSettings

# Other libraries are left out, because they quote the files and requests that they handle.
_LOGGERS = "app", "engine", "aiohttp.server"


class _Formatter(logging.Formatter):
    def formatException(self, info: Any) -> str:
        """Give the traceback and the type, but not the message, which may quote a chat."""
        text = ""
        error = info[1]
        while error is not None:
            code = getattr(error, "errno", None) or getattr(error, "sqlite_errorname", "")
            text = f"{''.join(traceback.format_tb(error.__traceback__))}{type(error).__name__} {code}\n{text}"
            error = error.__cause__
        return text.rstrip()


def start_logging(folders: Folders) -> None:
    folders.log.parent.mkdir(0o700, exist_ok=True)
    logging.getLogger().addHandler(logging.NullHandler())
    file = RotatingFileHandler(folders.log, maxBytes=2**20, backupCount=1, encoding="utf-8")
    for handler in (file, logging.StreamHandler()):
        handler.setFormatter(_Formatter("%(asctime)s %(levelname)s %(message)s"))
        for name in _LOGGERS:
            logging.getLogger(name).addHandler(handler)
            logging.getLogger(name).setLevel(logging.INFO)


def log_cache_settings(settings: CacheSettings) -> None:
    flags = " ".join(f"{flag} {getattr(settings, name)}" for name, flag in CACHE_FLAGS.items())
    logging.getLogger(__name__).info("Cache: %s", flags)
