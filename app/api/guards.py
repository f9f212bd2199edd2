"""Who may use the endpoint, and how a refusal is told."""

import hmac
from collections.abc import Awaitable, Callable

from aiohttp import web
from aiohttp.typedefs import Middleware

from app.api.errors import ApiError

MAX_REQUEST_BYTES = 32 * 2**20

_LOCAL_HOSTS = ("127.0.0.1", "localhost", "[::1]")


def guard(api_key: str) -> Middleware:
    """A web page can reach loopback too, so the Origin and Host headers are checked besides the key."""

    @web.middleware
    async def check(
        request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        host = request.host.lower()
        headers = request.headers
        try:
            if host not in _LOCAL_HOSTS and host.rpartition(":")[0] not in _LOCAL_HOSTS:
                raise ApiError(403, "The Host header does not name this computer.")
            if (
                headers.get("Origin", f"http://{host}") != f"http://{host}"
                or headers.get("Sec-Fetch-Site") == "cross-site"
            ):
                raise ApiError(403, "Web pages may not use this endpoint.")
            offered = headers.get("Authorization", "").encode(errors="replace")
            if api_key and not hmac.compare_digest(offered, f"Bearer {api_key}".encode()):
                raise ApiError(401, "The API key is missing or wrong.")
            if (request.content_length or 0) > MAX_REQUEST_BYTES:
                raise web.HTTPRequestEntityTooLarge(MAX_REQUEST_BYTES, request.content_length or 0)
            return await handler(request)
        except ApiError as error:
            return web.json_response(error.body, status=error.status)
        except web.HTTPException as error:
            return web.json_response(
                ApiError(error.status, error.text or error.reason).body, status=error.status
            )

    return check
