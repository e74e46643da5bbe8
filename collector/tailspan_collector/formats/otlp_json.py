"""OTLP in JSON, and the dialects that Tempo and protobuf's stock printers write."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Final, TypeVar

from tailspan_collector.formats import values
from tailspan_collector.formats.values import SPAN_ID_DIGITS, TRACE_ID_DIGITS, mapping, objects, text
from tailspan_core.errors import InputError, TooLargeError
from tailspan_core.spans import KINDS, STATUS_CODES, Event, Link, Span

ROOT_KEYS: Final = frozenset({"resourceSpans", "resource_spans", "batches"})
OTHER_SIGNALS: Final = frozenset({"resourceMetrics", "resourceLogs", "resourceProfiles"})

_Name = TypeVar("_Name", bound=str)
_ReadId = Callable[[object, int], str]
_SNAKE_JOINT: Final = re.compile(r"_([a-z])")


def read(
    request: dict[str, Any], read_id: _ReadId = values.lenient_id, *, max_spans: int | None = None
) -> list[Span]:
    if "resource_spans" in request:
        request = _camel_case(request, 0)
    spans: list[Span] = []
    for batch in objects(request.get("resourceSpans", request.get("batches")), "resourceSpans"):
        resource = _attributes(mapping(batch.get("resource"), "resource"))
        for group in objects(batch.get("scopeSpans", batch.get("instrumentationLibrarySpans")), "scopeSpans"):
            scope = mapping(group.get("scope", group.get("instrumentationLibrary")), "scope")
            label = text(scope.get("name")), text(scope.get("version"))
            found = objects(group.get("spans"), "spans")
            if max_spans is not None and len(spans) + len(found) > max_spans:
                raise TooLargeError(f"the request holds more than {max_spans:,} spans; send smaller batches")
            spans += [_span(raw, resource, label, read_id) for raw in found]
    return spans


def _span(raw: dict[str, Any], resource: Mapping[str, str], scope: tuple[str, str], read_id: _ReadId) -> Span:
    status = mapping(raw.get("status"), "status")
    return Span(
        trace_id=read_id(raw.get("traceId"), TRACE_ID_DIGITS),
        span_id=read_id(raw.get("spanId"), SPAN_ID_DIGITS),
        parent_id=values.or_root(values.lenient_id(raw.get("parentSpanId"), SPAN_ID_DIGITS)),
        service=values.service_of(resource),
        name=text(raw.get("name")),
        start_ns=_time_ns(raw, "startTimeUnixNano"),
        end_ns=_time_ns(raw, "endTimeUnixNano"),
        kind=_enum(raw.get("kind"), KINDS),
        status=_enum(status.get("code"), STATUS_CODES),
        attributes=_attributes(raw),
        resource=resource,
        events=tuple(
            Event(_time_ns(event, "timeUnixNano"), text(event.get("name")), _attributes(event))
            for event in objects(raw.get("events"), "events")
        ),
        links=tuple(
            Link(
                read_id(link.get("traceId"), TRACE_ID_DIGITS),
                read_id(link.get("spanId"), SPAN_ID_DIGITS),
                text(link.get("traceState")),
                _attributes(link),
            )
            for link in objects(raw.get("links"), "links")
        ),
        trace_state=text(raw.get("traceState")),
        status_message=text(status.get("message")),
        scope_name=scope[0],
        scope_version=scope[1],
    )


def _time_ns(raw: dict[str, Any], field: str) -> int:
    return values.time_ns(values.integer(raw.get(field), field))


def _enum(raw: object, members: Sequence[_Name]) -> _Name:
    """Takes `2`, `"2"`, `"SPAN_KIND_SERVER"` or `"server"`. An unknown value is the first member."""
    if raw is None:
        return members[0]
    word = text(raw).rpartition("_")[2].capitalize()
    return next((name for number, name in enumerate(members) if word in (name, str(number))), members[0])


def _attributes(owner: dict[str, Any]) -> dict[str, str]:
    return {key: text(value) for key, value in _pairs(owner.get("attributes"), 0).items()}


def _pairs(raw: object, depth: int) -> dict[str, object]:
    return {text(pair.get("key")): _value(pair.get("value"), depth) for pair in objects(raw, "attributes")}


def _value(raw: object, depth: int) -> object:
    values.check_depth(depth)
    for kind, content in mapping(raw, "an attribute's value").items():
        if content is None:
            continue
        match kind:
            case "stringValue" | "boolValue" | "bytesValue":
                return content
            case "intValue":
                return values.integer(content, kind)
            case "doubleValue":
                return _double(content)
            case "arrayValue":
                items = objects(mapping(content, kind).get("values"), kind)
                return [_value(item, depth + 1) for item in items]
            case "kvlistValue":
                return _pairs(mapping(content, kind).get("values"), depth + 1)
    return None


def _double(raw: object) -> float:
    try:
        return float(text(raw))
    except ValueError as error:
        raise InputError("doubleValue must be a number") from error


def _camel_case(node: Any, depth: int) -> Any:
    values.check_depth(depth // 5)  # a level of a value is at most four of JSON, under ten for the span
    if isinstance(node, list):
        return [_camel_case(item, depth + 1) for item in node]
    if isinstance(node, dict):
        return {
            _SNAKE_JOINT.sub(lambda joint: joint[1].upper(), key): _camel_case(value, depth + 1)
            for key, value in node.items()
        }
    return node
