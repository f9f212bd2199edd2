"""Finding what a client has changed in the past of its conversation."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from app.api.completion import Usage
from app.api.naming import digest, digest_of_message, digest_of_tools
from engine.chat import Chat
from engine.messages import Message, Role

_SLACK_TOKENS = 64  # reading this little again needs no explanation
_KINDS: dict[Role, str] = {
    "system": "a system message",
    "user": "the user's",
    "assistant": "a reply",
    "tool": "a tool's result",
}


@dataclass(frozen=True)
class Fingerprint:
    """A request that was answered, as digests. None of its text is kept."""

    tools: str
    effort: tuple[bool, str]
    roles: tuple[Role, ...]  # of the request's messages
    reasonings: tuple[str, ...]  # the same
    messages: tuple[str, ...]  # the same, and then the reply
    usage: Usage

    @property
    def telling(self) -> set[str]:
        """Many conversations share a system prompt, so only the other messages tell them apart."""
        sent = zip(self.messages, self.roles, strict=False)
        return {message for message, role in sent if role != "system"}

    @classmethod
    def of(cls, chat: Chat, reply: Message, usage: Usage) -> Self:
        return cls(
            digest_of_tools(chat.tools),
            (chat.thinking, chat.effort),
            tuple(message.role for message in chat.messages),
            tuple(digest(message.reasoning) for message in chat.messages),
            tuple(map(digest_of_message, (*chat.messages, reply))),
            usage,
        )


def explain_rewrite(request: Fingerprint, newest_first: Iterable[Fingerprint]) -> str:
    """What differs from the nearest earlier request of the same conversation, if that cost any reading."""
    sent = request.messages[:-1]
    telling = request.telling
    earlier = max(newest_first, key=lambda each: len(telling.intersection(each.messages)), default=None)
    if earlier is None or len(telling.intersection(earlier.messages)) <= len(earlier.telling) / 2:
        return ""  # another conversation, which at most happens to share a message
    if request.usage.cached_tokens + _SLACK_TOKENS >= earlier.usage.prompt_tokens:
        return ""
    if request.tools != earlier.tools:
        return "The tools changed" if sent[0] == earlier.messages[0] else ""  # or else it is another agent
    for index, (now, before) in enumerate(zip(sent, earlier.messages[:-1], strict=False)):
        if now != before:
            goes_on = not set(sent[index:]).isdisjoint(earlier.messages[index:])  # or else it is a new branch
            kind = _KINDS[request.roles[index]]
            return f"Message {index + 1} of {len(sent)} ({kind}) changed" if goes_on else ""
        if request.reasonings[index] != earlier.reasonings[index]:
            return f"The reasoning of message {index + 1} of {len(sent)} changed"
    return "The reasoning effort changed" if request.effort != earlier.effort else ""
