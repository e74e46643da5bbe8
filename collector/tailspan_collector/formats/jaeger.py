"""Jaeger's JSON, as its UI downloads it and its query API returns it."""

from collections.abc import Mapping
from typing import Any

from tailspan_collector.formats import values
from tailspan_collector.formats.tags import promote_tags
from tailspan_collector.formats.values import (
    SPAN_ID_DIGITS,
    TRACE_ID_DIGITS,
    lenient_id,
    mapping,
    micros_as_ns,
    objects,
    text,
)
from tailspan_core import names
from tailspan_core.spans import Event, Link, Span


def read(trace: dict[str, Any]) -> list[Span]:
    processes = {key: _resource(raw) for key, raw in mapping(trace.get("processes"), "processes").items()}
    return [
        _span(raw, trace.get("traceID"), processes.get(text(raw.get("processID"))))
        for raw in objects(trace.get("spans"), "spans")
    ]


def _span(raw: dict[str, Any], enclosing_trace_id: object, resource: Mapping[str, str] | None) -> Span:
    resource = resource or _resource(raw.get("process"))
    start_ns = micros_as_ns(raw, "startTime")
    span = Span(
        trace_id=lenient_id(raw.get("traceID", enclosing_trace_id), TRACE_ID_DIGITS),
        span_id=lenient_id(raw.get("spanID"), SPAN_ID_DIGITS),
        parent_id=values.or_root(lenient_id(raw.get("parentSpanID"), SPAN_ID_DIGITS)),
        service=values.service_of(resource),
        name=text(raw.get("operationName")),
        start_ns=values.time_ns(start_ns),
        end_ns=values.time_ns(start_ns + micros_as_ns(raw, "duration")),
        resource=resource,
        events=tuple(_event(log) for log in objects(raw.get("logs"), "logs")),
    )
    promote_tags(span, _tags(raw.get("tags")))
    _follow_references(span, objects(raw.get("references"), "references"))
    return span


def _follow_references(span: Span, references: list[dict[str, Any]]) -> None:
    """The parent is the first reference within the trace, a CHILD_OF if there is one. The rest are links."""
    links = []
    for reference in sorted(references, key=_only_follows):
        trace_id = lenient_id(reference.get("traceID"), TRACE_ID_DIGITS) or span.trace_id
        span_id = values.or_root(lenient_id(reference.get("spanID"), SPAN_ID_DIGITS))
        if trace_id == span.trace_id and span.parent_id in ("", span_id):
            span.parent_id = span_id
            if _only_follows(reference) and span.kind == "Unspecified":
                span.kind = "Consumer"  # OTLP's way to say that the parent did not wait
        else:
            links.append(Link(trace_id, span_id, "", {}))
    span.links = tuple(links)


def _only_follows(reference: dict[str, Any]) -> bool:
    return text(reference.get("refType")).upper() == "FOLLOWS_FROM"


def _resource(raw: object) -> dict[str, str]:
    process = mapping(raw, "process")
    service = text(process.get("serviceName")) or values.UNKNOWN_SERVICE
    return {**_tags(process.get("tags")), names.SERVICE_NAME: service}


def _event(log: dict[str, Any]) -> Event:
    fields = _tags(log.get("fields"))
    name = fields.pop("event", None) or fields.get("message", "")
    return Event(values.time_ns(micros_as_ns(log, "timestamp")), name, fields)


def _tags(raw: object) -> dict[str, str]:
    return {text(tag.get("key")): text(tag.get("value")) for tag in objects(raw, "tags")}
