"""Anthropic's messages."""

from app.api.protocols.codec import Decoded, ModelName
from app.api.protocols.messages.decode import completion_of
from app.api.protocols.messages.encode import MessageEncoder
from app.api.protocols.messages.schema import parse_request


def codec(body: bytes, model_name: ModelName) -> Decoded:
    request = parse_request(body)
    return Decoded(completion_of(request), MessageEncoder(model_name), request.stream)
