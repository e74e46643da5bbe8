"""What goes in comes out, through the embedded engine and through the HTTP client."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tailspan_budgets.analysis.report import build_report
from tailspan_budgets.reporting import Limits, Reports
from tailspan_collector.formats import to_otlp
from tailspan_core.budget import Budget
from tailspan_core.errors import InputError, TooLargeError, UnavailableError
from tailspan_core.spans import Event, Link, Span
from tailspan_core.store.retention import apply_retention
from tailspan_core.store.traces import read_trace
from tests.support.clickhouse_http import ClickHouseProcess
from tests.support.store import fresh_store, span_count
from tests.support.stored_traffic import CHAT, WINDOW, fanned_out, plain, traffic
from tests.support.waiting import wait_for

SPAN = Span(
    trace_id="4bf92f3577b34da6a3ce929d0e0e4736",
    span_id="00f067aa0ba902b7",
    parent_id="53995c3f42cd8ad8",
    service="chat-api",
    name="POST /chät '); DROP TABLE spans; --",
    start_ns=1_772_366_400_123_456_789,
    end_ns=1_772_366_401_123_456_790,
    kind="Server",
    status="Error",
    attributes={"empty": "", "prompt": "x" * 5000},
    resource={"service.name": "chat-api", "cloud.region": "eu"},
    events=[Event(1_772_366_400_500_000_000, "retry", {"attempt": "2"})],
    links=[Link("1" * 32, "2" * 16, "a=b", {"why": "batch"})],
    trace_state="ot=th:8",
    status_message="upstream timed out",
    scope_name="httpx",
    scope_version="0.28",
)


@pytest.fixture(scope="module", params=["embedded", "http"])
def opened(request, tmp_path_factory):
    if request.param == "embedded":
        with fresh_store() as store:
            yield store
    else:
        with ClickHouseProcess(tmp_path_factory.mktemp("server")) as server, fresh_store(server.url) as store:
            yield store


@pytest.fixture
def store(opened):
    for table in ("spans", "span_times"):
        opened.command(f"TRUNCATE TABLE {table}")
        opened.command(f"SYSTEM START MERGES {opened.layout.name(table)}")
    return opened


def test_a_span_is_read_back_whole(store):
    store.insert_otlp(to_otlp([SPAN]))
    assert read_trace(store, SPAN.trace_id) == [SPAN]
    assert read_trace(store, "f" * 32) == []


def test_otel_traces_has_the_standard_columns(store):
    store.insert_otlp(to_otlp([SPAN]))
    expected = {
        "toUnixTimestamp64Nano(Timestamp)": SPAN.start_ns,
        "TraceId": SPAN.trace_id,
        "SpanId": SPAN.span_id,
        "ParentSpanId": SPAN.parent_id,
        "TraceState": "ot=th:8",
        "SpanName": SPAN.name,
        "SpanKind": "Server",
        "ServiceName": "chat-api",
        "ResourceAttributes": SPAN.resource,
        "ScopeName": "httpx",
        "ScopeVersion": "0.28",
        "SpanAttributes": SPAN.attributes,
        "Duration": 1_000_000_001,
        "StatusCode": "Error",
        "StatusMessage": "upstream timed out",
        "toUnixTimestamp64Nano(Events.Timestamp[1])": SPAN.events[0].time_ns,
        "Events.Name": ["retry"],
        "Events.Attributes": [{"attempt": "2"}],
        "Links.TraceId": ["1" * 32],
        "Links.SpanId": ["2" * 16],
        "Links.TraceState": ["a=b"],
        "Links.Attributes": [{"why": "batch"}],
    }
    [row] = store.query(f"SELECT {', '.join(expected)} FROM otel_traces WHERE TraceId = '{SPAN.trace_id}'")
    assert dict(zip(expected, row, strict=True)) == expected


def test_typed_values_become_text_and_lists_become_json(store):
    values = {
        "0": {"int_value": 0},
        "-9223372036854775808": {"int_value": -(2**63)},
        "false": {"bool_value": False},
        "0.25": {"double_value": 0.25},
        "2": {"double_value": 2.0},
        "AP8=": {"bytes_value": b"\x00\xff"},
        "": {},
        '["a/\\"b",1,true,0.5,null]': {
            "array_value": {
                "values": [
                    {"string_value": 'a/"b'},
                    {"int_value": 1},
                    {"bool_value": True},
                    {"double_value": 0.5},
                    {},
                ]
            }
        },
    }
    attributes = [{"key": text, "value": value} for text, value in values.items()]
    span = {
        "trace_id": b"\x01" * 16,
        "span_id": b"\x02" * 8,
        "parent_span_id": bytes(8),
        "attributes": attributes,
    }
    request = ExportTraceServiceRequest(resource_spans=[{"scope_spans": [{"spans": [span]}]}])
    store.insert_otlp(request.SerializeToString())
    [stored] = read_trace(store, "01" * 16)
    assert stored.attributes == {text: text for text in values}
    assert (stored.service, stored.parent_id) == ("unknown_service", "")


def test_joined_requests_keep_each_span_with_its_own_resource(store):
    other = replace(
        SPAN, span_id="1" * 16, service="search", resource={"service.name": "search"}, scope_name="x"
    )
    store.insert_otlp(to_otlp([SPAN]) + b"\x0a\x00" + to_otlp([other]))
    assert sorted(read_trace(store, SPAN.trace_id), key=lambda span: span.service) == [SPAN, other]


def test_a_repeated_span_counts_once_before_any_merge(store):
    for table in ("spans", "span_times"):
        store.command(f"SYSTEM STOP MERGES {store.layout.name(table)}")
    spans = traffic([plain], 150)
    store.insert_otlp(to_otlp(spans[:300]))
    store.insert_otlp(to_otlp(spans))
    assert store.query("SELECT count() FROM span_times") == [(750,)]
    assert store.query("SELECT count() FROM otel_traces") == [(450,)]
    budget = Budget(interactions=(CHAT,))
    [expected] = build_report(spans, budget).interactions
    for limits in (Limits(), Limits(sampled_requests=100)):
        report = Reports(store, limits).report(budget, WINDOW)
        assert (report.interactions[0].requests, report.interactions[0].total.p99_ms) == (
            150,
            expected.total.p99_ms,
        )
        assert "counted once" in report.warnings[0]


def test_a_report_that_follows_ancestors_and_groups_runs_on_either_engine(store):
    store.insert_otlp(to_otlp(traffic([fanned_out], 50)))
    reports = Reports(store, Limits(sampled_requests=20))
    [chat] = reports.report(Budget(interactions=(CHAT,)), WINDOW, group_by=["region"]).interactions
    assert sum(group.ttft.requests for group in chat.groups) == chat.requests == 150


def test_spans_with_any_times_make_one_part_and_outlive_the_retention(store):
    apply_retention(store, timedelta(days=1))
    times = [0, 1, 2**63 - 1, 2**64 - 1, *(day * 86_400 * 10**9 for day in range(1, 300))]
    spans = [
        replace(SPAN, span_id=f"{n + 1:016x}", start_ns=time, end_ns=times[n - 1])
        for n, time in enumerate(times)
    ]
    store.insert_otlp(to_otlp(spans))
    assert store.query("SELECT uniqExact(_part), count() FROM spans") == [(1, len(spans))]
    assert store.query("SELECT max(Duration) FROM otel_traces WHERE SpanId > '0000000000000005'") == [(0,)]


def test_bytes_that_are_not_otlp_are_the_senders_fault_and_store_nothing(store):
    with pytest.raises(InputError, match="cannot decode"):
        store.insert_otlp(to_otlp([SPAN]) + b"hello world")
    assert span_count(store) == 0


def test_small_batches_are_merged_as_they_come(store):
    for number in range(36):
        store.insert_otlp(to_otlp([replace(SPAN, span_id=f"{number + 1:016x}")]))
    parts = """SELECT count() FROM system.parts
        WHERE active AND database = currentDatabase() AND table LIKE 'span%' GROUP BY table"""
    wait_for(lambda: max(count for (count,) in store.query(parts)) <= 16, "merges")
    assert span_count(store) == 36


def test_spans_expire_when_the_retention_is_shortened_and_not_before(store):
    apply_retention(store, timedelta(days=30))
    store.command("INSERT INTO spans (Received, TraceKey, SpanId) VALUES (now() - INTERVAL 10 DAY, 1, 'a')")
    store.insert_otlp(to_otlp([SPAN]))
    assert span_count(store) == 2
    apply_retention(store, timedelta(days=7))
    wait_for(
        lambda: store.query("SELECT count() FROM span_times") == [(1,)] and span_count(store) == 1, "expiry"
    )
    assert read_trace(store, SPAN.trace_id) == [SPAN]


def test_an_unchanged_retention_alters_nothing(store):
    mutations = "SELECT count() FROM system.mutations WHERE database = currentDatabase()"
    apply_retention(store, timedelta(hours=36))
    before = store.query(mutations)
    apply_retention(store, timedelta(hours=36))
    assert store.query(mutations) == before


def test_ingest_goes_on_while_every_place_for_a_scan_is_taken(store):
    running = "SELECT count() FROM system.processes WHERE query LIKE 'SELECT sum(sleepEachRow%'"
    slow = "SELECT sum(sleepEachRow(0.1)) FROM numbers(1000) SETTINGS max_block_size = 1"
    ended = threading.Event()
    with ThreadPoolExecutor(2) as readers:
        for _ in range(2):
            readers.submit(store.scan, slow).add_done_callback(lambda _: ended.set())
        wait_for(lambda: store.query(running) == [(2,)], "the scans")
        store.insert_otlp(to_otlp([SPAN]))
        assert not ended.is_set()
        store.command("KILL QUERY WHERE query LIKE 'SELECT sum(sleepEachRow%'")
    assert span_count(store) == 1


def test_a_scan_past_the_memory_limit_says_what_to_do(store):
    with pytest.raises(TooLargeError, match="shorter time window"):
        store.scan(
            "SELECT groupArray(number) FROM numbers(100000000)", settings={"max_memory_usage": 10_000_000}
        )


def test_an_error_quotes_no_data(store):
    with pytest.raises(UnavailableError) as raised:
        store.query("SELECT toUInt8({secret:String})", {"secret": "sk-secret"})
    assert str(raised.value) == "ClickHouse failed with CANNOT_PARSE_TEXT."
