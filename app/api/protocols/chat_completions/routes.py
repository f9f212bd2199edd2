"""The routes of OpenAI's chat API."""

import json
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress

from aiohttp import web

from app.api.core import Core
from app.api.errors import ApiError
from app.api.protocols.chat_completions.decode import completion_of
from app.api.protocols.chat_completions.encode import Encoder, Json
from app.api.protocols.chat_completions.schema import parse_request


class ChatCompletionRoutes:
    def __init__(self, core: Core) -> None:
        self._core = core
        self.table = [web.get("/v1/models", self._models), web.post("/v1/chat/completions", self._complete)]

    async def _models(self, _: web.Request) -> web.Response:
        name = self._core.model_name
        model = {"id": name, "object": "model", "created": 0, "owned_by": "branchline"}
        return web.json_response({"object": "list", "data": [model] if name else []})

    async def _complete(self, http: web.Request) -> web.StreamResponse:
        """On a disconnect aiohttp cancels this, which closes the events and so stops the replies."""
        request = parse_request(await http.read())
        completion = await completion_of(request)
        encoder = Encoder(lambda: self._core.model_name)
        async with aclosing(self._core.complete(completion)) as events:
            if request.stream:
                return await _stream(http, encoder.chunks(events, request.stream_options.include_usage))
            return web.json_response(await encoder.whole(events))


async def _stream(http: web.Request, chunks: AsyncIterator[Json]) -> web.StreamResponse:
    """The headers wait for the first chunk, so that a refusal can still have its own status."""
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream", "Cache-Control": "no-cache"})

    async def send(data: str) -> None:
        await response.prepare(http)
        await response.write(f"data: {data}\n\n".encode())

    with suppress(ConnectionError):
        try:
            async for chunk in chunks:
                await send(json.dumps(chunk))
            await send("[DONE]")
        except ApiError as error:
            if not response.prepared:
                raise
            await send(json.dumps(error.body))
    return response
