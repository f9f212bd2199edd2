"""Checking each request's sender, and telling of a refusal in the sender's protocol."""

import hmac
from ipaddress import ip_address

from aiohttp import web
from aiohttp.typedefs import Handler

from app.api.access import Access
from app.api.errors import ApiError
from app.api.history import History
from app.api.model_routes import HEALTH_PATHS
from app.api.protocols import anthropic_errors, openai_errors

MAX_REQUEST_BYTES = 32 * 2**20

_PREFLIGHT_SECONDS = 600  # for which a browser may remember the answer


class Guard:
    """A web page can reach loopback too, so the Origin and Host headers are checked besides the key."""

    def __init__(self, access: Access, history: History) -> None:
        self._access = access
        self._history = history

    @web.middleware
    async def check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            if refusal := self._refusal(request):
                self._history.note_refusal(refusal)
                raise ApiError(403, refusal)
            if request.method == "OPTIONS" and self._allowed_origin(request):
                return _preflight(request)
            if request.path not in HEALTH_PATHS and not self._has_key(request):
                raise ApiError(401, "The API key is missing or wrong.")
            if (request.content_length or 0) > MAX_REQUEST_BYTES:
                raise web.HTTPRequestEntityTooLarge(MAX_REQUEST_BYTES, request.content_length or 0)
            return await handler(request)
        except ApiError as error:
            return _error_response(request, error)
        except web.HTTPNotFound:
            return _error_response(request, ApiError(404, f"Branchline has no route {request.path!a}."))
        except web.HTTPException as error:
            return _error_response(request, ApiError(error.status, error.text or error.reason))

    async def add_cors_headers(self, request: web.Request, response: web.StreamResponse) -> None:
        if origin := self._allowed_origin(request):
            response.headers["Access-Control-Allow-Origin"] = origin
            response.headers["Vary"] = "Origin"

    def _refusal(self, request: web.Request) -> str:
        if request.remote and ip_address(request.remote).is_global:
            return f"The address {request.remote} is not on the local network."
        if not self._access.allows_host(request.host):
            return f"The host {request.host!a} is not this computer, and is not among the allowed hosts."
        if self._allowed_origin(request):
            return ""
        own_origin = f"http://{request.host.lower()}"
        origin = request.headers.get("Origin", own_origin)
        if origin != own_origin:
            return f"The origin {origin!a} is not among the allowed origins."
        if request.headers.get("Sec-Fetch-Site") == "cross-site":
            return "Web pages may not use this endpoint."
        return ""

    def _allowed_origin(self, request: web.Request) -> str:
        origin = request.headers.get("Origin", "")
        return origin if self._access.allows_origin(origin.lower()) else ""

    def _has_key(self, request: web.Request) -> bool:
        key = self._access.key
        accepted = {"Authorization": f"Bearer {key}", "X-Api-Key": key}
        return not key or any(
            hmac.compare_digest(request.headers.get(name, "").encode(errors="replace"), value.encode())
            for name, value in accepted.items()
        )


def _preflight(request: web.Request) -> web.Response:
    """A browser asks first, and without the key, whether it may send a request."""
    headers = {
        "Access-Control-Allow-Methods": "GET, POST, DELETE",
        "Access-Control-Allow-Headers": request.headers.get("Access-Control-Request-Headers", ""),
        "Access-Control-Allow-Private-Network": "true",
        "Access-Control-Max-Age": str(_PREFLIGHT_SECONDS),
    }
    return web.Response(status=204, headers=headers)


def _error_response(request: web.Request, error: ApiError) -> web.Response:
    is_anthropic = request.path.startswith("/v1/messages") or "anthropic-version" in request.headers
    body = anthropic_errors.body(error) if is_anthropic else openai_errors.body(error)
    return web.json_response(body, status=error.status)
