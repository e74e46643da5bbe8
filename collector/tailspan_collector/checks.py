"""Turns a request's body into protobuf that ClickHouse is sure to accept, or says why it cannot.

A sound protobuf request is passed on byte for byte, and no Python code visits its attributes.
"""

from dataclasses import dataclass, replace
from typing import Any, Final

from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from tailspan_collector import density
from tailspan_collector.formats import json_text, otlp_json, values
from tailspan_collector.formats.otlp_protobuf import UNDECODABLE, from_otlp, to_otlp
from tailspan_collector.mirrors import Merged, Outline
from tailspan_collector.repair import MAX_NAME_BYTES, Repair
from tailspan_core.config.collector import CollectorConfig
from tailspan_core.errors import InputError, TooLargeError
from tailspan_core.spans import Span

MAX_DISTINCT_NAMES: Final = 10_000
MAX_EVENTS_AND_LINKS: Final = 500_000
MAX_EXPANSION: Final = 2  # times `max_body`, once each span has its own copy of the resource

_ATTRIBUTE_OVERHEAD_BYTES: Final = 32  # in ClickHouse's memory, however short the attribute is


@dataclass(frozen=True, slots=True)
class Batch:
    """What is to be stored of one request, and what its sender is told."""

    protobuf: bytes
    spans: int
    expanded_bytes: int
    rejected: int = 0
    message: str = ""

    def response(self) -> ExportTraceServiceResponse:
        response = ExportTraceServiceResponse()
        if self.message:
            response.partial_success.rejected_spans = self.rejected
            response.partial_success.error_message = self.message
        return response


def check_protobuf(body: bytes, limits: CollectorConfig) -> Batch:
    density.check_protobuf(body)
    batch, sound = _inspect(body, limits)
    return batch if sound else _rebuild(from_otlp(body), limits)


def check_json(body: bytes, limits: CollectorConfig) -> Batch:
    density.check_json(body)
    requests = [request for _, request in json_text.documents(json_text.decode(body))]
    if len(requests) != 1 or not isinstance(request := requests[0], dict):
        raise InputError("the body must be one JSON object with `resourceSpans`")
    if request.keys() & otlp_json.OTHER_SIGNALS:
        raise InputError("Tailspan stores traces only, and this request holds metrics, logs or profiles")
    spans = otlp_json.read(request, values.exact_id, max_spans=limits.max_spans)
    return _rebuild(spans, limits)


def _rebuild(spans: list[Span], limits: CollectorConfig) -> Batch:
    repair = Repair(limits.max_attribute)
    batch, _ = _inspect(to_otlp(repair.apply(spans)), limits)
    return replace(batch, rejected=repair.rejected, message=repair.message)


def _inspect(body: bytes, limits: CollectorConfig) -> tuple[Batch, bool]:
    """Holds the request to its limits, and tells whether it can be stored as it is."""
    try:
        batch, largest_bytes = _measure(body, limits)
        merged = Merged.FromString(body)
    except DecodeError as error:
        raise InputError(UNDECODABLE) from error
    spans = merged.batch.group.spans
    names = set(spans.names)
    _hold_to(MAX_DISTINCT_NAMES, len(names), "distinct span names")
    _hold_to(MAX_EVENTS_AND_LINKS, len(spans.events) + len(spans.links), "events and links")
    sound = (
        largest_bytes <= limits.max_attribute
        and all(len(name.encode()) <= MAX_NAME_BYTES for name in names)
        and _are_ids(spans.trace_ids[:], batch.spans, 16)
        and _are_ids(spans.span_ids[:], batch.spans, 8)
        and set(map(len, spans.parent_ids[:])) <= {0, 8}
        and merged.IsInitialized()
        and not _has_unknown_fields(merged)
    )
    return batch, sound


def _measure(body: bytes, limits: CollectorConfig) -> tuple[Batch, int]:
    """The request as a batch, and the size of its largest span or resource."""
    spans = groups = largest_bytes = 0
    expanded_bytes = len(body)
    batches = Outline.FromString(body).batches
    _hold_to(limits.max_spans, len(batches), "resources (collector.max_spans)")
    for batch in batches:
        attributes = batch.resource.attributes
        resource_bytes = sum(map(len, attributes)) + _ATTRIBUTE_OVERHEAD_BYTES * len(attributes)
        groups += len(batch.groups)
        _hold_to(limits.max_spans, groups, "scopes (collector.max_spans)")
        for group in batch.groups:
            spans += len(group.spans)
            _hold_to(limits.max_spans, spans, "spans (collector.max_spans)")
            expanded_bytes += len(group.spans) * (resource_bytes + sum(map(len, group.scope)))
            largest_bytes = max(largest_bytes, resource_bytes, *map(len, group.spans[:]))
    _hold_to(limits.max_body * MAX_EXPANSION, expanded_bytes, "bytes once each span has its resource")
    return Batch(body, spans, expanded_bytes), largest_bytes


def _hold_to(limit: int, count: int, what: str) -> None:
    if count > limit:
        raise TooLargeError(f"the request holds more than {limit:,} {what}; send smaller batches")


def _are_ids(ids: list[bytes], count: int, size_bytes: int) -> bool:
    return len(ids) == count and set(map(len, ids)) <= {size_bytes} and bytes(size_bytes) not in ids


def _has_unknown_fields(merged: Any) -> bool:
    """A known field of the wrong wire type counts as unknown here, but would stop ClickHouse."""
    size_bytes = len(merged.SerializePartialToString())
    merged.DiscardUnknownFields()
    return len(merged.SerializePartialToString()) != size_bytes
