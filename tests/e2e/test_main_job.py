"""From a real client, through real processes, to a named culprit."""

import json
import math
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import openai
import pytest
from opentelemetry import propagate
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter as GrpcExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter as HttpExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from tests.support import wire
from tests.support.gateway import KEY, QUESTION, settings_for
from tests.support.stack import Stack
from tests.support.upstream import Upstream, stream
from tests.support.waiting import wait_for

BUDGETS = """
interactions:
  - name: support-chat
    owner: support
    ttft: 1000ms
    total: 20s
    stages:
      - {name: auth, span: auth, budget: 100ms, owner: identity}
      - {name: first-token, span: "chat *", phase: first_token, budget: 700ms, owner: inference}
      - {name: generation, span: "chat *", phase: generation, budget: 1s, owner: decoding}
"""


def planted(request):
    number = int(request.body.get("user", 1))
    first_token_s = 2.5 if number % 10 == 3 else 0.02
    generation_s = 4 if number % 10 == 7 else 0.02
    first, last = wire.chunk(content="Hello"), wire.chunk(content=" there.")
    return stream(wire.ROLE, first_token_s, first, generation_s, last, wire.STOP, wire.DONE)


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with (
        Upstream(planted) as upstream,
        Stack(tmp_path_factory.mktemp("stack"), {"gateway": settings_for(upstream)}, BUDGETS) as stack,
    ):
        yield stack


@pytest.fixture(scope="module")
def client(stack):
    with openai.OpenAI(base_url=f"{stack.gateway_url}/v1", api_key=KEY, max_retries=0) as client:
        list(client.chat.completions.create(model="chat", messages=QUESTION, stream=True))
        yield client


def test_a_late_first_token_is_blamed_and_long_generation_is_not(stack, client):
    def ttft_ms(number):
        start = time.perf_counter()
        chunks = client.chat.completions.create(
            model="chat",
            messages=QUESTION,
            stream=True,
            user=str(number),
            extra_headers={"X-Tailspan-Interaction": "support-chat"},
        )
        texts_at = [
            time.perf_counter() for chunk in chunks if chunk.choices and chunk.choices[0].delta.content
        ]
        return (texts_at[0] - start) * 1000

    with ThreadPoolExecutor(12) as pool:
        seen = sorted(pool.map(ttft_ms, range(120)))
    stack.report_of("support-chat", 120)

    (report,) = json.loads(stack.run("report", "--json").stdout)["interactions"]
    ttft = report["ttft"]
    assert (report["requests"], ttft["status"], report["total"]["status"]) == (120, "critical", "ok")
    assert (ttft["stages"][0]["name"], ttft["stages"][0]["owner"]) == ("first-token", "inference")
    assert ttft["stages"][0]["overrun_ms"] > 0.9 * ttft["overrun_ms"]
    for percentile in (95, 99):
        by_the_client = seen[math.ceil(percentile * len(seen) / 100) - 1]
        assert 0.85 * by_the_client <= ttft[f"p{percentile}_ms"] <= by_the_client

    checked = stack.run("report", "--check")
    assert checked.returncode == 1
    assert "first-token (owner: inference) accounts for" in checked.stdout.splitlines()[0]


@pytest.mark.parametrize("transport", ["http", "grpc"])
def test_an_apps_spans_join_the_gateways_in_one_trace(stack, client, transport):
    exporters = {
        "http": lambda: HttpExporter(f"{stack.collector_url}/v1/traces"),
        "grpc": lambda: GrpcExporter(stack.grpc_address, insecure=True),
    }
    tracing = TracerProvider(resource=Resource({"service.name": "chat-api"}))
    tracing.add_span_processor(BatchSpanProcessor(exporters[transport]()))
    with tracing.get_tracer("app").start_as_current_span("POST /chat") as span:
        headers = {}
        propagate.inject(headers)
        list(
            client.chat.completions.create(
                model="chat", messages=QUESTION, stream=True, extra_headers=headers
            )
        )
    tracing.shutdown()

    def whole_trace():
        reply = httpx.get(f"{stack.api_url}/api/v1/traces/{span.context.trace_id:032x}", timeout=60)
        rows = reply.json()["traces"][0]["waterfall"] if reply.is_success else []
        return len(rows) > 1 and {(row["depth"], row["service"], row["name"]) for row in rows}

    assert wait_for(whole_trace, every_s=0.2) >= {
        (0, "chat-api", "POST /chat"),
        (1, "tailspan-gateway", "POST /v1/chat/completions"),
        (2, "tailspan-gateway", "auth"),
        (2, "tailspan-gateway", "chat model-u0"),
    }
