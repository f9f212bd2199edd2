"""What the endpoint needs from the program that runs it: the window, or `branchline serve`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from app.api.history import History
from engine.client import EngineClient
from engine.events import Status


@dataclass(frozen=True)
class Host:
    """The functions are called on the endpoint's thread."""

    client: EngineClient
    database: Path
    status: Callable[[], Status | None]  # the engine's latest; None while it starts
    speculates: Callable[[], bool]  # the user's setting, which may change between requests
    on_pins_changed: Callable[[], None] = lambda: None
    history: History = field(default_factory=History)
