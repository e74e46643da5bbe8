"""`GET /v1/models`, in a form that both the OpenAI and the Anthropic SDK read."""

from collections.abc import Awaitable, Callable, Collection

from fastapi import APIRouter, Depends, Request

from tailspan_gateway.call import Identity
from tailspan_gateway.intake import unknown_model
from tailspan_gateway.protocols.protocol import Json


def router(models: Collection[str], identify: Callable[[Request], Awaitable[Identity]]) -> APIRouter:
    routes = APIRouter(dependencies=[Depends(identify)])

    @routes.get("/v1/models")
    async def list_models() -> Json:
        data = [_describe(name) for name in models]
        first, last = (data[0]["id"], data[-1]["id"]) if data else (None, None)
        return {"object": "list", "data": data, "has_more": False, "first_id": first, "last_id": last}

    @routes.get("/v1/models/{name:path}")
    async def get_model(name: str) -> Json:
        if name not in models:
            raise unknown_model(name)
        return _describe(name)

    return routes


def _describe(name: str) -> Json:
    openai = {"object": "model", "created": 0, "owned_by": "tailspan"}
    anthropic = {"type": "model", "display_name": name, "created_at": "1970-01-01T00:00:00Z"}
    return {"id": name, **openai, **anthropic}
