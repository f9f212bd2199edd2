"""From a chat completion request to what the core takes."""

from dataclasses import fields, replace

import msgspec

from app.api.completion import Completion, Turn
from app.api.images import image_at
from app.api.protocols.chat_completions.schema import ApiMessage, ImagePart, Request, TextPart
from app.store.records import Message
from engine.chat import EFFORTS, Sampling


async def completion_of(request: Request) -> Completion:
    template_options = request.chat_template_kwargs
    effort = (request.reasoning_effort or template_options.reasoning_effort or "").lower()
    limit = request.max_tokens if request.max_completion_tokens is None else request.max_completion_tokens
    return Completion(
        turns=[await _turn(message) for message in request.messages],
        sampling=_sampling(request, limit),
        choices=request.n,
        stop_strings=(request.stop,) if isinstance(request.stop, str) else tuple(request.stop),
        thinking=effort != "none" and template_options.enable_thinking is not False,
        effort=effort if effort in EFFORTS else "",
        reads_only=limit == 0,
        pinned_turns=request.pin_messages,
        temporary=not request.store,
    )


def _sampling(request: Request, token_limit: int | None) -> Sampling:
    """A client says that there is no limit with None or -1, and the engine with 0."""
    values = {field.name: getattr(request, field.name, None) for field in fields(Sampling)}
    sampling = Sampling(**{name: value for name, value in values.items() if value is not None})
    return replace(sampling, max_tokens=max(0, token_limit or 0))


async def _turn(given: ApiMessage) -> Turn:
    parts = [TextPart(given.content)] if isinstance(given.content, str) else given.content or []
    images = [await image_at(part.image_url.url) for part in parts if isinstance(part, ImagePart)]
    message = Message(
        "system" if given.role == "developer" else given.role,
        "\n\n".join(part.text for part in parts if isinstance(part, TextPart)),
        given.reasoning_content or "",
        tuple(images),
    )
    return Turn(message, msgspec.json.encode(given))
