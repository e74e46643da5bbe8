"""Spans for the dashboard to show: traffic with one slow stage, and evidence for the cache's tuner."""

import random
import time
from dataclasses import dataclass

import httpx

from tailspan_collector.formats import to_otlp
from tailspan_core import names
from tailspan_core.evidence import Check
from tailspan_core.records.cache import COSINE, PASSES_LEARNED, PASSES_STRICT
from tailspan_core.spans import NS_PER_MS, NS_PER_S, Span


@dataclass(frozen=True)
class Incident:
    """Every tenth request waits five seconds for the culprit span."""

    request: str = "POST /chat"
    culprit: str = "vector.query"
    service: str = "search-api"
    region: str = "eu-west-1"
    requests: int = 200

    def send(self, collector_url, token=None):
        chance = random.Random(self.request)
        first_ns = time.time_ns() - 120 * NS_PER_S
        starts = [first_ns + index * 100 * NS_PER_S // self.requests for index in range(self.requests)]
        spans = [
            span for index, start in enumerate(starts) for span in self._trace(chance, start, index % 10 == 0)
        ]
        _post(collector_url, spans, token)

    def _trace(self, chance, start_ns, slow):
        trace_id = chance.randbytes(16).hex()
        region = {names.REGION: self.region if slow else "us-east-1"}

        def span(parent, name, from_ms, to_ms, service="chat-api", **more):
            times = (start_ns + round(ms * NS_PER_MS) for ms in (from_ms, to_ms))
            parent_id = parent.span_id if parent else ""
            return Span(trace_id, chance.randbytes(8).hex(), parent_id, service, name, *times, **more)

        found_ms = 10 + chance.uniform(80, 120) + (5000 if slow else 0)
        end_ms = found_ms + chance.uniform(800, 900)
        root = span(None, self.request, 0, end_ms + 2, kind="Server", attributes=region)
        retrieval = span(root, "retrieval", 10, found_ms, kind="Client")
        model = {names.OPERATION: "chat", names.REQUEST_MODEL: "small", names.FIRST_CHUNK_S: "0.3"}
        return [
            root,
            span(root, "auth", 1, 9),
            retrieval,
            span(retrieval, self.culprit, 12, found_ms - 2, self.service, kind="Server", attributes=region),
            span(root, "chat small", found_ms, end_ms, kind="Client", attributes=model),
        ]


def send_cache_evidence(collector_url, interaction, checks=600):
    """Verdicts by which a match is right from a cosine of 0.88, and often wrong below it."""
    chance, now_ns = random.Random(interaction), time.time_ns()
    spans = []
    for index in range(checks):
        cosine = chance.uniform(0.8, 1)
        features = {COSINE: cosine, PASSES_STRICT: 1, PASSES_LEARNED: 1}
        check = Check(features, cosine > 0.88 or chance.random() < 0.5, "miss", 1, 1, 0, 0.8)
        attributes = {key: str(value).lower() for key, value in check.attributes().items()}
        attributes |= {names.CACHE_INTERACTION: interaction, names.ENCODER_SHA256: "0" * 64}
        ids, at_ns = (chance.randbytes(16).hex(), chance.randbytes(8).hex(), ""), now_ns - index * NS_PER_MS
        spans.append(
            Span(*ids, names.GATEWAY_SERVICE, names.CACHE_CHECK_SPAN, at_ns, at_ns, attributes=attributes)
        )
    _post(collector_url, spans)


def _post(collector_url, spans, token=None):
    headers = {"Content-Type": "application/x-protobuf"} | (
        {"Authorization": f"Bearer {token}"} if token else {}
    )
    httpx.post(
        f"{collector_url}/v1/traces", content=to_otlp(spans), headers=headers, timeout=60
    ).raise_for_status()
