"""One HTTP server for the simulated provider and retriever."""

import contextlib
import random
import socket
from collections.abc import AsyncIterator

from aiohttp import web
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from tailspan._demo.provider import Provider
from tailspan._demo.retriever import SERVICE, Retriever
from tailspan_core import names
from tailspan_core.config import Config

_EXPORT_EVERY_MS = 250


@contextlib.asynccontextmanager
async def simulated_backends(
    listener: socket.socket, config: Config, rng: random.Random
) -> AsyncIterator[Retriever]:
    token = config.access.ingest_token
    exporter = OTLPSpanExporter(
        f"{config.collector.base_url}/v1/traces",
        headers={"Authorization": f"Bearer {token}"} if token else None,
    )
    tracing = TracerProvider(resource=Resource({names.SERVICE_NAME: SERVICE}))
    tracing.add_span_processor(BatchSpanProcessor(exporter, schedule_delay_millis=_EXPORT_EVERY_MS))
    retriever = Retriever(rng, tracing.get_tracer(SERVICE))

    app = web.Application()
    app.router.add_post("/v1/chat/completions", Provider(rng).chat)
    app.router.add_post("/search", retriever.search)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        yield retriever
    finally:
        await runner.cleanup()
        tracing.shutdown()
