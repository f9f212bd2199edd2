"""The routes that say which model there is."""

from aiohttp import web

from app.api.core import Core
from app.api.errors import ApiError
from app.api.protocols.codec import Json
from engine.events import ModelInfo

HEALTH_PATHS = ("/health", "/v1/health")


class ModelRoutes:
    def __init__(self, core: Core) -> None:
        self._core = core
        self.table = [
            *(web.get(path, self._health) for path in HEALTH_PATHS),
            web.get("/models", self._list),
            web.get("/v1/models", self._list),
            web.get("/v1/models/{id:.+}", self._retrieve),
        ]

    async def _health(self, _: web.Request) -> web.Response:
        model = self._core.model
        if model is None or model.is_remote:
            raise ApiError(503, "No model is loaded on this computer.")
        return web.json_response({"status": "ok"})

    async def _list(self, _: web.Request) -> web.Response:
        model = self._core.model
        return web.json_response(
            {"object": "list", "data": [_entry(model)] if model else [], "has_more": False}
        )

    async def _retrieve(self, _: web.Request) -> web.Response:
        """As in a request, any name means the loaded model."""
        model = self._core.model
        if model is None:
            raise ApiError(404, "No model is loaded.")
        return web.json_response(_entry(model))


def _entry(model: ModelInfo) -> Json:
    """One object for the clients of every protocol. They look for the context size under three names."""
    context = dict.fromkeys(("context_length", "max_model_len", "max_input_tokens"), model.context_tokens)
    for_openai = {"object": "model", "created": 0, "owned_by": "branchline"}
    for_anthropic = {"type": "model", "created_at": "1970-01-01T00:00:00Z", "display_name": model.name}
    return {"id": model.name, **for_openai, **for_anthropic, **context}
