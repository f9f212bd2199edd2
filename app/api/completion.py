"""What a client asks for, and what that cost, in no protocol's terms."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

from app.store.records import Message
from engine.chat import Sampling
from engine.events import ReplyStats

MAX_CHOICES = 32  # each may take a slot of the cache, which has 64 by default


@dataclass(frozen=True)
class Turn:
    message: Message  # it has no id yet
    encoded: bytes  # the message in the protocol's form. Stored pins are named after these bytes.


@dataclass(frozen=True)
class Completion:
    turns: list[Turn]
    sampling: Sampling
    choices: int
    stop_strings: tuple[str, ...]
    thinking: bool
    effort: str
    reads_only: bool  # the prompt is read, and no token is written
    pinned_turns: int  # so many of the first turns are pinned
    temporary: bool  # nothing of it may reach the disk


@dataclass(frozen=True)
class Usage:
    prompt_tokens: int
    cached_tokens: int  # those of the prompt that did not have to be read
    written_tokens: int
    accepted_tokens: int  # those of the written ones that speculation had proposed
    rejected_tokens: int  # proposed, and not written

    @classmethod
    def of(cls, choices: Collection[ReplyStats]) -> Self:
        """The choices share their prompt, so it counts once, by the figures of the one that read most."""
        reader = max(choices, key=lambda stats: stats.read_tokens)
        cached_tokens = reader.reused_tokens + reader.ahead_tokens
        return cls(
            prompt_tokens=cached_tokens + reader.read_tokens,
            cached_tokens=cached_tokens,
            written_tokens=sum(stats.written_tokens for stats in choices),
            accepted_tokens=sum(stats.accepted_tokens for stats in choices),
            rejected_tokens=sum(stats.proposed_tokens - stats.accepted_tokens for stats in choices),
        )
