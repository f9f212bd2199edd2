"""What the endpoint answers. All of it runs on the endpoint's own thread."""

import json
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing, nullcontext, suppress
from dataclasses import replace
from typing import Any

from aiohttp import web

from app.api.calls import Calls
from app.api.pins import EndpointPins
from app.api.schema import ApiError, parse_request
from app.api.translate import Translator, cache_figures, finish_reason, usage
from app.store.records import PinRecord, new_id
from app.store.store import Store
from engine.commands import ClearDisk, Command, Generate
from engine.events import Delta, Event, Finished, Status


class Routes:
    def __init__(
        self, store: Store, send: Callable[[Command], None], on_pins_changed: Callable[[], None]
    ) -> None:
        self._send = send
        self._translator = Translator()
        self.calls = Calls(send)
        self.pins = EndpointPins(store, send, on_pins_changed)
        self.status: Status | None = None
        self.table = [
            web.get("/v1/models", self._models),
            web.post("/v1/chat/completions", self._complete),
            web.get("/v1/cache", self._cache),
            web.delete("/v1/cache", self._clear_disk),
            web.get("/v1/pins", self._list_pins),
            web.delete("/v1/pins/{id}", self._release_pin),
        ]

    def on_event(self, event: Event) -> None:
        if isinstance(event, Status):
            self.status = event
        else:
            self.calls.on_event(event)

    @property
    def _model_names(self) -> list[str]:
        return [self.status.model.name] if self.status and self.status.model else []

    async def _models(self, _: web.Request) -> web.Response:
        data = [
            {"id": name, "object": "model", "created": 0, "owned_by": "branchline"}
            for name in self._model_names
        ]
        return web.json_response({"object": "list", "data": data})

    async def _cache(self, _: web.Request) -> web.Response:
        if self.status is None:
            raise ApiError(503, "The engine is starting.")
        return web.json_response(cache_figures(self.status, len(self.pins.all)))

    async def _clear_disk(self, _: web.Request) -> web.Response:
        async for _event in self.calls.events(ClearDisk(new_id())):
            pass
        return web.json_response({"deleted": True})

    async def _list_pins(self, _: web.Request) -> web.Response:
        held = {each.id: each for each in self.status.cache.held if each.usable} if self.status else {}
        data = [
            {"id": id, "name": pin.name, "tokens": 0, "bytes": 0}
            | ({"tokens": held[id].tokens, "bytes": held[id].bytes} if id in held else {})
            for id, pin in self.pins.all.items()
        ]
        return web.json_response({"object": "list", "data": data})

    async def _release_pin(self, request: web.Request) -> web.Response:
        id = request.match_info["id"]
        self.pins.release(id)
        return web.json_response({"id": id, "deleted": True})

    async def _complete(self, http: web.Request) -> web.StreamResponse:
        request = parse_request(await http.read())
        reply, pin = self._translator.command(request, self.pins.all)
        async with aclosing(self._events(reply, pin)) as events:
            if request.stream:
                return await self._stream(http, reply, events, request.stream_options.include_usage)
            *texts, end = [event async for event in events]
        assert isinstance(end, Finished)
        message = {
            "role": "assistant",
            "content": "".join(text.answer for text in texts if isinstance(text, Delta)),
        }
        if reasoning := "".join(text.reasoning for text in texts if isinstance(text, Delta)):
            message["reasoning_content"] = reasoning
        choice = {"index": 0, "message": message, "finish_reason": finish_reason(end.stats)}
        return web.json_response(
            self._envelope(reply, "chat.completion", choices=[choice], usage=usage(end.stats))
        )

    async def _stream(
        self, http: web.Request, reply: Generate, events: AsyncIterator[Delta | Finished], with_usage: bool
    ) -> web.StreamResponse:
        """Nothing is sent before the first event, so that a refusal can still have its own status."""
        response = web.StreamResponse(
            headers={"Content-Type": "text/event-stream", "Cache-Control": "no-cache"}
        )

        async def write(data: object) -> None:
            await response.write(f"data: {json.dumps(data)}\n\n".encode())

        try:
            async for event in events:
                delta = {} if response.prepared else {"role": "assistant"}
                await response.prepare(http)
                if isinstance(event, Delta):
                    parts = {"reasoning_content": event.reasoning, "content": event.answer}
                    delta |= {name: text for name, text in parts.items() if text}
                reason = finish_reason(event.stats) if isinstance(event, Finished) else None
                choice = {"index": 0, "delta": delta, "finish_reason": reason}
                await write(self._envelope(reply, "chat.completion.chunk", choices=[choice]))
                if isinstance(event, Finished) and with_usage:
                    await write(
                        self._envelope(reply, "chat.completion.chunk", choices=[], usage=usage(event.stats))
                    )
            await response.write(b"data: [DONE]\n\n")
        except ApiError as error:
            if not response.prepared:
                raise
            with suppress(ConnectionError):
                await write(error.body)
        except ConnectionError:
            pass
        return response

    async def _events(self, reply: Generate, pin: PinRecord | None) -> AsyncGenerator[Delta | Finished, None]:
        """A reply's events up to its end, at which its new pin is kept."""
        with self.pins.asking_for(pin) if pin else nullcontext():
            async with aclosing(self.calls.events(reply)) as events:
                async for event in events:
                    if isinstance(event, Finished) and pin and reply.pin and pin.id not in self.pins.all:
                        self.pins.keep(pin, is_stored=not reply.chat.temporary)
                        self._send(replace(reply.pin, new=False))  # it may have been released meanwhile
                    yield event

    def _envelope(self, reply: Generate, kind: str, **content: Any) -> dict[str, Any]:
        model = next(iter(self._model_names), "")
        return {"id": reply.id, "object": kind, "created": int(time.time()), "model": model, **content}
