"""How many tokens a set of tools adds to a prompt."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial

from cachetools import LRUCache
from PySide6.QtCore import QObject, Signal

from app.control.models import Models
from app.control.worker import Worker
from app.store.for_engine import engine_tools
from app.store.records import new_id
from app.store.tool_values import ToolRecord
from engine.chat import Chat
from engine.commands import Count
from engine.events import Counted, Event
from engine.messages import Message, Tool

_CHARACTERS_PER_TOKEN = 3.5
_MAX_REMEMBERED = 256


class ToolCosts(QObject):
    """The loaded model counts them with its own template. Without one, they are estimated."""

    changed = Signal()

    def __init__(self, worker: Worker, models: Models) -> None:
        super().__init__()
        self._worker = worker
        self._models = models
        self._counts: LRUCache[tuple[str, tuple[Tool, ...]], int | None] = LRUCache(_MAX_REMEMBERED)
        models.changed.connect(self.changed)

    def in_words(self, tools: Sequence[ToolRecord]) -> str:
        """This asks for the exact figure if it is not known yet, and `changed` follows."""
        with_tools = self._prompt_tokens(engine_tools(tools))
        without = self._prompt_tokens(())
        if with_tools is not None and without is not None:
            return f"{with_tools - without:,} tokens"
        characters = sum(len(tool.name + tool.description + tool.parameters) for tool in tools)
        return f"about {round(characters / _CHARACTERS_PER_TOKEN):,} tokens"

    def _prompt_tokens(self, tools: tuple[Tool, ...]) -> int | None:
        info = self._models.info
        if info is None or info.is_remote or self._models.loading:
            return None
        key = self._models.load_id, tools
        if key not in self._counts:
            self._counts[key] = None
            chat = Chat("", (Message.of("", "user", "Hello"),), datetime.now(), tools=tools)
            self._worker.submit(Count(new_id(), chat), partial(self._on_event, key))
        return self._counts[key]

    def _on_event(self, key: tuple[str, tuple[Tool, ...]], event: Event) -> None:
        if isinstance(event, Counted):
            self._counts[key] = event.tokens
            self.changed.emit()
