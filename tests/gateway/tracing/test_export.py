"""Span export through a running gateway, under the standard OTEL_* settings."""

import gzip
import zlib
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc

from tailspan_collector.formats.otlp_protobuf import from_otlp
from tailspan_core import names
from tailspan_core.config import Config
from tailspan_core.errors import ConfigError
from tailspan_gateway.app import create_app
from tailspan_gateway.tracing.settings import read_export_settings
from tests.support.gateway import run_gateway, settings_for
from tests.support.upstream import HANG, Script, Upstream
from tests.support.waiting import wait_for

TRACE_ID, PARENT_ID = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
DROPPED, QUEUED = "tailspan_gateway_spans_dropped_total", "tailspan_gateway_spans_queued"


@pytest.fixture(scope="module")
def settings():
    with Upstream() as upstream:
        yield settings_for(upstream)


@pytest.fixture
def receiver():
    with Upstream(Script([])) as receiver:
        yield receiver


def test_a_callers_trace_is_continued_and_passed_upstream():
    headers = {"traceparent": f"00-{TRACE_ID}-{PARENT_ID}-01", "tracestate": "ot=th:8"}
    with Upstream() as upstream, run_gateway(settings_for(upstream)) as gateway:
        request, *steps = gateway.trace(gateway.chat(headers, stream=True))
    assert (request.trace_id, request.parent_id, request.trace_state) == (TRACE_ID, PARENT_ID, "ot=th:8")
    assert (request.service, request.name, request.kind) == (
        names.GATEWAY_SERVICE,
        "POST /v1/chat/completions",
        "Server",
    )
    assert [span.name for span in steps] == ["auth", "shape", "cache", "route", "chat model-u0"]
    for span in steps:
        assert span.parent_id == request.span_id
        assert request.start_ns <= span.start_ns <= span.end_ns <= request.end_ns
    assert upstream.requests[0].headers["traceparent"] == f"00-{TRACE_ID}-{steps[-1].span_id}-01"
    assert upstream.requests[0].headers["tracestate"] == "ot=th:8"


@pytest.mark.parametrize(
    ("compression", "decompress"), [("gzip", gzip.decompress), ("deflate", zlib.decompress)]
)
def test_endpoint_headers_compression_and_resource(settings, receiver, monkeypatch, compression, decompress):
    monkeypatch.setenv("OTEL_RESOURCE_ATTRIBUTES", "cloud.region=eu-west-1,service.version=7")
    environment = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"{receiver.url}/otlp/",
        "OTEL_EXPORTER_OTLP_HEADERS": "x-team=a%20b,X-Key=k",
        "OTEL_EXPORTER_OTLP_TRACES_COMPRESSION": compression,
    }
    with run_gateway(
        settings, environment=environment, access={"tokens": [{"token": "t", "role": "ingest"}]}
    ) as gateway:
        gateway.chat()
    [sent] = receiver.requests
    assert (sent.path, sent.headers["x-team"], sent.headers["x-key"]) == ("/otlp/v1/traces", "a b", "k")
    assert "authorization" not in sent.headers
    resource = from_otlp(decompress(sent.raw))[0].resource
    assert (resource["cloud.region"], resource["service.version"]) == ("eu-west-1", "7")


def test_the_projects_own_collector_gets_the_ingest_token():
    config = Config.model_validate({"access": {"tokens": [{"token": "t", "role": "ingest"}]}})
    for environment in ({}, {"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": "http://127.0.0.1:4318/v1/traces"}):
        found = read_export_settings(config, environment)
        assert (found.endpoint, found.headers) == (
            "http://127.0.0.1:4318/v1/traces",
            {"authorization": "Bearer t"},
        )


def test_grpc(settings):
    calls = []

    class Service(trace_service_pb2_grpc.TraceServiceServicer):
        def Export(self, request, context):
            calls.append((from_otlp(request.SerializeToString()), dict(context.invocation_metadata())))
            return trace_service_pb2.ExportTraceServiceResponse(partial_success={"rejected_spans": 2})

    server = grpc.server(ThreadPoolExecutor(1))
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(Service(), server)
    environment = {
        "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc",
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}",
        "OTEL_EXPORTER_OTLP_HEADERS": "x-team=a",
        "OTEL_EXPORTER_OTLP_COMPRESSION": "gzip",
    }
    server.start()
    try:
        with run_gateway(settings, environment=environment) as gateway:
            reply = gateway.chat()
            wait_for(lambda: gateway.metric(DROPPED) == 2)
    finally:
        server.stop(None)
    [(spans, metadata)] = calls
    assert (spans[0].trace_id, metadata["x-team"]) == (reply.headers[names.TRACE_ID_HEADER], "a")


def test_an_export_that_times_out_is_sent_again(settings, receiver):
    receiver.script = lambda _: Script([HANG] if len(receiver.requests) == 1 else [])
    environment = {"OTEL_EXPORTER_OTLP_ENDPOINT": receiver.url, "OTEL_EXPORTER_OTLP_TIMEOUT": "0.3"}
    with run_gateway(settings, environment=environment) as gateway:
        gateway.chat()
        wait_for(lambda: gateway.metric("tailspan_gateway_spans_exported_total"))
    assert read_export_settings(Config(), environment).timeout_s == 0.3
    assert receiver.requests[0].raw == receiver.requests[-1].raw


def test_the_sampler_decides_by_trace_id(settings, monkeypatch):
    monkeypatch.setenv("OTEL_TRACES_SAMPLER", "traceidratio")
    monkeypatch.setenv("OTEL_TRACES_SAMPLER_ARG", "0.5")
    low, high = "1" * 32, "f" * 32
    with run_gateway(settings) as gateway:
        for trace_id in (high, low):
            gateway.chat({"traceparent": f"00-{trace_id}-{PARENT_ID}-01"}).raise_for_status()
    assert {span.trace_id for span in gateway.spans()} == {low}


def test_with_the_collector_down_it_serves_on_counts_what_it_drops_and_later_sends_the_rest(settings):
    with run_gateway(settings, environment={"OTEL_BSP_MAX_QUEUE_SIZE": "30"}) as gateway:
        gateway.backend.up = False
        assert all(gateway.chat().status_code == 200 for _ in range(12))
        assert (gateway.metric(QUEUED), gateway.metric(DROPPED)) == (30, 42)
        wait_for(lambda: gateway.http.get("/readyz").raise_for_status().json()["span_export"] != "ok")
        gateway.backend.up = True
        wait_for(lambda: len(gateway.spans()) == 30)


def test_stopping_sends_what_is_queued_though_the_first_try_fails(settings, receiver):
    receiver.script = lambda _: Script([], 200 if len(receiver.requests) > 2 else 503)
    environment = {"OTEL_EXPORTER_OTLP_ENDPOINT": receiver.url, "OTEL_BSP_SCHEDULE_DELAY": "3600000"}
    with run_gateway(settings, environment=environment) as gateway:
        gateway.chat()
        assert receiver.requests == []
    assert [len(from_otlp(request.raw)) for request in receiver.requests] == [6, 6, 6]


def test_a_batch_that_is_refused_for_good_is_dropped(settings, receiver):
    receiver.script = Script([], 400)
    with run_gateway(settings, environment={"OTEL_EXPORTER_OTLP_ENDPOINT": receiver.url}) as gateway:
        gateway.chat()
        wait_for(lambda: gateway.metric(DROPPED) == 6)
    assert len(receiver.requests) == 1


@pytest.mark.parametrize(
    ("name", "value"),
    [("PROTOCOL", "http/json"), ("COMPRESSION", "zip"), ("TIMEOUT", "soon"), ("ENDPOINT", "collector:4318")],
)
def test_a_wrong_setting_stops_start_up_and_is_named(name, value):
    with pytest.raises(ConfigError, match=f"OTEL_EXPORTER_OTLP_{name}"):
        create_app(Config(), {f"OTEL_EXPORTER_OTLP_{name}": value})
