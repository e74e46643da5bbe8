"""Other people's trace files are read whole."""

import re

import pytest

from tailspan_collector.formats import read_spans, to_otlp
from tailspan_collector.formats.otlp_protobuf import from_otlp
from tests.support.data import data_path

FOLDERS = {
    "crisp": '"operationName"',
    "jaeger-agents": '"operationName"|"startTimeUnixNano"',
    "openinference": '"startTimeUnixNano"',
    "otlp-spec": '"startTimeUnixNano"',
    "vllm": '"startTimeUnixNano"',
    "zipkin": '"id"',
}


@pytest.mark.parametrize("folder", FOLDERS)
def test_every_span_is_read_under_an_id_of_its_own_and_survives_otlp(folder):
    paths = sorted(data_path(f"traces/{folder}").glob("*.json*"))
    assert paths
    for path in paths:
        spans = {(span.trace_id, span.span_id): span for span in read_spans([path])}
        assert len(spans) == len(re.findall(rf"(?:{FOLDERS[folder]})\s*:", path.read_text())), path
        assert {(span.trace_id, span.span_id): span for span in from_otlp(to_otlp(spans.values()))} == spans


def test_a_zipkin_trace_with_shared_ids_is_one_tree():
    spans = {span.span_id: span for span in read_spans([data_path("traces/zipkin/skew.json")])}
    span, chain = next(span for span in spans.values() if span.name == "async"), []
    while span := spans.get(span.parent_id):
        chain.append((span.service, span.kind))
    assert chain == [("serviceb", "Server"), ("servicea", "Client"), ("servicea", "Server")]
