"""Builds the gateway from its configuration, and starts and stops its parts."""

import contextlib
import functools
import os
import random
from collections.abc import AsyncIterator, Mapping

from fastapi import FastAPI, Request
from prometheus_client import CollectorRegistry
from starlette.types import ASGIApp

from tailspan_core import garbage
from tailspan_core.config import Config
from tailspan_core.health import health_routes
from tailspan_gateway import catalogue
from tailspan_gateway.asgi import GatewayApp
from tailspan_gateway.cache import routes as cache_routes
from tailspan_gateway.cache.service import Cache
from tailspan_gateway.call import Call, Identity
from tailspan_gateway.edge.steps import Edge
from tailspan_gateway.handler import Handler
from tailspan_gateway.metrics import Metrics, WorkerRegistry
from tailspan_gateway.pipeline import Pipeline
from tailspan_gateway.policy import Policies
from tailspan_gateway.protocols.chat import Chat
from tailspan_gateway.protocols.embeddings import Embeddings
from tailspan_gateway.protocols.messages import Messages
from tailspan_gateway.protocols.responses import Responses
from tailspan_gateway.proxy.proxy import Proxy
from tailspan_gateway.redis_link import RedisLink
from tailspan_gateway.routing.embedder import Embedder
from tailspan_gateway.routing.retrieval import Retrieval
from tailspan_gateway.routing.router import Router
from tailspan_gateway.tracing.export import Exporter
from tailspan_gateway.tracing.senders import open_sender
from tailspan_gateway.tracing.settings import read_export_settings, read_resource, read_sampler
from tailspan_gateway.tracing.spans import Tracer


def create_app(config: Config, environment: Mapping[str, str] = os.environ) -> FastAPI:
    gateway, resource = config.gateway, read_resource()
    registry = WorkerRegistry() if gateway.workers > 1 else CollectorRegistry()
    export_settings = read_export_settings(config, environment)
    exporter = Exporter(export_settings, resource, registry)
    tracer = Tracer(exporter.add, read_sampler(environment))
    policies = Policies(config, resource, registry)
    metrics = Metrics(registry)
    redis = RedisLink(config.redis_url.get_secret_value() if config.redis_url else None, registry)
    embedder = Embedder(gateway.encoder)
    pipeline = Pipeline(
        models=gateway.models,
        edge=Edge(gateway, redis, registry),
        cache=Cache(
            gateway,
            embedder=embedder,
            redis=redis,
            tracer=tracer,
            policies=lambda: policies.current().cache,
            registry=registry,
        ),
        router=Router(gateway, embedder, registry),
        retrieval=Retrieval(gateway, redis, registry),
        proxy=Proxy(gateway, metrics, random.Random()),
    )
    handler = Handler(tracer, policies, metrics)

    @contextlib.asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with contextlib.AsyncExitStack() as stack:
            await stack.enter_async_context(exporter.running(open_sender(export_settings)))
            await stack.enter_async_context(policies.polling())
            await stack.enter_async_context(pipeline.proxy.running())
            stack.callback(embedder.close)
            for part in (redis, pipeline.edge, pipeline.cache, pipeline.retrieval):
                await part.start()
                stack.push_async_callback(part.close)
            await pipeline.router.start()
            stack.enter_context(garbage.brief_pauses())
            yield

    async def readiness() -> dict[str, str]:
        """The gateway serves without any of these, so they are notes and not conditions."""
        notes = {
            "span_export": exporter.problem or "ok",
            "policy": policies.problem or "ok",
            **pipeline.cache.notes,
        }
        return notes | ({"redis": "ok" if redis.up else "down: using local state"} if redis.client else {})

    async def identify(request: Request) -> Identity:
        call: Call = request.scope["call"]
        await pipeline.edge.authenticate(call)
        return call.identity

    app = GatewayApp(_hot_routes(handler, pipeline), functools.partial(handler.open, Chat()), lifespan)
    app.include_router(health_routes(registry, readiness))
    app.include_router(catalogue.router(gateway.models, identify))
    app.include_router(cache_routes.router(pipeline.cache, pipeline.retrieval, gateway, identify))
    return app


def _hot_routes(handler: Handler, pipeline: Pipeline) -> dict[tuple[str, str], ASGIApp]:
    routes: dict[tuple[str, str], ASGIApp] = {
        ("POST", f"/v1{protocol.path}"): functools.partial(handler.handle, pipeline.answer, protocol)
        for protocol in (Chat(), Responses(), Messages(), Embeddings())
    }
    return routes | {("GET", "/v1/intent"): functools.partial(handler.handle, pipeline.intent, Chat())}
