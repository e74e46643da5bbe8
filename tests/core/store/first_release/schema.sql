CREATE TABLE IF NOT EXISTS `tailspan`.spans (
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
    ResourceAttributes Map(LowCardinality(String), String),
    ScopeName LowCardinality(String),
    ScopeVersion LowCardinality(String),
    SpanAttributes Map(LowCardinality(String), String),
    StatusCode LowCardinality(String),
    StatusMessage String,
    Events Array(Tuple(TimeNs UInt64, Name String, Attributes Map(String, String))),
    Links Array(Tuple(TraceId String, SpanId String, TraceState String, Attributes Map(String, String))),
    INDEX by_id TraceId TYPE bloom_filter(0.001) GRANULARITY 16,
    INDEX by_start (Received, fromUnixTimestamp64Nano(toInt64(StartNs))) TYPE minmax GRANULARITY 1024
)
ENGINE = ReplacingMergeTree(EndNs)
PARTITION BY toDate(Received)
ORDER BY (TraceKey, SpanId)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1, ttl_only_drop_parts = 1, materialize_ttl_recalculate_only = 1, min_bytes_for_wide_part = 67108864, merge_selector_base = 16, index_granularity = 1024, min_compress_block_size = 8192;

CREATE TABLE IF NOT EXISTS `tailspan`.span_times (
    Received DateTime('UTC'),
    Generates Bool COMMENT 'is a model call or has a first token',
    ServiceName LowCardinality(String),
    SpanName LowCardinality(String),
    StartNs UInt64,
    EndNs UInt64,
    TraceKey UInt64,
    SpanKey UInt64,
    ParentKey UInt64 COMMENT '0 for a root',
    SpanKind LowCardinality(String),
    FirstTokenDelayNs Int64 COMMENT '-1 where the span reports none',
    StatesOutput Bool COMMENT 'has the time to first output that a gateway request states',
    Unanswered Bool COMMENT 'is an attempt that lost or failed',
    Errored Bool,
    Outcome Enum8('ok' = 0, 'refused' = 1, 'failed' = 2, 'refused unless a model was called' = 3),
    Weight Float64,
    Interaction LowCardinality(String),
    SpanAttributes Map(LowCardinality(String), String),
    ResourceAttributes Map(LowCardinality(String), String),
    INDEX by_start StartNs TYPE minmax GRANULARITY 16
)
ENGINE = ReplacingMergeTree(EndNs)
PARTITION BY toDate(Received)
ORDER BY (Generates, ServiceName, SpanName, StartNs, SpanKey)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1, ttl_only_drop_parts = 1, materialize_ttl_recalculate_only = 1, min_bytes_for_wide_part = 67108864, merge_selector_base = 16;

CREATE MATERIALIZED VIEW IF NOT EXISTS `tailspan`.spans_to_times TO `tailspan`.span_times AS
    WITH
        CAST(mapFilter((k, v) -> k IN ('ai.response.msToFirstChunk', 'ai.stream.msToFirstChunk', 'error.type', 'gen_ai.client.operation.time_to_first_chunk', 'gen_ai.latency.time_to_first_token', 'gen_ai.operation.name', 'gen_ai.request.model', 'gen_ai.response.time_to_first_chunk', 'gen_ai.server.time_to_first_token', 'http.response.status_code', 'http.status_code', 'langfuse.observation.completion_start_time', 'llm.model_name', 'tailspan.attempt.result', 'tailspan.interaction', 'tailspan.outcome', 'tailspan.time_to_first_output'), s.SpanAttributes), 'Map(String, String)') AS known,
        known['tailspan.attempt.result'] AS attempt,
        extract(lower(TraceState), '(?:^|,)\\s*ot=(?:[^,]*;)?th:([0-9a-f]{1,14})(?:[;,\\s]|$)') AS threshold
    SELECT
        Received, ServiceName, SpanName, StartNs, EndNs, TraceKey, SpanKind, ResourceAttributes,
        cityHash64(TraceKey, SpanId) AS SpanKey,
        if(ParentSpanId = '', 0, cityHash64(TraceKey, ParentSpanId)) AS ParentKey,
        if((coalesce(nullIf(toInt64(round(arrayFirst(d -> d > 0.5 AND d < 1e18, [toFloat64OrZero(known['tailspan.time_to_first_output']) * 1000000000, toFloat64OrZero(known['gen_ai.response.time_to_first_chunk']) * 1000000000, toFloat64OrZero(known['gen_ai.latency.time_to_first_token']) * 1000000000, toFloat64OrZero(known['gen_ai.server.time_to_first_token']) * 1000000000, toFloat64OrZero(known['ai.response.msToFirstChunk']) * 1000000, toFloat64OrZero(known['ai.stream.msToFirstChunk']) * 1000000, toFloat64OrZero(known['gen_ai.client.operation.time_to_first_chunk']) * 1000000000]))), 0), coalesce(toUnixTimestamp64Micro(parseDateTime64BestEffortOrNull(extract(known['langfuse.observation.completion_start_time'], '\\d{4}-\\d\\d-\\d\\d[^\\\\\"]*'), 6, 'UTC')) * 1000, toInt64(arrayReduce('minOrNull', arrayFilter((t, n) -> n IN ('First Token Stream Event', 'gen_ai.content.completion.chunk', 'llm.content.completion.chunk'), Events.TimeNs, Events.Name)))) - toInt64(StartNs)) AS delay) IS NULL, -1, greatest(0, least(assumeNotNull(delay), EndNs - StartNs))) AS FirstTokenDelayNs,
        if(mapContains(known, 'gen_ai.operation.name'), known['gen_ai.operation.name'] IN ('chat', 'generate_content', 'text_completion'),
        match(SpanName, '^(chat|text_completion|generate_content) ')
        OR (hasAny(mapKeys(known), ['gen_ai.request.model', 'llm.model_name']) AND NOT positionCaseInsensitive(SpanName, 'embed'))) OR FirstTokenDelayNs >= 0 AS Generates,
        mapContains(known, 'tailspan.time_to_first_output') AS StatesOutput,
        attempt = 'lost' OR (FirstTokenDelayNs < 0 AND (attempt = 'failed' OR Errored)) AS Unanswered,
        StatusCode = 'Error' AS Errored,
        multiIf(
        mapContains(known, 'tailspan.outcome'), transform(known['tailspan.outcome'], ['ok', 'refused'], [0, 1], 2),
        (toUInt32OrZero(if(mapContains(known, 'http.response.status_code'), known['http.response.status_code'], known['http.status_code'])) AS code) BETWEEN 400 AND 499
            AND code NOT IN (408, 499), 3,
        code BETWEEN 400 AND 999 OR Errored OR mapContains(known, 'error.type'), 2,
        0) AS Outcome,
        72057594037927936 / (72057594037927936 - reinterpretAsUInt64(reverse(unhex(rightPad(threshold, 14, '0'))))) AS Weight,
        if(mapContains(known, 'tailspan.interaction'), known['tailspan.interaction'], ResourceAttributes['tailspan.interaction'])
            AS Interaction,
        mapFilter((k, v) -> length(v) <= 1000, s.SpanAttributes) AS SpanAttributes
    FROM `tailspan`.spans AS s;

CREATE TABLE IF NOT EXISTS `tailspan`.otlp_requests (`resources.resource.attributes` Array(Array(Tuple(key String, value Tuple(text Nullable(String), flag Nullable(String), whole Nullable(String), real Nullable(String), raw Nullable(String), list Tuple(items Array(Tuple(text Nullable(String), flag Nullable(String), whole Nullable(String), real Nullable(String), raw Nullable(String)))))))), `resources.scopes.scope` Array(Array(Tuple(name String, version String))), `resources.scopes.spans.trace_id` Array(Array(Array(String))), `resources.scopes.spans.span_id` Array(Array(Array(String))), `resources.scopes.spans.trace_state` Array(Array(Array(String))), `resources.scopes.spans.parent_id` Array(Array(Array(String))), `resources.scopes.spans.name` Array(Array(Array(String))), `resources.scopes.spans.kind` Array(Array(Array(Int32))), `resources.scopes.spans.start_ns` Array(Array(Array(UInt64))), `resources.scopes.spans.end_ns` Array(Array(Array(UInt64))), `resources.scopes.spans.attributes` Array(Array(Array(Array(Tuple(key String, value Tuple(text Nullable(String), flag Nullable(String), whole Nullable(String), real Nullable(String), raw Nullable(String), list Tuple(items Array(Tuple(text Nullable(String), flag Nullable(String), whole Nullable(String), real Nullable(String), raw Nullable(String)))))))))), `resources.scopes.spans.events` Array(Array(Array(Array(Tuple(time_ns UInt64, name String, attributes Array(Tuple(key String, value Tuple(text Nullable(String), flag Nullable(String), whole Nullable(String), real Nullable(String), raw Nullable(String), list Tuple(items Array(Tuple(text Nullable(String), flag Nullable(String), whole Nullable(String), real Nullable(String), raw Nullable(String)))))))))))), `resources.scopes.spans.links` Array(Array(Array(Array(Tuple(trace_id String, span_id String, trace_state String, attributes Array(Tuple(key String, value Tuple(text Nullable(String), flag Nullable(String), whole Nullable(String), real Nullable(String), raw Nullable(String), list Tuple(items Array(Tuple(text Nullable(String), flag Nullable(String), whole Nullable(String), real Nullable(String), raw Nullable(String)))))))))))), `resources.scopes.spans.status` Array(Array(Array(Tuple(message String, code Int32))))) ENGINE = Null;

CREATE MATERIALIZED VIEW IF NOT EXISTS `tailspan`.otlp_to_spans TO `tailspan`.spans AS
    SELECT
        now('UTC') AS Received,
        cityHash64(TraceId) AS TraceKey,
        lower(hex(trace_id)) AS TraceId,
        lower(hex(span_id)) AS SpanId,
        if(reinterpretAsUInt64(parent_id) = 0, '', lower(hex(parent_id))) AS ParentSpanId,
        trace_state AS TraceState,
        name AS SpanName,
        transform(kind, [1, 2, 3, 4, 5], ['Internal', 'Server', 'Client', 'Producer', 'Consumer'],
            'Unspecified') AS SpanKind,
        coalesce(nullIf(ResourceAttributes['service.name'], ''), 'unknown_service') AS ServiceName,
        start_ns AS StartNs,
        end_ns AS EndNs,
        ResourceAttributes,
        scope.name AS ScopeName,
        scope.version AS ScopeVersion,
        mapFromArrays(attributes.key, arrayMap(v -> coalesce(v.text, v.whole, v.real, v.flag, base64Encode(v.raw), nullIf(concat('[', arrayStringConcat(arrayMap(i -> coalesce(toJSONString(coalesce(i.text, base64Encode(i.raw))), i.whole, i.real, i.flag, 'null'), v.list.items), ','), ']'), '[]'), ''), attributes.value)) AS SpanAttributes,
        transform(status.code, [1, 2], ['Ok', 'Error'], 'Unset') AS StatusCode,
        status.message AS StatusMessage,
        arrayMap(e -> (e.time_ns, e.name, mapFromArrays(e.attributes.key, arrayMap(v -> coalesce(v.text, v.whole, v.real, v.flag, base64Encode(v.raw), nullIf(concat('[', arrayStringConcat(arrayMap(i -> coalesce(toJSONString(coalesce(i.text, base64Encode(i.raw))), i.whole, i.real, i.flag, 'null'), v.list.items), ','), ']'), '[]'), ''), e.attributes.value))), events) AS Events,
        arrayMap(
            l -> (lower(hex(l.trace_id)), lower(hex(l.span_id)), l.trace_state, mapFromArrays(l.attributes.key, arrayMap(v -> coalesce(v.text, v.whole, v.real, v.flag, base64Encode(v.raw), nullIf(concat('[', arrayStringConcat(arrayMap(i -> coalesce(toJSONString(coalesce(i.text, base64Encode(i.raw))), i.whole, i.real, i.flag, 'null'), v.list.items), ','), ']'), '[]'), ''), l.attributes.value))),
            links
        ) AS Links
    FROM `tailspan`.otlp_requests
    ARRAY JOIN
        arrayMap(r -> CAST(mapFromArrays(r.key, arrayMap(v -> coalesce(v.text, v.whole, v.real, v.flag, base64Encode(v.raw), nullIf(concat('[', arrayStringConcat(arrayMap(i -> coalesce(toJSONString(coalesce(i.text, base64Encode(i.raw))), i.whole, i.real, i.flag, 'null'), v.list.items), ','), ']'), '[]'), ''), r.value)), 'Map(LowCardinality(String), String)'), `resources.resource.attributes`)
            AS ResourceAttributes,
        `resources.scopes.scope` AS scopes,
        `resources.scopes.spans.trace_id` AS resource_trace_id, `resources.scopes.spans.span_id` AS resource_span_id, `resources.scopes.spans.trace_state` AS resource_trace_state, `resources.scopes.spans.parent_id` AS resource_parent_id, `resources.scopes.spans.name` AS resource_name, `resources.scopes.spans.kind` AS resource_kind, `resources.scopes.spans.start_ns` AS resource_start_ns, `resources.scopes.spans.end_ns` AS resource_end_ns, `resources.scopes.spans.attributes` AS resource_attributes, `resources.scopes.spans.events` AS resource_events, `resources.scopes.spans.links` AS resource_links, `resources.scopes.spans.status` AS resource_status
    ARRAY JOIN scopes AS scope, resource_trace_id AS scope_trace_id, resource_span_id AS scope_span_id, resource_trace_state AS scope_trace_state, resource_parent_id AS scope_parent_id, resource_name AS scope_name, resource_kind AS scope_kind, resource_start_ns AS scope_start_ns, resource_end_ns AS scope_end_ns, resource_attributes AS scope_attributes, resource_events AS scope_events, resource_links AS scope_links, resource_status AS scope_status
    ARRAY JOIN scope_trace_id AS trace_id, scope_span_id AS span_id, scope_trace_state AS trace_state, scope_parent_id AS parent_id, scope_name AS name, scope_kind AS kind, scope_start_ns AS start_ns, scope_end_ns AS end_ns, scope_attributes AS attributes, scope_events AS events, scope_links AS links, scope_status AS status;

CREATE VIEW IF NOT EXISTS `tailspan`.otel_traces AS SELECT
    fromUnixTimestamp64Nano(toInt64(StartNs)) AS Timestamp, TraceId, SpanId, ParentSpanId, TraceState, SpanName, SpanKind, ServiceName,
    ResourceAttributes, ScopeName, ScopeVersion, SpanAttributes,
    toUInt64(if(StartNs > 0 AND EndNs > StartNs, EndNs - StartNs, 0)) AS Duration, StatusCode, StatusMessage,
    arrayMap(e -> fromUnixTimestamp64Nano(toInt64(e.TimeNs)), Events) AS `Events.Timestamp`,
    arrayMap(e -> e.Name, Events) AS `Events.Name`,
    arrayMap(e -> e.Attributes, Events) AS `Events.Attributes`,
    arrayMap(l -> l.TraceId, Links) AS `Links.TraceId`,
    arrayMap(l -> l.SpanId, Links) AS `Links.SpanId`,
    arrayMap(l -> l.TraceState, Links) AS `Links.TraceState`,
    arrayMap(l -> l.Attributes, Links) AS `Links.Attributes`
 FROM `tailspan`.spans FINAL
