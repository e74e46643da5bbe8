"""The second copy of each span, sorted by name and time, with `tailspan_core.conventions` worked out in SQL.

This runs once, as a span arrives. A change to the conventions needs a migration that renews the view.
"""

from collections.abc import Iterable

from clickhouse_connect.driver.binding import format_str

from tailspan_core import conventions, names
from tailspan_core.store.otlp import ATTRIBUTE_MAP

# Longer values are prompts and stack traces, which nobody selects or groups by.
LONGEST_VALUE_BYTES = 1000

COLUMNS = f"""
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
    SpanAttributes {ATTRIBUTE_MAP},
    ResourceAttributes {ATTRIBUTE_MAP},
    INDEX by_start StartNs TYPE minmax GRANULARITY 16
"""

_KEYS = (
    *conventions.FIRST_TOKEN_DELAYS,
    *conventions.MODEL_KEYS,
    *conventions.HTTP_STATUS_KEYS,
    conventions.FIRST_TOKEN_INSTANT,
    names.OPERATION,
    names.ATTEMPT_RESULT,
    names.OUTCOME,
    names.ERROR_TYPE,
    names.INTERACTION,
)
_THRESHOLD = r"(?:^|,)\s*ot=(?:[^,]*;)?th:([0-9a-f]{1,14})(?:[;,\s]|$)"


def derived_rows(spans: str) -> str:
    """A query that gives the rows of `span_times`."""
    return f"""
    WITH
        CAST(mapFilter((k, v) -> k IN {_texts(_KEYS)}, s.SpanAttributes), 'Map(String, String)') AS known,
        {_value(names.ATTEMPT_RESULT)} AS attempt,
        extract(lower(TraceState), {format_str(_THRESHOLD)}) AS threshold
    SELECT
        Received, ServiceName, SpanName, StartNs, EndNs, TraceKey, SpanKind, ResourceAttributes,
        cityHash64(TraceKey, SpanId) AS SpanKey,
        if(ParentSpanId = '', 0, cityHash64(TraceKey, ParentSpanId)) AS ParentKey,
        {_first_token_delay()} AS FirstTokenDelayNs,
        {_model_call()} OR FirstTokenDelayNs >= 0 AS Generates,
        {_has(names.FIRST_OUTPUT_S)} AS StatesOutput,
        attempt = 'lost' OR (FirstTokenDelayNs < 0 AND (attempt = 'failed' OR Errored)) AS Unanswered,
        StatusCode = 'Error' AS Errored,
        {_outcome()} AS Outcome,
        {2**56} / ({2**56} - reinterpretAsUInt64(reverse(unhex(rightPad(threshold, 14, '0'))))) AS Weight,
        if({_has(names.INTERACTION)}, {_value(names.INTERACTION)}, ResourceAttributes['{names.INTERACTION}'])
            AS Interaction,
        mapFilter((k, v) -> length(v) <= {LONGEST_VALUE_BYTES}, s.SpanAttributes) AS SpanAttributes
    FROM {spans} AS s
    """


def _first_token_delay() -> str:
    delays = ", ".join(
        f"toFloat64OrZero({_value(key)}) * {unit_ns}"
        for key, unit_ns in conventions.FIRST_TOKEN_DELAYS.items()
    )
    stated = f"nullIf(toInt64(round(arrayFirst(d -> d > 0.5 AND d < 1e18, [{delays}]))), 0)"
    iso_text = rf"extract({_value(conventions.FIRST_TOKEN_INSTANT)}, '\\d{{4}}-\\d\\d-\\d\\d[^\\\\\"]*')"
    instant = f"toUnixTimestamp64Micro(parseDateTime64BestEffortOrNull({iso_text}, 6, 'UTC')) * 1000"
    events = (
        f"arrayFilter((t, n) -> n IN {_texts(conventions.FIRST_TOKEN_EVENTS)}, Events.TimeNs, Events.Name)"
    )
    event = f"toInt64(arrayReduce('minOrNull', {events}))"
    delay = f"coalesce({stated}, coalesce({instant}, {event}) - toInt64(StartNs))"
    return f"if(({delay} AS delay) IS NULL, -1, greatest(0, least(assumeNotNull(delay), EndNs - StartNs)))"


def _model_call() -> str:
    operations = conventions.GENERATING_OPERATIONS
    names_a_model = f"hasAny(mapKeys(known), [{', '.join(map(format_str, conventions.MODEL_KEYS))}])"
    return f"""if({_has(names.OPERATION)}, {_value(names.OPERATION)} IN {_texts(operations)},
        match(SpanName, '^({"|".join(operations)}) ')
        OR ({names_a_model} AND NOT positionCaseInsensitive(SpanName, 'embed')))"""


def _outcome() -> str:
    newer, older = conventions.HTTP_STATUS_KEYS
    return f"""multiIf(
        {_has(names.OUTCOME)}, transform({_value(names.OUTCOME)}, ['ok', 'refused'], [0, 1], 2),
        (toUInt32OrZero(if({_has(newer)}, {_value(newer)}, {_value(older)})) AS code) BETWEEN 400 AND 499
            AND code NOT IN {conventions.GAVE_UP_STATUSES}, 3,
        code BETWEEN 400 AND 999 OR Errored OR {_has(names.ERROR_TYPE)}, 2,
        0)"""


def _has(key: str) -> str:
    return f"mapContains(known, {format_str(key)})"


def _value(key: str) -> str:
    return f"known[{format_str(key)}]"


def _texts(texts: Iterable[str]) -> str:
    return f"({', '.join(map(format_str, sorted(texts)))})"
