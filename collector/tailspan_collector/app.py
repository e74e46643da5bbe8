"""The collector: OTLP over HTTP and gRPC in, ClickHouse out."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI
from prometheus_client import CollectorRegistry
from starlette.middleware.cors import CORSMiddleware

from tailspan_collector.grpc_receiver import GrpcReceiver
from tailspan_collector.http_receiver import PATH, HttpReceiver, wrong_route
from tailspan_collector.intake import Intake
from tailspan_collector.metrics import Metrics
from tailspan_core.access import require_tokens_beyond_loopback
from tailspan_core.config import Config
from tailspan_core.health import health_routes
from tailspan_core.store import Store


def create_app(config: Config, store: Store) -> FastAPI:
    settings = config.collector
    require_tokens_beyond_loopback(config.access, "collector", settings.listen, settings.grpc_listen)
    registry = CollectorRegistry()
    intake = Intake(store.insert_otlp, settings.max_waiting, Metrics(registry))

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with intake.running(), GrpcReceiver(config, intake).running():
            yield

    async def readiness() -> dict[str, str]:
        await asyncio.to_thread(store.ping)
        return {}

    app = FastAPI(
        lifespan=lifespan, openapi_url=None, exception_handlers={404: wrong_route, 405: wrong_route}
    )
    app.add_route(PATH, HttpReceiver(config, intake).export, methods=["POST"])
    app.include_router(health_routes(registry, readiness))
    if settings.allowed_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.allowed_origins,
            allow_methods=["POST"],
            allow_headers=["*"],
            allow_credentials=True,  # `sendBeacon` always asks for it
        )
    return app
