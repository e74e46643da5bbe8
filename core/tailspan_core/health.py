"""`/healthz`, `/readyz` and `/metrics`, as every service serves them."""

from collections.abc import Awaitable, Callable

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, ProcessCollector, generate_latest

from tailspan_core.errors import UnavailableError

Readiness = Callable[[], Awaitable[dict[str, str]]]


def health_routes(registry: CollectorRegistry, readiness: Readiness) -> APIRouter:
    """`readiness` raises `UnavailableError`, or gives a note on each part that is optional."""
    router = APIRouter(include_in_schema=False)
    ProcessCollector(registry=registry)

    @router.get("/healthz")
    async def healthz() -> dict[str, str]:
        return {"status": "ok"}

    @router.get("/readyz")
    async def readyz() -> JSONResponse:
        try:
            return JSONResponse({"status": "ready", **await readiness()})
        except UnavailableError as error:
            return JSONResponse({"status": "not ready", "detail": str(error)}, 503)

    @router.get("/metrics")
    async def metrics() -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    return router
