"""From a request to the engine's command, and from its figures to the response's."""

import base64
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import fields, replace
from datetime import date, datetime, time
from typing import Any

import msgspec
from cachetools import LRUCache, cached
from msgspec import structs
from xxhash import xxh3_128_hexdigest

from app.api.schema import ApiError, ApiMessage, ImagePart, Request, TextPart
from app.attachments import image_attachment
from app.store.for_engine import engine_message, engine_messages, pin_command
from app.store.outline import excerpt
from app.store.records import ENDPOINT_PREFIX, Attachment, Message, PinRecord, new_id
from engine.chat import EFFORTS, Chat, Sampling
from engine.commands import Generate, Priority
from engine.errors import RefusedError
from engine.events import Ending, ReplyStats, Status

_REMEMBERED_CHATS = 4096  # each is a digest and a date, so under 1 MiB in all
_MAX_IMAGES_BYTES = 24 * 2**20


class Translator:
    """Clients send no ids, so a message is named after all that came before it.

    A reply's name leaves its own text out: it is needed before the reply is written, and it is how
    the next request is known to continue this conversation.
    """

    def __init__(self) -> None:
        self._dates: OrderedDict[str, datetime] = OrderedDict()

    def command(self, request: Request, pins: Mapping[str, PinRecord]) -> tuple[Generate, PinRecord | None]:
        """With the pin that the request makes, if that is a new one."""
        messages, digests = [], [""]
        for given in request.messages:
            digests.append(xxh3_128_hexdigest(digests[-1].encode() + msgspec.json.encode(given)))
            id = _reply_id(digests[-2]) if given.role == "assistant" else ENDPOINT_PREFIX + digests[-1]
            messages.append(_message(given, id))
        opening = next((message for message in messages if message.role == "user"), messages[0])
        known = next((pins[digest] for digest in digests if digest in pins), None)
        asked_effort = (
            request.reasoning_effort or request.chat_template_kwargs.reasoning_effort or ""
        ).lower()
        thinking = asked_effort != "none" and request.chat_template_kwargs.enable_thinking is not False
        effort = asked_effort if asked_effort in EFFORTS else ""
        when = known.date if known else self._date_of(opening.id)
        pin = None
        if request.pin_messages and (id := digests[request.pin_messages]) not in pins:
            pin = PinRecord(
                excerpt(messages[0]), tuple(messages[: request.pin_messages]), id, when, thinking, effort
            )
        begun = messages.pop() if messages[-1].role == "assistant" and len(messages) > 1 else None
        title = f"Endpoint: {excerpt(opening)}"
        temporary = not request.store
        reply = Generate(
            f"chatcmpl-{new_id()}",
            Chat(title, engine_messages(messages), when, thinking, temporary, effort=effort),
            _sampling(request),
            begun=engine_message(structs.replace(begun, attachments=())) if begun else None,
            message_id=_reply_id(digests[len(messages)]),
            stop_strings=(request.stop,) if isinstance(request.stop, str) else tuple(request.stop),
            priority=Priority.PROGRAM,
            on_overflow="refuse",
            reads_only=_token_limit(request) == 0,
            pin=pin_command(pin, new=True, temporary=temporary) if pin else None,
        )
        return reply, pin

    def _date_of(self, opening_id: str) -> datetime:
        """A conversation keeps the day on which it began, past midnight too."""
        day = self._dates.setdefault(opening_id, datetime.combine(date.today(), time()))
        self._dates.move_to_end(opening_id)
        if len(self._dates) > _REMEMBERED_CHATS:
            self._dates.popitem(last=False)
        return day


def finish_reason(stats: ReplyStats) -> str:
    return "stop" if stats.ending is Ending.COMPLETE else "length"


def usage(stats: ReplyStats) -> dict[str, Any]:
    cached = stats.reused_tokens + stats.ahead_tokens
    return {
        "prompt_tokens": cached + stats.read_tokens,
        "completion_tokens": stats.written_tokens,
        "total_tokens": cached + stats.read_tokens + stats.written_tokens,
        "prompt_tokens_details": {"cached_tokens": cached},
    }


def cache_figures(status: Status, pin_count: int) -> dict[str, Any]:
    cache, totals = status.cache, status.totals
    return {
        "reused_tokens": totals.reused_tokens,
        "read_tokens": totals.read_tokens,
        "read_ahead_tokens": totals.ahead_tokens,
        "idle_tokens": totals.idle_tokens,
        "parks": cache.counts.parks,
        "restores": cache.counts.restores,
        "evictions": cache.counts.evictions,
        "skipped_parks": dict(cache.counts.skipped_parks),
        "ram_bytes": cache.ram_bytes,
        "disk_bytes": cache.disk_bytes,
        "slots": cache.slots,
        "pins": pin_count,
    }


def _reply_id(digest_before: str) -> str:
    return f"{ENDPOINT_PREFIX}{digest_before}:reply"


def _token_limit(request: Request) -> int | None:
    """None or -1 sets no limit."""
    return request.max_tokens if request.max_completion_tokens is None else request.max_completion_tokens


def _sampling(request: Request) -> Sampling:
    given = {
        field.name: value for field in fields(Sampling) if (value := getattr(request, field.name)) is not None
    }
    sampling = Sampling(**given)
    most = max(0, _token_limit(request) or 0)
    return replace(sampling, max_tokens=most, seed=sampling.seed % (2**32 - 1) if sampling.seed >= 0 else -1)


def _message(given: ApiMessage, id: str) -> Message:
    parts = [TextPart(given.content)] if isinstance(given.content, str) else given.content or []
    return Message(
        "system" if given.role == "developer" else given.role,
        "\n\n".join(part.text for part in parts if isinstance(part, TextPart)),
        given.reasoning_content or "",
        tuple(_image(part.image_url.url) for part in parts if isinstance(part, ImagePart)),
        id,
    )


# Every request of a conversation brings its images again. A digest stands for the address, which is larger.
@cached(
    LRUCache(_MAX_IMAGES_BYTES, getsizeof=lambda file: len(file.image) + 1024),
    key=lambda url: xxh3_128_hexdigest(url.encode()),
)
def _image(url: str) -> Attachment:
    kind, _, data = url.partition(";base64,")
    if not kind.startswith("data:") or not data:
        raise ApiError(
            400, "An `image_url` must be a base64 data URL: Branchline fetches nothing.", "messages"
        )
    try:
        return image_attachment("An image", base64.b64decode(data))
    except (ValueError, RefusedError) as error:
        raise ApiError(400, f"An `image_url` cannot be used: {error}", "messages") from error
