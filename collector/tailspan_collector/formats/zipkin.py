"""Zipkin v2 JSON. A span may come in pieces, and a client and its server may share one id."""

from collections.abc import Iterable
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
from tailspan_core.errors import InputError
from tailspan_core.spans import Event, Span


def read(records: Iterable[dict[str, Any]]) -> list[Span]:
    spans = []
    for record in _join_pieces(records):
        try:
            spans.append(_span(record))
        except InputError as error:
            raise InputError(f"span {text(record.get('id'))[:40]!r}: {error}") from error
    _separate_servers(spans)
    return spans


def _join_pieces(records: Iterable[dict[str, Any]]) -> Iterable[dict[str, Any]]:
    """Records of one id are one span, unless they are the two ends of a call."""
    joined: dict[tuple[str, str, str, bool], dict[str, Any]] = {}
    for record in records:
        if "binaryAnnotations" in record:
            raise InputError("this is Zipkin v1 JSON; export it again from /api/v2")
        key = (
            lenient_id(record.get("traceId"), TRACE_ID_DIGITS),
            lenient_id(record.get("id"), SPAN_ID_DIGITS),
            _service(record, "localEndpoint"),
            record.get("shared") is True or text(record.get("kind")).upper() == "SERVER",
        )
        whole = joined.setdefault(key, {"tags": {}, "annotations": {}})
        whole["tags"].update(mapping(record.get("tags"), "tags"))
        for note in objects(record.get("annotations"), "annotations"):
            whole["annotations"][values.time_ns(micros_as_ns(note, "timestamp")), text(note.get("value"))] = (
                None
            )
        whole.update({field: value for field, value in record.items() if value and field not in whole})
    return joined.values()


def _span(raw: dict[str, Any]) -> Span:
    service = _service(raw, "localEndpoint") or values.UNKNOWN_SERVICE
    start_ns = micros_as_ns(raw, "timestamp")
    span = Span(
        trace_id=lenient_id(raw.get("traceId"), TRACE_ID_DIGITS),
        span_id=lenient_id(raw.get("id"), SPAN_ID_DIGITS),
        parent_id=values.or_root(lenient_id(raw.get("parentId"), SPAN_ID_DIGITS)),
        service=service,
        name=text(raw.get("name")),
        start_ns=values.time_ns(start_ns),
        end_ns=values.time_ns(start_ns + micros_as_ns(raw, "duration")),
        resource={names.SERVICE_NAME: service},
        events=tuple(Event(time_ns, name, {}) for time_ns, name in raw["annotations"]),
    )
    tags = {text(key): text(value) for key, value in raw["tags"].items()}
    tags["span.kind"] = text(raw.get("kind")) or ("server" if raw.get("shared") is True else "")
    if peer := _service(raw, "remoteEndpoint"):
        tags.setdefault("peer.service", peer)
    return promote_tags(span, tags)


def _separate_servers(spans: list[Span]) -> None:
    """Gives a server that shares its client's id one of its own, under the client and over its children."""
    clients = {(span.trace_id, span.span_id): span for span in spans if span.kind == "Client"}
    servers: dict[tuple[str, str, str], Span] = {}
    first_servers: dict[tuple[str, str], Span] = {}
    others = []
    for span in spans:
        call = span.trace_id, span.span_id
        if span.kind == "Server" and call in clients:
            servers[*call, span.service] = span
            first_servers.setdefault(call, span)
            span.parent_id = span.span_id
            span.span_id = lenient_id(f"{span.span_id} at {span.service}", SPAN_ID_DIGITS)
        else:
            others.append(span)
    for span in others:
        call = span.trace_id, span.parent_id
        if server := servers.get((*call, span.service)):
            span.parent_id = server.span_id
        elif call in first_servers and span.service != clients[call].service:
            span.parent_id = first_servers[call].span_id


def _service(raw: dict[str, Any], endpoint: str) -> str:
    return text(mapping(raw.get(endpoint), endpoint).get("serviceName"))
