"""OpenAI's responses, without their state: each request brings its whole conversation."""

from app.api.protocols.codec import Decoded, ModelName
from app.api.protocols.responses.decode import completion_of
from app.api.protocols.responses.encode import ResponseEncoder
from app.api.protocols.responses.schema import parse_request
from app.api.protocols.responses.tools import Toolbox


def codec(body: bytes, model_name: ModelName) -> Decoded:
    request = parse_request(body)
    toolbox = Toolbox(request.tools)
    encoder = ResponseEncoder(request, toolbox, model_name)
    return Decoded(completion_of(request, toolbox), encoder, request.stream, streams_overflow=True)
