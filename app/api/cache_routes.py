"""Branchline's own routes, for the cache, the recent requests and the pins."""

from typing import Any

import msgspec
from aiohttp import web

from app.api.core import Core
from app.api.errors import ApiError
from engine.events import Status


class CacheRoutes:
    def __init__(self, core: Core) -> None:
        self._core = core
        self.table = [
            web.get("/v1/cache", self._cache),
            web.delete("/v1/cache", self._clear_disk),
            web.get("/v1/requests", self._list_requests),
            web.get("/v1/pins", self._list_pins),
            web.delete("/v1/pins/{id}", self._release_pin),
        ]

    async def _cache(self, _: web.Request) -> web.Response:
        status = self._core.status
        if status is None:
            raise ApiError(503, "The engine is starting.")
        return web.json_response(_cache_figures(status, len(self._core.pins.all)))

    async def _clear_disk(self, _: web.Request) -> web.Response:
        await self._core.clear_disk()
        return web.json_response({"deleted": True})

    async def _list_requests(self, _: web.Request) -> web.Response:
        return web.json_response({"object": "list", "data": msgspec.to_builtins(self._core.history.requests)})

    async def _list_pins(self, _: web.Request) -> web.Response:
        status = self._core.status
        held = {each.id: each for each in status.cache.held if each.usable} if status else {}
        data = [
            {"id": id, "name": pin.name, "tokens": 0, "bytes": 0}
            | ({"tokens": held[id].tokens, "bytes": held[id].bytes} if id in held else {})
            for id, pin in self._core.pins.all.items()
        ]
        return web.json_response({"object": "list", "data": data})

    async def _release_pin(self, request: web.Request) -> web.Response:
        id = request.match_info["id"]
        self._core.pins.release(id)
        return web.json_response({"id": id, "deleted": True})


def _cache_figures(status: Status, pin_count: int) -> dict[str, Any]:
    cache = status.cache
    totals = status.totals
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
