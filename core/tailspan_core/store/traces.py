"""Reads whole traces."""

from collections.abc import Iterable

from tailspan_core.spans import Event, Link, Span
from tailspan_core.store.connection import Row, Store

_COLUMNS = """TraceId, SpanId, ParentSpanId, ServiceName, SpanName, StartNs, EndNs, SpanKind, StatusCode,
    SpanAttributes, ResourceAttributes, Events, Links, TraceState, StatusMessage, ScopeName, ScopeVersion"""


def read_trace(store: Store, trace_id: str) -> list[Span]:
    sql = f"SELECT {_COLUMNS} FROM spans FINAL WHERE TraceKey = cityHash64({{id:String}}) AND TraceId = {{id:String}}"
    return _spans(store.query(sql, {"id": trace_id}))


def _spans(rows: Iterable[Row]) -> list[Span]:
    spans = [Span(*row) for row in rows]
    for span in spans:
        span.events = [Event(*event.values()) for event in span.events]
        span.links = [Link(*link.values()) for link in span.links]
    return spans
