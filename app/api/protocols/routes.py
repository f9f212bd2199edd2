"""The routes that write a reply or count a prompt, for every protocol."""

import re
from contextlib import aclosing
from functools import partial

from aiohttp import web

from app.api.core import Core
from app.api.errors import ApiError
from app.api.protocols import chat_completions, messages, responses
from app.api.protocols.codec import Codec, Decoded
from app.api.protocols.sending import send_stream, send_whole

# Each protocol's path, and the last part of the path that counts its prompt's tokens.
_PATHS: list[tuple[Codec, str, str]] = [
    (chat_completions.codec, "/v1/chat/completions", "input_tokens"),
    (chat_completions.codec, "/chat/completions", "input_tokens"),
    (responses.codec, "/v1/responses", "input_tokens"),
    (responses.codec, "/responses", "input_tokens"),
    (messages.codec, "/v1/messages", "count_tokens"),
]


class CompletionRoutes:
    def __init__(self, core: Core) -> None:
        self._core = core
        self.table = []
        for codec, path, counting in _PATHS:
            self.table.append(web.post(path, partial(self._complete, codec)))
            self.table.append(web.post(f"{path}/{counting}", partial(self._count, codec)))

    async def _complete(self, codec: Codec, http: web.Request) -> web.StreamResponse:
        """On a disconnect aiohttp cancels this, which closes the events and so stops the replies."""
        client = _client_name(http)
        try:
            request = await self._decode(codec, http)
        except ApiError as error:
            self._core.history.add_failed(client, str(error))
            raise
        send = send_stream if request.is_streamed else send_whole
        async with aclosing(self._core.complete(request.completion, client)) as events:
            return await send(http, request, events)

    async def _count(self, codec: Codec, http: web.Request) -> web.Response:
        request = await self._decode(codec, http)
        return web.json_response({"input_tokens": await self._core.count(request.completion)})

    async def _decode(self, codec: Codec, http: web.Request) -> Decoded:
        return codec(await http.read(), self._model_name)

    def _model_name(self) -> str:
        model = self._core.model
        return model.name if model else ""


def _client_name(http: web.Request) -> str:
    match = re.match(r"[\w.-]{1,32}", http.headers.get("User-Agent", ""), re.ASCII)
    return match[0] if match else "A program"
