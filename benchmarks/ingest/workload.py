"""The requests that every contender is given, and how they are sent."""

import asyncio
import random
import time
from collections.abc import Sequence
from typing import NamedTuple

import aiohttp
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

SPANS_A_REQUEST = 512
_NAMES = ("POST /chat", "auth", "cache", "route", "retrieval", "vector.query", "chat small", "render")
_REGIONS = ("eu-west-1", "us-east-1", "ap-south-1")


class Result(NamedTuple):
    spans: int
    wall_s: float
    cpu_s: float


def request_bodies(count: int, spans: int = SPANS_A_REQUEST, seed: int = 0) -> list[bytes]:
    """Traces of eight spans, each with six attributes. No id is used twice."""
    rng, now_ns = random.Random(seed), time.time_ns()
    request = ExportTraceServiceRequest()
    batch = request.resource_spans.add()
    batch.resource.attributes.add(key="service.name").value.string_value = "chat-api"
    group = batch.scope_spans.add()
    for number in range(spans):
        span = group.spans.add(name=_NAMES[number % len(_NAMES)], kind=1 if number % len(_NAMES) else 2)
        span.attributes.add(key="http.request.method").value.string_value = "POST"
        span.attributes.add(key="http.route").value.string_value = "/chat"
        span.attributes.add(key="cloud.region").value.string_value = rng.choice(_REGIONS)
        span.attributes.add(key="user.id").value.string_value = f"user-{rng.randrange(10_000)}"
        span.attributes.add(key="http.response.status_code").value.int_value = 200
        span.attributes.add(key="payload.bytes").value.int_value = rng.randrange(4096)

    bodies = []
    for _ in range(count):
        for number, span in enumerate(group.spans):
            span.span_id = rng.randbytes(8)
            if number % len(_NAMES) == 0:
                root, span.trace_id = span, rng.randbytes(16)
            else:
                span.trace_id, span.parent_span_id = root.trace_id, root.span_id
            span.start_time_unix_nano = now_ns - rng.randrange(60 * 10**9)
            span.end_time_unix_nano = span.start_time_unix_nano + rng.randrange(10**9)
        bodies.append(request.SerializeToString())
    return bodies


def send(url: str, bodies: Sequence[bytes], senders: int, pause_s: float = 0) -> list[float]:
    """Each sender waits for one reply before its next request. Gives the time to each acknowledgement."""
    remaining, waits_s = iter(bodies), []

    async def sender(session: aiohttp.ClientSession) -> None:
        for body in remaining:
            started_s = time.perf_counter()
            async with session.post(f"{url}/v1/traces", data=body, raise_for_status=True) as reply:
                await reply.read()
            waits_s.append(time.perf_counter() - started_s)
            await asyncio.sleep(pause_s)

    async def send_all() -> None:
        async with aiohttp.ClientSession(headers={"Content-Type": "application/x-protobuf"}) as session:
            await asyncio.gather(*(sender(session) for _ in range(senders)))

    asyncio.run(send_all())
    return waits_s
