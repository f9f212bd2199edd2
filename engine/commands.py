"""What the engine can be asked. The window, the command line and tests all use these."""

from collections.abc import Set
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from threading import Event
from typing import Literal

from cache.settings import CacheSettings
from engine.chat import Chat, ModelOptions, Remote, Sampling
from engine.messages import Message


@dataclass(frozen=True)
class Load:
    id: str
    model: str  # a path, or STARTER
    options: ModelOptions = field(default_factory=ModelOptions)
    name: str = ""  # if the file's own says nothing
    read_rate: float = 0  # tokens a second in an earlier run, until this one has measured it
    remote: Remote | None = None  # in place of a file
    stop: Event = field(default_factory=Event)


@dataclass(frozen=True)
class Plan:
    """How a model would be loaded. Changes nothing."""

    id: str
    path: str
    options: ModelOptions


@dataclass(frozen=True)
class Unload:
    """Free the card at once: every request before it is stopped. What was cached stays."""

    id: str = ""
    stop: Event = field(default_factory=Event)


@dataclass(frozen=True)
class Bench:
    """Measure the loaded model. It takes about a minute, during which replies wait."""

    id: str
    folder: Path  # in which it keeps its own cache meanwhile
    tokens: int = 0  # of the text that it comes back to; 0: as many as it can read in the time
    load_id: str = ""  # as for a reply
    stop: Event = field(default_factory=Event)


@dataclass(frozen=True)
class Pin:
    """Hold this chat from now on, under every model. Sent again, it replaces the pin of that id."""

    id: str
    chat: Chat
    new: bool = False  # a new pin is refused if RAM has no room; an old one waits
    from_program: bool = False  # programs' pins have only a share of the budget


class Priority(IntEnum):
    """The lower comes first."""

    PERSON = 0
    PROGRAM = 1
    IDLE = 2  # the engine's own work, which nobody waits for


@dataclass(frozen=True)
class ToolChoice:
    """What a reply may do with its chat's tools. The prompt is the same whatever is chosen."""

    mode: Literal["auto", "none", "required"] = "auto"
    names: tuple[str, ...] = ()  # of the tools that may be called; empty: all
    parallel: bool = True  # or else a reply ends after its first call


@dataclass(frozen=True)
class Generate:
    """Write one reply. Several for the same chat read its prompt once, and are written together."""

    id: str
    chat: Chat
    sampling: Sampling = field(default_factory=Sampling)
    begun: Message | None = None  # a stopped reply, to go on with
    wants_title: bool = False
    message_id: str = ""  # of the message to be written, if that is not the request's id
    stop_strings: tuple[str, ...] = ()
    tool_choice: ToolChoice = ToolChoice()
    schema: str = ""  # a JSON schema that the answer must follow
    logit_bias: tuple[tuple[int | str, float], ...] = ()  # for a token, or for each token of a text
    top_logprobs: int | None = None  # each token comes with its probability, and so many alternatives
    pin: Pin | None = None  # of the chat's first messages; if it cannot be held, the reply is refused
    priority: Priority = Priority.PERSON
    on_overflow: Literal["trim", "refuse"] = "trim"  # if the chat has outgrown the context
    must_go_on: bool = False  # the reply may not end until it has added more than white space
    reads_only: bool = False  # the prompt is read, and no token is written
    speculates: bool = True  # likely tokens are proposed, and checked several in a pass
    load_id: str = ""  # of the Load whose model it is meant for; empty: any model on this computer
    stop: Event = field(default_factory=Event)

    def rests_on(self, ids: Set[str]) -> bool:
        """Whether any of these is its own message, or one of its chat's."""
        return self.message_id in ids or any(message.id in ids for message in self.chat.messages)


@dataclass(frozen=True)
class Predict(Generate):
    """What else the model could have written in place of the word with which `begun` ends."""

    word: str = ""


@dataclass(frozen=True)
class Count:
    """How many tokens this chat's prompt has. It is answered at once, and nothing is read."""

    id: str
    chat: Chat


@dataclass(frozen=True)
class Estimate:
    """What sending a draft would cost. It replaces the estimate before it."""

    id: str
    chat: Chat
    draft: Message
    read_ahead: bool = False
    max_tokens: int = 0
    is_changed: bool = False  # the chat is a branch that the user has just made, and not only looks at
    summarizes: bool = False  # if the chat is about to outgrow the context, Summarized follows

    @property
    def is_drafting(self) -> bool:
        return self.draft.has_image or bool(self.draft.text.strip())


@dataclass(frozen=True)
class Forget:
    """These messages or pins no longer exist."""

    ids: frozenset[str]


@dataclass(frozen=True)
class Configure:
    settings: CacheSettings


@dataclass(frozen=True)
class ClearDisk:
    """Nothing is written to the disk cache again until another reply begins or a pin is made."""

    id: str = ""  # if it has one, Done follows once the files are gone


@dataclass(frozen=True)
class Quit:
    pass


Request = Load | Unload | Bench | Generate  # these can be stopped, and each has an end
Command = Request | Plan | Count | Estimate | Pin | Forget | Configure | ClearDisk | Quit
