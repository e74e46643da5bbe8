"""OTLP as exporters speak it, into a real store."""

import gzip
import json
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor

import grpc
import httpx
import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter as GrpcExporter
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter as HttpExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import Link, SpanKind, StatusCode

from tailspan_collector.formats import to_otlp
from tailspan_collector.formats.otlp_protobuf import from_otlp
from tests.support.collector import PROTOBUF, one_span_request, run_collector, some_spans
from tests.support.store import fresh_store, span_count
from tests.support.waiting import wait_for

JSON = "application/json"


@pytest.fixture(scope="module")
def shared_store():
    with fresh_store() as opened:
        yield opened


@pytest.fixture
def store(shared_store):
    shared_store.command("TRUNCATE TABLE spans")
    return shared_store


@pytest.fixture(scope="module")
def collector(shared_store):
    with run_collector(shared_store) as running:
        yield running


def stored(store, columns):
    return [tuple(row) for row in store.query(f"SELECT {columns} FROM spans FINAL ORDER BY StartNs, SpanId")]


def json_request(*spans):
    return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]})


EXPORTERS = {
    "http": lambda to: HttpExporter(f"{to.url}/v1/traces"),
    "http gzip": lambda to: HttpExporter(f"{to.url}/v1/traces", compression=Compression.Gzip),
    "http deflate": lambda to: HttpExporter(f"{to.url}/v1/traces", compression=Compression.Deflate),
    "grpc": lambda to: GrpcExporter(to.grpc_address, insecure=True),
    "grpc gzip": lambda to: GrpcExporter(to.grpc_address, insecure=True, compression=grpc.Compression.Gzip),
}


@pytest.mark.parametrize("exporter", EXPORTERS)
def test_the_stock_exporters_spans_are_stored_whole(collector, store, exporter):
    provider = TracerProvider(resource=Resource({"service.name": "chat-api"}))
    provider.add_span_processor(BatchSpanProcessor(EXPORTERS[exporter](collector)))
    tracer = provider.get_tracer("chat", "1.2")
    with tracer.start_as_current_span("POST /chat", kind=SpanKind.SERVER) as root:
        attributes = {"tokens": 25, "ttft": 0.5, "cached": False, "reasons": ["stop", "länge"]}
        with tracer.start_span("chat m", attributes=attributes, links=[Link(root.context)]) as child:
            child.add_event("first token", {"index": 0})
            child.set_status(StatusCode.ERROR, "cut off")
    provider.shutdown()

    root_id = f"{root.context.span_id:016x}"
    assert stored(
        store, "ServiceName, SpanName, SpanKind, ParentSpanId, StatusCode, EndNs, ScopeVersion"
    ) == [
        ("chat-api", "POST /chat", "Server", "", "Unset", root.end_time, "1.2"),
        ("chat-api", "chat m", "Internal", root_id, "Error", child.end_time, "1.2"),
    ]
    assert stored(store, "SpanAttributes, Events.Name, Links.SpanId")[1] == (
        {"tokens": "25", "ttft": "0.5", "cached": "false", "reasons": '["stop","länge"]'},
        ["first token"],
        [root_id],
    )


def test_json_ids_are_hex_and_its_integers_keep_every_digit(collector, store):
    span = {
        "traceId": "5B8EFFF798038103D269B633813FC60C",
        "spanId": "eee19b7ec3c1b174",
        "startTimeUnixNano": 1777555053780274701,
        "endTimeUnixNano": "1777555053780274703",
        "attributes": [{"key": "tokens", "value": {"intValue": "25"}}],
        "addedInALaterVersion": {"a": 1},
    }
    body = gzip.compress(json_request(span).encode())
    reply = collector.post(body, "Application/JSON; charset=utf-8", {"Content-Encoding": "gzip"})
    assert (reply.status_code, reply.headers["content-type"], reply.json()) == (200, JSON, {})
    assert stored(store, "TraceId, SpanId, StartNs, EndNs, SpanAttributes") == [
        (span["traceId"].lower(), span["spanId"], 1777555053780274701, 1777555053780274703, {"tokens": "25"})
    ]


@pytest.mark.parametrize("nested", [False, True])
def test_a_value_reads_the_same_from_a_file_as_from_the_store(collector, store, nested):
    request, span = one_span_request()
    scalars = [
        *(
            {"double_value": number}
            for number in (2.0, -0.0, 0.1, 1e-7, 1.5e-5, 1e16, 1e21, 1e300, -2.5e-300)
        ),
        *({"double_value": float(name)} for name in ("nan", "inf", "-inf")),
        {"int_value": -(2**63)},
        {"bool_value": True},
        {"bytes_value": b"\0\xff"},
        {"string_value": 'a "b" \\ / \n é 😀'},
        {"string_value": ""},
        {},
    ]
    values = [*scalars, {"array_value": {"values": scalars}}]
    if nested:
        pair = {"key": "inner", "value": {"array_value": {"values": [{"array_value": {}}, {"int_value": 1}]}}}
        values += [{"kvlist_value": {"values": [pair]}}, {"array_value": {}}]
    for number, value in enumerate(values):
        span.attributes.add(key=str(number), value=value)

    assert collector.post(request.SerializeToString()).status_code == 200
    [(attributes,)] = stored(store, "SpanAttributes")
    assert attributes == from_otlp(request.SerializeToString())[0].attributes
    if nested:
        assert list(attributes.values())[-2:] == ['{"inner":[[],1]}', "[]"]


def test_a_resent_span_counts_once_and_new_ones_beside_it_are_kept(collector, store):
    spans = some_spans(5)
    for batch in (spans[:3], spans[:3], spans[2:]):
        assert collector.post(to_otlp(batch)).status_code == 200
    assert span_count(store) == 5


def test_bad_spans_are_refused_in_a_partial_success_and_the_rest_kept(collector, store):
    spans = some_spans(5)
    spans[0].trace_id, spans[1].span_id, spans[2].parent_id = "0" * 32, "abcd", "12"
    for reply in (collector.post(to_otlp(spans)).content, collector.call(to_otlp(spans))):
        partial = ExportTraceServiceResponse.FromString(reply).partial_success
        assert partial.rejected_spans == 3
        assert "a span id must be 8 bytes" in partial.error_message
    assert stored(store, "SpanId") == [(spans[3].span_id,), (spans[4].span_id,)]


def test_a_partial_success_in_json_is_json(collector, store):
    good = {"traceId": "ab" * 16, "spanId": "cd" * 8}
    reply = collector.post(json_request(good, {**good, "traceId": "not hex"}), JSON)
    assert reply.json()["partialSuccess"]["rejectedSpans"] == "1"
    assert span_count(store) == 1


def test_a_span_that_ends_before_it_starts_is_stored_for_reports_to_count(collector, store):
    [span] = some_spans(1)
    span.end_ns = 0
    assert collector.post(to_otlp([span])).content == b""
    assert stored(store, "StartNs, EndNs") == [(span.start_ns, 0)]


@pytest.mark.parametrize(("body", "content_type"), [(b"", PROTOBUF), (b"{}", JSON)])
def test_an_empty_request_succeeds(collector, body, content_type):
    assert collector.post(body, content_type).status_code == 200


def test_an_undecodable_request_gets_a_status_in_its_own_type(collector):
    reply = collector.post(b"\x0a\xff\xff")
    assert (reply.status_code, reply.headers["content-type"]) == (400, PROTOBUF)
    assert "not an OTLP trace request" in Status.FromString(reply.content).message

    reply = collector.post('{"resourceSpans": [', JSON)
    assert (reply.status_code, reply.json()["code"]) == (400, 3)
    assert "cut short" in reply.json()["message"]

    with pytest.raises(grpc.RpcError) as failure:
        collector.call(b"\x0a\xff\xff")
    assert failure.value.code() == grpc.StatusCode.INVALID_ARGUMENT


@pytest.mark.parametrize(
    ("body", "content_type", "encoding", "status"),
    [
        (b"{}", "text/plain", "identity", 415),
        (b"{}", JSON, "br", 415),
        (b"{}", JSON, "gzip", 400),
        (gzip.compress(b"{}")[:-6], JSON, "gzip", 400),
        (gzip.compress(b"{") + gzip.compress(b"}"), JSON, "GZIP", 200),
        (zlib.compress(b"{}"), JSON, "deflate", 200),
        (b"[]", JSON, "identity", 400),
        (b'{"resourceSpans": 5}', JSON, "identity", 400),
        (b'{"data": [{"traceID": "a", "spans": []}]}', JSON, "identity", 200),
    ],
    ids=range(9),
)
def test_types_and_encodings(collector, body, content_type, encoding, status):
    assert collector.post(body, content_type, {"Content-Encoding": encoding}).status_code == status


def test_metrics_and_logs_are_told_that_they_are_not_stored(collector):
    for path in ("/v1/metrics", "/v1/logs", "/v1/traces"):
        reply = collector.post('{"resourceLogs": []}', JSON, path=path)
        assert reply.is_client_error
        assert "traces only" in reply.json()["message"]
    with pytest.raises(grpc.RpcError) as failure:
        collector.call(b"", "/opentelemetry.proto.collector.logs.v1.LogsService/Export")
    assert failure.value.code() == grpc.StatusCode.UNIMPLEMENTED
    assert "traces only" in failure.value.details()


def test_a_wrong_path_or_method_names_the_right_one(collector):
    assert "POST /v1/traces" in collector.post("{}", JSON, path="/").json()["message"]
    assert httpx.get(f"{collector.url}/v1/traces").status_code == 405


def test_grpc_takes_a_message_past_its_usual_four_mebibytes(collector, store):
    collector.call(to_otlp(some_spans(90, attributes={"prompt": "x" * 100_000})))
    assert span_count(store) == 90


def test_dozens_of_senders_wait_for_shared_commits_and_a_bad_one_fails_alone(collector, store):
    commits = collector.metric("tailspan_collector_commit_seconds_count")
    spans = collector.metric("tailspan_collector_stored_spans_total")
    bodies = [to_otlp(some_spans(20, trace)) for trace in range(1, 49)]
    bodies[7] = bodies[7][:-3]
    with ThreadPoolExecutor(48) as senders:
        statuses = [reply.status_code for reply in senders.map(collector.post, bodies)]
    assert statuses == [400 if number == 7 else 200 for number in range(48)]
    assert span_count(store) == collector.metric("tailspan_collector_stored_spans_total") - spans == 47 * 20
    assert collector.metric("tailspan_collector_commit_seconds_count") - commits < 47
    assert collector.metric("tailspan_collector_waiting_bytes") == 0


def test_it_is_healthy_and_ready(collector):
    assert [httpx.get(collector.url + path).status_code for path in ("/healthz", "/readyz")] == [200, 200]


def test_past_the_bound_on_waiting_bytes_senders_are_told_to_retry(store, monkeypatch):
    released, insert = threading.Event(), store.insert_otlp
    monkeypatch.setattr(store, "insert_otlp", lambda protobuf: released.wait(120) and insert(protobuf))
    first, second = (to_otlp(some_spans(1, trace, attributes={"text": "x" * 6000})) for trace in (1, 2))
    with (
        run_collector(store, max_body="8KB", max_waiting="10KB") as collector,
        ThreadPoolExecutor() as thread,
    ):
        held = thread.submit(collector.post, first)
        try:
            wait_for(lambda: collector.metric("tailspan_collector_waiting_bytes") == len(first))
            assert collector.post(second).status_code == 503
            assert (
                collector.post(gzip.compress(second), headers={"Content-Encoding": "gzip"}).status_code == 503
            )
            with pytest.raises(grpc.RpcError) as failure:
                collector.call(second)
            assert failure.value.code() == grpc.StatusCode.UNAVAILABLE
        finally:
            released.set()
        assert (held.result().status_code, collector.post(second).status_code) == (200, 200)
    assert span_count(store) == 2
