"""A user's word that a hit was wrong, as one more evidence span."""

import hashlib
from collections.abc import Sequence

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tailspan_core import names
from tailspan_core.errors import InputError, NotFoundError
from tailspan_core.spans import Span

_NO_FEATURES = '{"cosine":1,"passes_strict":0,"passes_learned":0}'  # an exact hit, which no policy decides


def find_hit(trace_id: str, spans: Sequence[Span]) -> Span:
    if not spans:
        raise NotFoundError(f"There is no trace {trace_id}. Spans take a few seconds to arrive: try again.")
    hits = [span for span in spans if span.name == names.CACHE_SPAN and names.CACHE_KEYS in span.attributes]
    if not hits:
        raise InputError(f"The trace {trace_id} holds no cache hit.")
    return max(hits, key=lambda span: span.start_ns)


def report_of(hit: Span, now_ns: int) -> bytes:
    """OTLP. Its ids follow from the hit's, so a second report of one hit is not counted."""
    copied = (names.CACHE_INTERACTION, names.CACHE_KEYS, names.ENCODER_SHA256)
    attributes = {
        **{name: hit.attributes.get(name, "") for name in copied},
        **dict.fromkeys((names.CACHE_REQUESTS, names.CACHE_EXACT_HITS, names.CACHE_ANSWER_S), "0"),
        names.CACHE_FEATURES: hit.attributes.get(names.CACHE_FEATURES, _NO_FEATURES),
        names.CACHE_SOURCE: "report",
        names.CACHE_SAME: "false",
        names.CACHE_WEIGHT: "1",
    }
    ids = hashlib.sha256(f"{hit.trace_id}{hit.span_id}".encode()).digest()
    request = ExportTraceServiceRequest()
    resource_spans = request.resource_spans.add()
    resource_spans.resource.attributes.add(key=names.SERVICE_NAME).value.string_value = names.GATEWAY_SERVICE
    span = resource_spans.scope_spans.add().spans.add(
        trace_id=ids[:16],
        span_id=ids[16:24],
        name=names.CACHE_CHECK_SPAN,
        start_time_unix_nano=now_ns,
        end_time_unix_nano=now_ns,
    )
    for name, value in attributes.items():
        span.attributes.add(key=name).value.string_value = value
    return request.SerializeToString()
