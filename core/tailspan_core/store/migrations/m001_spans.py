"""Spans, and the way in for them.

    INSERT INTO otlp_requests FORMAT ProtobufSingle      the collector
    SELECT ... FROM spans WHERE TraceKey IN (...)        whole traces
    SELECT ... FROM span_times WHERE SpanName = ...      every request of an interaction in a window
    SELECT ... FROM otel_traces                          Grafana, HyperDX and people

Both tables are partitioned by the day of arrival, so an insert makes one part whatever times its spans claim.
"""

from tailspan_core.store import otlp, span_times
from tailspan_core.store.layout import Layout

_TIMESTAMP = "fromUnixTimestamp64Nano(toInt64(StartNs))"
_SPANS = f"""
    Received DateTime('UTC'),
    TraceKey UInt64 COMMENT 'cityHash64(TraceId)',
    TraceId String,
    SpanId String,
    ParentSpanId String,
    TraceState String,
    SpanName LowCardinality(String),
    SpanKind LowCardinality(String),
    ServiceName LowCardinality(String),
    StartNs UInt64,
    EndNs UInt64,
    ResourceAttributes {otlp.ATTRIBUTE_MAP},
    ScopeName LowCardinality(String),
    ScopeVersion LowCardinality(String),
    SpanAttributes {otlp.ATTRIBUTE_MAP},
    StatusCode LowCardinality(String),
    StatusMessage String,
    Events Array(Tuple(TimeNs UInt64, Name String, Attributes Map(String, String))),
    Links Array(Tuple(TraceId String, SpanId String, TraceState String, Attributes Map(String, String))),
    INDEX by_id TraceId TYPE bloom_filter(0.001) GRANULARITY 16,
    INDEX by_start (Received, {_TIMESTAMP}) TYPE minmax GRANULARITY 1024
"""
_STANDARD_COLUMNS = f"""
    {_TIMESTAMP} AS Timestamp, TraceId, SpanId, ParentSpanId, TraceState, SpanName, SpanKind, ServiceName,
    ResourceAttributes, ScopeName, ScopeVersion, SpanAttributes,
    toUInt64(if(StartNs > 0 AND EndNs > StartNs, EndNs - StartNs, 0)) AS Duration, StatusCode, StatusMessage,
    arrayMap(e -> fromUnixTimestamp64Nano(toInt64(e.TimeNs)), Events) AS `Events.Timestamp`,
    arrayMap(e -> e.Name, Events) AS `Events.Name`,
    arrayMap(e -> e.Attributes, Events) AS `Events.Attributes`,
    arrayMap(l -> l.TraceId, Links) AS `Links.TraceId`,
    arrayMap(l -> l.SpanId, Links) AS `Links.SpanId`,
    arrayMap(l -> l.TraceState, Links) AS `Links.TraceState`,
    arrayMap(l -> l.Attributes, Links) AS `Links.Attributes`
"""
_SETTINGS = {
    # Expiry drops whole parts, and a new retention rewrites none.
    "ttl_only_drop_parts": 1,
    "materialize_ttl_recalculate_only": 1,
    # A compact part is a few files, where a wide one is a hundred to sync.
    "min_bytes_for_wide_part": 64 << 20,
    # A merge costs about as much a span as its insert. With the default of 5, twice as many are needed.
    "merge_selector_base": 16,
}
# Reading a trace costs a granule, and reports read a thousand traces.
_SMALL_GRANULES = {"index_granularity": 1024, "min_compress_block_size": 8192}


def statements(layout: Layout) -> list[str]:
    def view(name: str, target: str, query: str) -> str:
        head = f"CREATE MATERIALIZED VIEW IF NOT EXISTS {layout.name(name)}{layout.on_cluster}"
        return f"{head} TO {target} AS {query}"

    requests = layout.name(otlp.TABLE)
    return [
        *layout.create_table(
            "spans",
            _SPANS,
            engine="ReplacingMergeTree",
            version="EndNs",
            partition_by="toDate(Received)",
            order_by="TraceKey, SpanId",
            shard_by="TraceKey",
            settings=_SETTINGS | _SMALL_GRANULES,
        ),
        *layout.create_table(
            "span_times",
            span_times.COLUMNS,
            engine="ReplacingMergeTree",
            version="EndNs",
            partition_by="toDate(Received)",
            order_by="Generates, ServiceName, SpanName, StartNs, SpanKey",
            shard_by="TraceKey",
            settings=_SETTINGS,
        ),
        view("spans_to_times", layout.local("span_times"), span_times.derived_rows(layout.local("spans"))),
        f"CREATE TABLE IF NOT EXISTS {requests}{layout.on_cluster} ({otlp.COLUMNS}) ENGINE = Null",
        view("otlp_to_spans", layout.name("spans"), otlp.decoded_spans(requests)),
        f"CREATE VIEW IF NOT EXISTS {layout.name('otel_traces')}{layout.on_cluster} AS "
        f"SELECT {_STANDARD_COLUMNS} FROM {layout.name('spans')} FINAL",
    ]
