"""Spans, and the way in for them.

    INSERT INTO otlp_requests FORMAT ProtobufSingle      the collector
    SELECT ... FROM spans WHERE TraceKey IN (...)        whole traces
    SELECT ... FROM span_times WHERE SpanName = ...      every request of an interaction in a window
    SELECT ... FROM otel_traces                          Grafana, HyperDX and people

Both tables are partitioned by the day of arrival, so an insert makes one part whatever times its spans claim.
"""

from tailspan_core.store.layout import Layout

_SCALAR = "text Nullable(String), flag Nullable(Bool), whole Nullable(Int64), real Nullable(Float64), raw Nullable(String)"
_ATTRIBUTES = (
    f"attributes Array(Tuple(key String, value Tuple({_SCALAR}, list Tuple(items Array(Tuple({_SCALAR}))))))"
)
_REQUESTS = f"""
    resources Array(Tuple(
        resource Tuple({_ATTRIBUTES}),
        scopes Array(Tuple(
            scope Tuple(name String, version String),
            spans Array(Tuple(
                trace_id String, span_id String, trace_state String, parent_id String, name String,
                kind Int32, start_ns UInt64, end_ns UInt64, {_ATTRIBUTES},
                events Array(Tuple(time_ns UInt64, name String, {_ATTRIBUTES})),
                links Array(Tuple(trace_id String, span_id String, trace_state String, {_ATTRIBUTES})),
                status Tuple(message String, code Int32)))))))
"""

_MAP = "Map(LowCardinality(String), String)"
_SPANS = f"""
    Received DateTime('UTC'),
    TraceKey UInt64,
    TraceId String,
    SpanId String,
    ParentSpanId String,
    TraceState String,
    SpanName LowCardinality(String),
    SpanKind LowCardinality(String),
    ServiceName LowCardinality(String),
    StartNs UInt64,
    EndNs UInt64,
    ResourceAttributes {_MAP},
    ScopeName LowCardinality(String),
    ScopeVersion LowCardinality(String),
    SpanAttributes {_MAP},
    StatusCode LowCardinality(String),
    StatusMessage String,
    Events Array(Tuple(TimeNs UInt64, Name String, Attributes Map(String, String))),
    Links Array(Tuple(TraceId String, SpanId String, TraceState String, Attributes Map(String, String)))
"""


def _text_map(attributes: str) -> str:
    item = """coalesce(toJSONString(i.text), toString(i.whole), toString(i.real), toString(i.flag),
        toJSONString(base64Encode(i.raw)), 'null')"""
    return f"""mapFromArrays({attributes}.key, arrayMap(v -> coalesce(
        v.text, toString(v.whole), toString(v.real), toString(v.flag), base64Encode(v.raw),
        if(empty(v.list.items), '', '[' || arrayStringConcat(arrayMap(i -> {item}, v.list.items), ',') || ']')
    ), {attributes}.value))"""


def _decoded(requests: str) -> str:
    return f"""
    SELECT
        now('UTC') AS Received,
        cityHash64(TraceId) AS TraceKey,
        lower(hex(span.trace_id)) AS TraceId,
        lower(hex(span.span_id)) AS SpanId,
        if(reinterpretAsUInt64(span.parent_id) = 0, '', lower(hex(span.parent_id))) AS ParentSpanId,
        span.trace_state AS TraceState,
        span.name AS SpanName,
        transform(span.kind, [1, 2, 3, 4, 5], ['Internal', 'Server', 'Client', 'Producer', 'Consumer'], 'Unspecified') AS SpanKind,
        ServiceName,
        span.start_ns AS StartNs,
        span.end_ns AS EndNs,
        ResourceAttributes,
        scoped.scope.name AS ScopeName,
        scoped.scope.version AS ScopeVersion,
        {_text_map("span.attributes")} AS SpanAttributes,
        transform(span.status.code, [1, 2], ['Ok', 'Error'], 'Unset') AS StatusCode,
        span.status.message AS StatusMessage,
        arrayMap(e -> (e.time_ns, e.name, {_text_map("e.attributes")}), span.events) AS Events,
        arrayMap(l -> (lower(hex(l.trace_id)), lower(hex(l.span_id)), l.trace_state, {_text_map("l.attributes")}), span.links) AS Links
    FROM (
        SELECT
            CAST({_text_map("source.resource.attributes")}, '{_MAP}') AS ResourceAttributes,
            toLowCardinality(coalesce(nullIf(ResourceAttributes['service.name'], ''), 'unknown_service')) AS ServiceName,
            source.scopes AS scopes
        FROM {requests} ARRAY JOIN resources AS source
    )
    ARRAY JOIN scopes AS scoped
    ARRAY JOIN scoped.spans AS span
    """


def statements(layout: Layout) -> list[str]:
    requests = layout.name("otlp_requests")
    return [
        *layout.create_table(
            "spans",
            _SPANS,
            engine="ReplacingMergeTree",
            partition_by="toDate(Received)",
            order_by="TraceKey, TraceId, SpanId",
            shard_by="TraceKey",
        ),
        *layout.create_table("span_times", "Received DateTime('UTC')", order_by="Received", shard_by="1"),
        f"CREATE TABLE IF NOT EXISTS {requests}{layout.on_cluster} ({_REQUESTS}) ENGINE = Null",
        f"CREATE MATERIALIZED VIEW IF NOT EXISTS {layout.name('otlp_to_spans')}{layout.on_cluster} "
        f"TO {layout.name('spans')} AS {_decoded(requests)}",
    ]
