"""What the engine can be asked. The window, the command line and tests all use these."""

from dataclasses import dataclass, field
from threading import Event

from cache.settings import CacheSettings
from engine.chat import Chat, ModelOptions, Sampling, Turn


@dataclass(frozen=True)
class Load:
    id: str
    model: str  # a path, or STARTER
    options: ModelOptions = field(default_factory=ModelOptions)
    name: str = ""  # if the file's own says nothing
    read_rate: float = 0  # tokens a second in an earlier run, until this one has measured it
    stop: Event = field(default_factory=Event)


@dataclass(frozen=True)
class Plan:
    """How a model would be loaded. Changes nothing."""

    id: str
    path: str
    options: ModelOptions


@dataclass(frozen=True)
class Unload:
    """Free the card. What was cached stays."""

    id: str = ""
    stop: Event = field(default_factory=Event)


@dataclass(frozen=True)
class Reply:
    id: str  # of the message to be written
    chat: Chat
    sampling: Sampling = field(default_factory=Sampling)
    begun: Turn | None = None  # a stopped reply, to go on with
    wants_title: bool = False
    stop: Event = field(default_factory=Event)


@dataclass(frozen=True)
class Measure:
    """What a reply to this chat would cost. Changes nothing."""

    id: str
    chat: Chat


@dataclass(frozen=True)
class Pin:
    """Hold this chat from now on, under every model. Sent again, it replaces the pin of that id."""

    id: str
    chat: Chat
    new: bool = False  # a new pin is refused if RAM has no room; an old one waits


@dataclass(frozen=True)
class Forget:
    """These messages or pins no longer exist."""

    ids: frozenset[str]


@dataclass(frozen=True)
class Configure:
    settings: CacheSettings


@dataclass(frozen=True)
class ClearDisk:
    pass


@dataclass(frozen=True)
class Quit:
    pass


Command = Load | Plan | Unload | Reply | Measure | Pin | Forget | Configure | ClearDisk | Quit
