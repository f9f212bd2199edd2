"""What a client asks for, and what that cost, in no protocol's terms."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

from engine.chat import Sampling
from engine.commands import ToolChoice
from engine.events import ReplyStats
from engine.messages import Message, Tool

MAX_CHOICES = 32  # each may take a slot of the cache, which has 64 by default


@dataclass(frozen=True, kw_only=True)
class Completion:
    messages: tuple[Message, ...]  # they have no ids yet, and their images are as the client sent them
    tools: tuple[Tool, ...]
    tool_choice: ToolChoice
    schema: str  # that the answer must follow
    sampling: Sampling
    thinking: bool
    effort: str
    reads_only: bool  # the prompt is read, and no token is written
    continues: bool = True  # a last message that is the assistant's is the beginning of the reply
    choices: int = 1
    stop_strings: tuple[str, ...] = ()
    logit_bias: tuple[tuple[int | str, float], ...] = ()
    top_logprobs: int | None = None
    temporary: bool = False  # nothing of it may reach the disk
    pinned_messages: int = 0  # so many of the first messages are pinned
    pin_ids: tuple[str, ...] = ()  # at index N, the id that a pin of the first N + 1 messages has


@dataclass(frozen=True)
class Usage:
    prompt_tokens: int
    cached_tokens: int  # those of the prompt that did not have to be read
    written_tokens: int
    accepted_tokens: int  # those of the written ones that speculation had proposed
    rejected_tokens: int  # proposed, and not written

    @property
    def read_tokens(self) -> int:
        return self.prompt_tokens - self.cached_tokens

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
