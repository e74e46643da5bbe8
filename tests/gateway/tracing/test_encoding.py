"""The gateway's own encoder against the OpenTelemetry SDK's."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from opentelemetry import trace as otel
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from tailspan_gateway.tracing.encoding import SCOPE_NAME, encode_request, encode_trace
from tailspan_gateway.tracing.spans import CLIENT, SERVER, Tracer

RESOURCE = {"service.name": "tailspan-gateway", "cloud.region": "eu"}
TRACE_ID, PARENT_ID = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
CALLER = {"traceparent": f"00-{TRACE_ID}-{PARENT_ID}-01", "tracestate": "ot=th:8,vendor=x"}

numbers = st.floats(allow_nan=False)
values = st.one_of(
    st.text(max_size=200),
    st.booleans(),
    st.integers(-(2**63), 2**63 - 1),
    numbers,
    st.lists(st.text(), max_size=3).map(tuple),
    st.lists(numbers, max_size=20).map(tuple),
)


class SameIds(RandomIdGenerator):
    def __init__(self, trace):
        self.trace, self.spans = trace, iter(trace.spans)

    def generate_trace_id(self):
        return int.from_bytes(self.trace.trace_id)

    def generate_span_id(self):
        return int.from_bytes(next(self.spans).span_id)


def through_the_sdk(trace, headers):
    provider = TracerProvider(
        resource=Resource(RESOURCE), id_generator=SameIds(trace), shutdown_on_exit=False
    )
    context, spans = TraceContextTextMapPropagator().extract(headers), []
    for own in trace.spans:
        kind, start_ns = otel.SpanKind(own.kind - 1), trace.epoch_ns + own.start_ns
        span = provider.get_tracer(SCOPE_NAME).start_span(
            own.name, context, kind, own.attributes, start_time=start_ns
        )
        if own.failed:
            span.set_status(otel.StatusCode.ERROR)
        span.end(trace.epoch_ns + own.end_ns)
        spans.append(span)
        context = otel.set_span_in_context(spans[0])
    return encode_spans(spans)


@settings(max_examples=60)
@given(
    st.sampled_from([{}, CALLER]),
    st.text(min_size=1),
    st.dictionaries(st.text(min_size=1), values, max_size=8),
)
def test_spans_equal_the_sdks(headers, name, attributes):
    trace = Tracer(lambda _: None).start_trace("POST /v1/messages", SERVER, headers)
    with trace.start("auth") as span:
        span.attributes = {"flag": True, "count": 1, "share": 1.0}
    with trace.start("auth") as span:
        span.attributes = {"flag": 1, "count": True}
    with trace.start(name, CLIENT) as span:
        span.attributes = dict(attributes)
        span.fail("503")
    trace.finish()
    ours = ExportTraceServiceRequest.FromString(encode_request(RESOURCE, [encode_trace(trace)]))
    assert ours == through_the_sdk(trace, headers)


@pytest.mark.parametrize(
    "traceparent",
    [
        f"00-{TRACE_ID}-{PARENT_ID}-01",
        f"00-{TRACE_ID}-{PARENT_ID}-00",
        f"00-{TRACE_ID}-{PARENT_ID}-03",
        f"01-{TRACE_ID}-{PARENT_ID}-01-later",
        f"00-{TRACE_ID}-{PARENT_ID}-01-extra",
        f"ff-{TRACE_ID}-{PARENT_ID}-01",
        f"00-{'0' * 32}-{PARENT_ID}-01",
        f"00-{TRACE_ID}-{'0' * 16}-01",
        f"00-{TRACE_ID.upper()}-{PARENT_ID}-01",
        "nonsense",
    ],
)
def test_a_traceparent_is_read_as_the_sdk_reads_it(traceparent):
    headers = {"traceparent": traceparent}
    theirs = otel.get_current_span(TraceContextTextMapPropagator().extract(headers)).get_span_context()
    ours = Tracer(lambda _: None).start_trace("request", SERVER, headers)
    assert (ours.trace_id.hex() == TRACE_ID) == theirs.is_valid
    assert ours.sampled == (theirs.trace_flags.sampled or not theirs.is_valid)
