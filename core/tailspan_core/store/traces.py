"""Reads whole traces, by id or by the hash of their ids."""

from collections.abc import Collection, Iterable
from dataclasses import fields
from typing import Any, NamedTuple

from tailspan_core.conventions import FIRST_TOKEN_EVENTS
from tailspan_core.errors import TooLargeError
from tailspan_core.spans import Event, Link, Span
from tailspan_core.store.connection import Row, Store
from tailspan_core.store.span_times import LONGEST_VALUE_BYTES

MAX_TRACE_SPANS = 100_000

_TIMESTAMP = "fromUnixTimestamp64Nano(toInt64(StartNs))"  # as the index `by_start` has it
_DAY_S = 86_400
_TOGETHER_S = 600
_FIELDS = [field.name for field in fields(Span)]
_LEADING = "TraceId, SpanId, ParentSpanId, ServiceName, SpanName, StartNs, EndNs, SpanKind, StatusCode"


class Arrivals(NamedTuple):
    """When some spans were received, in Unix time, and when the other spans of their traces should begin."""

    first_s: int
    last_s: int
    first_start_ns: int
    last_start_ns: int

    @property
    def condition(self) -> str:
        """A span may arrive late or have a wrong clock, but not both. That leaves history's parts unread."""
        first, last = (
            f"fromUnixTimestamp64Nano(toInt64({ns}))" for ns in (self.first_start_ns, self.last_start_ns)
        )
        in_time = f"{_TIMESTAMP} BETWEEN {first} AND {last}"
        return f"{self._within(_DAY_S)} AND ({self._within(_TOGETHER_S)} OR {in_time})"

    def _within(self, slack_s: int) -> str:
        return f"Received BETWEEN {max(0, self.first_s - slack_s)} AND {self.last_s + slack_s}"


class KeyedSpans(NamedTuple):
    span_keys: list[int]
    spans: list[Span]


def read_trace(store: Store, trace_id: str) -> list[Span]:
    rows = store.query(
        f"""SELECT {_LEADING}, SpanAttributes, ResourceAttributes, Events, Links, TraceState, StatusMessage,
            ScopeName, ScopeVersion
        FROM spans FINAL WHERE TraceKey = cityHash64({{id:String}}) AND TraceId = {{id:String}}
        LIMIT {MAX_TRACE_SPANS + 1}""",
        {"id": trace_id},
    )
    if len(rows) > MAX_TRACE_SPANS:
        raise TooLargeError(f"The trace has more than the limit of {MAX_TRACE_SPANS:,} spans.")
    return [_whole_span(dict(zip(_FIELDS, row, strict=True))) for row in rows]


def read_traces(store: Store, keys: Collection[int], arrivals: Arrivals, max_spans: int) -> KeyedSpans | None:
    """What the analysis needs of the traces' spans, repeats included, or None if there are too many."""
    rows = store.scan(
        f"""WITH arrayFilter(e -> e.2 IN {{events:Array(String)}}, arrayZip(Events.TimeNs, Events.Name))
            AS token_events
        SELECT cityHash64(TraceKey, SpanId), {_LEADING},
            mapFilter((k, v) -> length(v) <= {LONGEST_VALUE_BYTES}, SpanAttributes),
            ResourceAttributes, TraceState, arraySlice(arraySort(token_events), 1, 1)
        FROM spans PREWHERE {_among(keys)} WHERE {arrivals.condition}
        LIMIT {max_spans + 1}""",
        {"events": sorted(FIRST_TOKEN_EVENTS)},
    )
    return (
        None if len(rows) > max_spans else KeyedSpans([row[0] for row in rows], list(map(_lean_span, rows)))
    )


def trace_sizes(store: Store, keys: Collection[int], arrivals: Arrivals) -> dict[int, int]:
    sql = (
        f"SELECT TraceKey, count() FROM spans WHERE {_among(keys)} AND {arrivals.condition} GROUP BY TraceKey"
    )
    return {row[0]: row[1] for row in store.scan(sql)}


def _among(keys: Iterable[int]) -> str:
    return f"TraceKey IN [{','.join(map(str, keys))}]"


def _whole_span(values: dict[str, Any]) -> Span:
    values["events"] = [Event(*event.values()) for event in values["events"]]
    values["links"] = [Link(*link.values()) for link in values["links"]]
    return Span(**values)


def _lean_span(row: Row) -> Span:
    span = Span(*row[1:-2])
    span.trace_state = row[-2]
    if row[-1]:
        span.events = [Event(time_ns, name, {}) for time_ns, name in row[-1]]
    return span
