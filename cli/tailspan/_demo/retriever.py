"""A simulated retrieval service, traced with the stock OpenTelemetry SDK. The incident happens here."""

import asyncio
import random

from aiohttp import web
from opentelemetry import propagate, trace

from tailspan_core import names

SERVICE = "simulated-search"
SLOW_REGION = "eu-west-1"
_REGIONS = {"us-east-1": 45, "us-west-2": 20, SLOW_REGION: 20, "ap-south-1": 15}
_INCIDENT_DELAY_S = 1.9


class Retriever:
    def __init__(self, rng: random.Random, tracer: trace.Tracer) -> None:
        self.in_incident = False
        self._rng = rng
        self._tracer = tracer

    async def search(self, request: web.Request) -> web.Response:
        region = self._rng.choices(list(_REGIONS), weights=list(_REGIONS.values()))[0]
        delay_s = _INCIDENT_DELAY_S if self.in_incident and region == SLOW_REGION else 0
        caller = propagate.extract(request.headers)
        with self._tracer.start_as_current_span(
            "POST /search", caller, trace.SpanKind.SERVER, {names.REGION: region}
        ):
            await self._work("embed", 0.01)
            await self._work("vector.query", 0.04 + delay_s)
            await self._work("rerank", 0.025)
        return web.json_response({"documents": [{"id": "help", "text": "A simulated help page."}]})

    async def _work(self, span: str, median_s: float) -> None:
        with self._tracer.start_as_current_span(span):
            await asyncio.sleep(median_s * self._rng.lognormvariate(0, 0.12))
