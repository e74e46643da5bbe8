"""Each file format, on traces written here."""

import base64
import codecs
import gzip
import json

import pytest
from google.protobuf import json_format
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tailspan_collector.formats import read_spans, to_otlp
from tailspan_collector.formats.files import parse_spans
from tailspan_core.errors import InputError, TooLargeError
from tailspan_core.spans import Event, Link, Span

TRACE = "5b8efff798038103d269b633813fc60c"
START_NS = 1_777_555_053_780_274_701
SPAN = Span(
    *(TRACE, "eee19b7ec3c1b174", "eee19b7ec3c1b173", "café", "GET /", START_NS, START_NS + 7),
    kind="Server",
    status="Error",
    status_message="timed out",
    attributes={"tokens": "25"},
    resource={"service.name": "café"},
    events=(Event(START_NS + 3, "token", {}),),
    links=(Link(TRACE, "ab" * 8, "", {}),),
    trace_state="ot=th:8",
    scope_name="http",
    scope_version="1.0",
)
RAW = {
    "traceId": TRACE.upper(),
    "spanId": SPAN.span_id,
    "parentSpanId": SPAN.parent_id,
    "traceState": "ot=th:8",
    "name": "GET /",
    "kind": 2,
    "startTimeUnixNano": START_NS,
    "endTimeUnixNano": str(START_NS + 7),
    "attributes": [{"key": "tokens", "value": {"intValue": "25"}}],
    "events": [{"timeUnixNano": START_NS + 3, "name": "token"}],
    "links": [{"traceId": TRACE, "spanId": "ab" * 8}],
    "status": {"code": 2, "message": "timed out"},
}
RESOURCE = {"attributes": [{"key": "service.name", "value": {"stringValue": "café"}}]}
SCOPE = {"name": "http", "version": "1.0"}
PROTOBUF = to_otlp([SPAN])


def otlp(**changes):
    group = {"scope": SCOPE, "spans": [{**RAW, **changes}]}
    return {"resourceSpans": [{"resource": RESOURCE, "scopeSpans": [group]}]}


def parse(document):
    return parse_spans(json.dumps(document).encode())


def stock_json(**options):
    return json_format.MessageToJson(ExportTraceServiceRequest.FromString(PROTOBUF), **options).encode()


LINE, PRETTY = json.dumps(otlp(), ensure_ascii=False), json.dumps(otlp(), ensure_ascii=False, indent=2)
TEMPO = {
    "resource": RESOURCE,
    "instrumentationLibrarySpans": [{"instrumentationLibrary": SCOPE, "spans": [RAW]}],
}
SAVED = {
    "json": (LINE.encode(), 1),
    "a line feed first": (f"\n{LINE}".encode(), 1),
    "bom and crlf": (PRETTY.replace("\n", "\r\n").encode("utf-8-sig"), 1),
    "powershell": (PRETTY.encode("utf-16"), 1),
    "utf-16 with no bom": (PRETTY.encode("utf-16-be"), 1),
    "lines with gaps": (f"{LINE}\r\n\r\n{LINE}\n  \n".encode(), 2),
    "lines among other signals": (f'{{"resourceMetrics": []}}\n{LINE}\n{{}}\n'.encode(), 1),
    "joined with cat": (PRETTY.encode("utf-8-sig") * 2, 2),
    "an array of requests": (f"[{LINE},{LINE}]".encode(), 2),
    "a time with an exponent": (LINE.replace(f": {START_NS}", ": 1.777555053780274701e18").encode(), 1),
    "base64 ids and enum names": (stock_json(), 1),
    "snake case": (stock_json(preserving_proto_field_name=True), 1),
    "tempo v1": (json.dumps({"batches": [TEMPO]}).encode(), 1),
    "tempo v2": (f'{{"trace": {LINE}, "metrics": {{}}}}'.encode(), 1),
    "jaeger v3": (f'{{"result": {LINE}}}'.encode(), 1),
    "protobuf": (PROTOBUF, 1),
    "protobuf joined": (PROTOBUF * 2, 2),
    "protobuf with lengths": ((len(PROTOBUF).to_bytes(4, "big") + PROTOBUF) * 3, 3),
}


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
@pytest.mark.parametrize("form", SAVED)
def test_otlp_reads_the_same_however_it_was_saved(tmp_path, form, pack):
    content, copies = SAVED[form]
    (tmp_path / "trace").write_bytes(pack(content))
    assert read_spans([tmp_path / "trace"]) == [SPAN] * copies


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("A", "000000000000000a"),
        (" 00f067aa0ba902b7 ", "00f067aa0ba902b7"),
        (base64.urlsafe_b64encode(b"\xff" * 8).decode().rstrip("="), "f" * 16),
        ("12345678901", "0000012345678901"),
    ],
)
def test_ids_in_files_may_be_loosely_written(written, read):
    assert parse(otlp(spanId=written))[0].span_id == read


@pytest.mark.parametrize("parent", [None, "", "0", "0" * 16, "AAAAAAAAAAA="])
def test_an_empty_or_zero_parent_is_a_root(parent):
    assert parse(otlp(parentSpanId=parent))[0].parent_id == ""


def test_half_a_surrogate_pair_becomes_a_question_mark():
    assert parse_spans(to_otlp(parse(otlp(name="cut \ud83d"))))[0].name == "cut ?"


def jaeger_span(span_id, *references, **fields):
    listed = [{"refType": kind, "traceID": trace, "spanID": span} for kind, trace, span in references]
    times = {"startTime": 1_000_000, "duration": 1500}
    return {"traceID": "a1", "spanID": span_id, "references": listed, "processID": "p", **times, **fields}


def jaeger(*spans):
    process = {"serviceName": "shop", "tags": [{"key": "region", "value": "eu"}]}
    return {"traceID": "a1", "spans": spans, "processes": {"p": process}}


def test_jaeger_counts_microseconds_and_keeps_span_fields_in_tags():
    tags = {"span.kind": "client", "error": True, "otel.scope.name": "http", "ttft": 0.25, "tokens": 3}
    log = {"timestamp": 1_000_200, "fields": [{"key": "event", "value": "token"}, {"key": "n", "value": 1}]}
    trace = jaeger(jaeger_span("1", tags=[{"key": k, "value": v} for k, v in tags.items()], logs=[log]))
    [span] = parse({"data": [trace], "errors": None})
    assert (span.trace_id, span.start_ns, span.end_ns) == ("a1".zfill(32), 10**9, 10**9 + 1_500_000)
    assert (span.service, span.kind, span.status, span.scope_name) == ("shop", "Client", "Error", "http")
    assert span.attributes == {"error": "true", "ttft": "0.25", "tokens": "3"}
    assert (span.attribute("region"), span.events) == ("eu", (Event(1_000_200_000, "token", {"n": "1"}),))
    assert parse(trace) == parse([trace]) == [span]


def test_a_jaeger_parent_is_the_child_of_reference_and_a_follower_is_not_waited_for():
    references = [("FOLLOWS_FROM", "a1", "2"), ("CHILD_OF", "ff", "9"), ("CHILD_OF", "a1", "root-span")]
    root, follower, child = parse(
        jaeger(
            jaeger_span("root-span"),
            jaeger_span("2", ("FOLLOWS_FROM", "a1", "root-span")),
            jaeger_span("3", *references),
        )
    )
    assert (follower.parent_id, follower.kind) == (root.span_id, "Consumer")
    assert (child.parent_id, child.kind) == (root.span_id, "Unspecified")
    assert [link.span_id for link in child.links] == ["9".zfill(16), "2".zfill(16)]


def zipkin_span(span_id, service, **fields):
    return {"traceId": "a1", "id": span_id, "localEndpoint": {"serviceName": service}, **fields}


def test_a_zipkin_server_that_shares_its_clients_id_goes_between_it_and_the_servers_children():
    records = [
        zipkin_span("3", "stock", parentId="2"),
        zipkin_span("2", "stock", parentId="1", kind="SERVER", shared=True),
        zipkin_span("2", "shop", parentId="1", kind="CLIENT"),
        zipkin_span("4", "shop", parentId="2"),
    ]
    query, server, client, local = spans = parse(records)
    assert len({span.span_id for span in spans}) == 4
    assert (query.parent_id, server.parent_id) == (server.span_id, client.span_id)
    assert (client.parent_id, local.parent_id) == ("1".zfill(16), client.span_id)
    assert parse([records]) == parse_spans("\n".join(map(json.dumps, records)).encode()) == spans


def test_the_pieces_of_a_zipkin_span_are_joined():
    note = {"timestamp": 1002, "value": "retry"}
    [span] = parse(
        [
            zipkin_span("1", "shop", tags={"error": ""}, annotations=[note]),
            zipkin_span(
                "1", "shop", name="get", timestamp=1000, duration=5, tags={"a": "b"}, annotations=[note]
            ),
        ]
    )
    assert (span.name, span.start_ns, span.end_ns, span.status) == ("get", 1_000_000, 1_005_000, "Error")
    assert (span.attributes, span.events) == ({"error": "", "a": "b"}, (Event(1_002_000, "retry", {}),))


BAD = {
    "empty": (b"", "holds no spans"),
    "only a bom": (codecs.BOM_UTF8, "holds no spans"),
    "an empty request": (b'{"resourceSpans": []}', "holds no spans"),
    "an empty jaeger search": (b'{"data": null, "errors": [{"code": 404}]}', "holds no spans"),
    "csv": (b"trace,span\n1,2\n", "not a trace file of a known format"),
    "other json": (b'{"name": "package"}', "not a trace file of a known format"),
    "binary": (bytes(range(256)), "not a trace file of a known format"),
    "zipkin v1": (b'[{"traceId": "1", "id": "1", "binaryAnnotations": []}]', "Zipkin v1"),
    "a zipkin time": (b'[{"traceId": "1", "id": "b2", "timestamp": "n/a"}]', "span 'b2': timestamp must be"),
    "cut json": (f"{LINE}\n{LINE[:-20]}".encode(), "line 2: the JSON is cut short"),
    "cut protobuf": (PROTOBUF[:-5], "protobuf that is damaged or cut short"),
    "cut gzip": (gzip.compress(LINE.encode())[:-9], "gzip data is damaged or cut short"),
    "a stray line": (f"{LINE}\n\noops\n".encode(), "line 3, column 1: not valid JSON"),
    "latin-1": (PRETTY.encode("latin-1"), "line 9 is not valid UTF-8"),
    "a date for a time": (json.dumps(otlp(endTimeUnixNano="2026-01-01")).encode(), "endTimeUnixNano must be"),
    "a huge exponent": (json.dumps(otlp(endTimeUnixNano="1e999999999")).encode(), "endTimeUnixNano must be"),
    "the wrong unit": (json.dumps(jaeger(jaeger_span("1", startTime=START_NS))).encode(), "check its unit"),
    "no span id": (json.dumps(otlp(spanId="")).encode(), "span 1 ('GET /') has no span id"),
    "deep json": (b"[" * 100_000, "nested too deep"),
    "a long number": (b"[" + b"9" * 5000 + b"]", "too many digits"),
}


@pytest.mark.parametrize("fault", BAD)
def test_a_bad_file_is_named_with_the_cause(tmp_path, fault):
    content, cause = BAD[fault]
    (tmp_path / "bad").write_bytes(content)
    with pytest.raises(InputError) as failure:
        read_spans([tmp_path / "bad"])
    assert str(failure.value).startswith(f"{tmp_path / 'bad'}: ")
    assert cause in str(failure.value)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match="gone: cannot read it: No such file"):
        read_spans([tmp_path / "gone"])


def test_unpacking_stops_at_the_size_limit(tmp_path):
    (tmp_path / "bomb.gz").write_bytes(gzip.compress(b" " * 2**20) * 10_000)
    with pytest.raises(TooLargeError, match="over 4 MiB unpacked"):
        read_spans([tmp_path / "bomb.gz"], max_bytes=4 * 2**20)
