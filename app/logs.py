"""The log. It never holds the text of a message."""

import logging
from logging.handlers import RotatingFileHandler

from app.folders import Folders
from app.settings import CACHE_FLAGS
from cache.settings import CacheSettings


def start_logging(folders: Folders) -> None:
    file = RotatingFileHandler(folders.log, maxBytes=2**20, backupCount=1, encoding="utf-8")
    logging.basicConfig(
        format="%(asctime)s %(levelname)s %(message)s", handlers=[file, logging.StreamHandler()]
    )
    for package in ("app", "engine"):
        logging.getLogger(package).setLevel(logging.INFO)


def log_cache_settings(settings: CacheSettings) -> None:
    flags = " ".join(f"{flag} {getattr(settings, name)}" for name, flag in CACHE_FLAGS.items())
    logging.getLogger(__name__).info("Cache: %s", flags)
