"""OTLP's `ExportTraceServiceRequest` in protobuf, read and written."""

import base64
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.trace.v1 import trace_pb2

from tailspan_collector.formats import values
from tailspan_core import names
from tailspan_core.errors import InputError
from tailspan_core.spans import KINDS, STATUS_CODES, Event, Link, Span

if TYPE_CHECKING:
    from google.protobuf.internal.containers import RepeatedCompositeFieldContainer

UNDECODABLE = "this is not an OTLP trace request in protobuf, or it is cut short or nested too deep"


def from_otlp(data: bytes) -> list[Span]:
    """Ids are passed on as they came, whatever their length."""
    try:
        request = ExportTraceServiceRequest.FromString(data)
    except DecodeError as error:
        raise InputError(UNDECODABLE) from error
    spans = []
    for resource_spans in request.resource_spans:
        resource = _read_attributes(resource_spans.resource.attributes)
        for scope_spans in resource_spans.scope_spans:
            scope = scope_spans.scope.name, scope_spans.scope.version
            spans += [_read_span(span, resource, *scope) for span in scope_spans.spans]
    return spans


def _read_span(span: trace_pb2.Span, resource: Mapping[str, str], scope: str, version: str) -> Span:
    kind, status = span.kind, span.status
    return Span(
        trace_id=span.trace_id.hex(),
        span_id=span.span_id.hex(),
        parent_id=values.or_root(span.parent_span_id.hex()),
        service=values.service_of(resource),
        name=span.name,
        start_ns=span.start_time_unix_nano,
        end_ns=span.end_time_unix_nano,
        kind=KINDS[kind] if 0 <= kind < len(KINDS) else "Unspecified",
        status=STATUS_CODES[status.code] if 0 <= status.code < len(STATUS_CODES) else "Unset",
        attributes=_read_attributes(span.attributes),
        resource=resource,
        events=tuple(
            Event(event.time_unix_nano, event.name, _read_attributes(event.attributes))
            for event in span.events
        ),
        links=tuple(
            Link(link.trace_id.hex(), link.span_id.hex(), link.trace_state, _read_attributes(link.attributes))
            for link in span.links
        ),
        trace_state=span.trace_state,
        status_message=status.message,
        scope_name=scope,
        scope_version=version,
    )


def _read_attributes(pairs: Iterable[KeyValue]) -> dict[str, str]:
    return {pair.key: pair.value.string_value or values.text(_read_value(pair.value, 0)) for pair in pairs}


def _read_value(value: AnyValue, depth: int) -> object:
    values.check_depth(depth)
    match value.WhichOneof("value"):
        case None:
            return None
        case "array_value":
            return [_read_value(item, depth + 1) for item in value.array_value.values]
        case "kvlist_value":
            return {pair.key: _read_value(pair.value, depth + 1) for pair in value.kvlist_value.values}
        case "bytes_value":
            return base64.b64encode(value.bytes_value).decode()
        case scalar:
            return getattr(value, scalar)


def to_otlp(spans: Iterable[Span]) -> bytes:
    """One request, with the spans grouped by resource and scope. Every attribute value is a string."""
    request = ExportTraceServiceRequest()
    resources: dict[tuple[str, frozenset[tuple[str, str]]], trace_pb2.ResourceSpans] = {}
    scopes: dict[tuple[int, str, str], trace_pb2.ScopeSpans] = {}
    previous = None
    for span in spans:
        if previous is None or span.resource is not previous.resource or span.service != previous.service:
            resource_key = span.service, frozenset(span.resource.items())
            if resource_key not in resources:
                resources[resource_key] = added = request.resource_spans.add()
                _write(added.resource.attributes, {**span.resource, names.SERVICE_NAME: span.service})
            resource_spans = resources[resource_key]
        previous = span
        scope_key = id(resource_spans), span.scope_name, span.scope_version
        if scope_key not in scopes:
            scopes[scope_key] = resource_spans.scope_spans.add(
                scope={"name": span.scope_name, "version": span.scope_version}
            )
        _write_span(scopes[scope_key], span)
    return request.SerializeToString()


def _write_span(scope_spans: trace_pb2.ScopeSpans, span: Span) -> None:
    message = scope_spans.spans.add(
        trace_id=bytes.fromhex(span.trace_id),
        span_id=bytes.fromhex(span.span_id),
        parent_span_id=bytes.fromhex(span.parent_id),
        trace_state=span.trace_state,
        name=span.name,
        kind=KINDS.index(span.kind),
        start_time_unix_nano=span.start_ns,
        end_time_unix_nano=span.end_ns,
    )
    _write(message.attributes, span.attributes)
    if span.status != "Unset" or span.status_message:
        message.status.code = trace_pb2.Status.StatusCode.ValueType(STATUS_CODES.index(span.status))
        message.status.message = span.status_message
    for event in span.events:
        _write(message.events.add(time_unix_nano=event.time_ns, name=event.name).attributes, event.attributes)
    for link in span.links:
        added = message.links.add(
            trace_id=bytes.fromhex(link.trace_id),
            span_id=bytes.fromhex(link.span_id),
            trace_state=link.trace_state,
        )
        _write(added.attributes, link.attributes)


def _write(pairs: "RepeatedCompositeFieldContainer[KeyValue]", attributes: Mapping[str, str]) -> None:
    for key, value in attributes.items():
        pairs.add(key=key).value.string_value = value
