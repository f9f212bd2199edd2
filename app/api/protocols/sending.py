"""Sending an answer, streamed or whole, over a connection that must not fall silent.

Reading a long prompt can take minutes, and clients and proxies give up on a silent server. The headers
wait until the engine has accepted the request, so that a refusal still has its own status.
"""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from aiohttp import web

from app.api.core import ChoiceEvents
from app.api.errors import ApiError, ContextExceededError
from app.api.protocols.codec import Chunk, Decoded

STREAM_KEEP_ALIVE_SECONDS = 10.0
# The first keep-alive of a whole answer settles its status, so it comes as late as common timeouts allow.
WHOLE_KEEP_ALIVE_SECONDS = 50.0


async def send_stream(http: web.Request, request: Decoded, events: ChoiceEvents) -> web.StreamResponse:
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream", "Cache-Control": "no-cache"})
    encoder = request.encoder

    async def send(chunks: Iterable[Chunk]) -> None:
        await response.prepare(http)
        await response.write("".join(map(_framed, chunks)).encode())

    async def keep_alive() -> None:
        if response.prepared:
            await send([encoder.keep_alive()])

    with suppress(ConnectionError), _repeating(keep_alive, STREAM_KEEP_ALIVE_SECONDS):
        try:
            async for choice, event in events:
                await send(encoder.feed(choice, event))
            await send(encoder.end())
        except ApiError as error:
            if not (
                response.prepared or (request.streams_overflow and isinstance(error, ContextExceededError))
            ):
                raise
            await send(encoder.fail(error))
    return response


async def send_whole(http: web.Request, request: Decoded, events: ChoiceEvents) -> web.StreamResponse:
    """JSON may begin with white space, so that is what keeps the connection alive."""
    response = web.StreamResponse(headers={"Content-Type": "application/json"})
    is_accepted = False

    async def keep_alive() -> None:
        if is_accepted:
            await response.prepare(http)
            await response.write(b" ")

    try:
        with _repeating(keep_alive, WHOLE_KEEP_ALIVE_SECONDS):
            async for choice, event in events:
                is_accepted = True
                list(request.encoder.feed(choice, event))
    except ApiError:
        if not response.prepared:
            raise
        if http.transport:
            http.transport.close()  # the status has said 200, so only a broken body can tell of the failure
        return response
    if not response.prepared:
        return web.json_response(request.encoder.whole())
    with suppress(ConnectionError):
        await response.write(json.dumps(request.encoder.whole()).encode())
    return response


def _framed(chunk: Chunk) -> str:
    if isinstance(chunk, str):
        return f"{chunk}\n\n"
    name = f"event: {chunk['type']}\n" if "type" in chunk else ""
    return f"{name}data: {json.dumps(chunk)}\n\n"


@contextmanager
def _repeating(act: Callable[[], Awaitable[None]], seconds: float) -> Iterator[None]:
    async def repeat() -> None:
        with suppress(ConnectionError):
            while True:
                await asyncio.sleep(seconds)
                await act()

    task = asyncio.create_task(repeat())
    try:
        yield
    finally:
        task.cancel()
