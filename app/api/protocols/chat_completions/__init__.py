"""OpenAI's chat completions."""

from app.api.protocols.chat_completions.decode import completion_of
from app.api.protocols.chat_completions.encode import ChatEncoder
from app.api.protocols.chat_completions.schema import parse_request
from app.api.protocols.codec import Decoded, ModelName


def codec(body: bytes, model_name: ModelName) -> Decoded:
    request = parse_request(body)
    return Decoded(completion_of(request), ChatEncoder(request, model_name), request.stream)
