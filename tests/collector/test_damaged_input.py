"""Whatever stands where a field should, a reader gives sound spans or an `InputError`."""

import contextlib
import copy
import json

from hypothesis import given, settings
from hypothesis import strategies as st

from tailspan_collector.checks import check_json
from tailspan_collector.formats import to_otlp
from tailspan_collector.formats.files import parse_spans
from tailspan_collector.formats.otlp_protobuf import from_otlp
from tailspan_core.config.collector import CollectorConfig
from tailspan_core.errors import InputError

VALUES = [
    {"intValue": 1},
    {"doubleValue": 1},
    {"boolValue": True},
    {"kvlistValue": {"values": [{"key": "k"}]}},
]
OTLP_SPAN = {
    "traceId": "ab" * 16,
    "spanId": "cd" * 8,
    "parentSpanId": "1",
    "name": "n",
    "kind": 1,
    "startTimeUnixNano": 1,
    "status": {"code": 1},
    "events": [{"name": "e"}],
    "links": [{"spanId": "1"}],
    "attributes": [{"key": "k", "value": {"arrayValue": {"values": VALUES}}}],
}
JAEGER_SPAN = {
    "spanID": "1",
    "startTime": 1,
    "duration": 1,
    "processID": "p",
    "logs": [{"fields": [{"key": "k"}]}],
    "references": [{"refType": "CHILD_OF", "spanID": "2"}],
    "tags": [{"key": "error", "value": 1}],
}
ZIPKIN_SPAN = {
    "traceId": "1",
    "id": "1",
    "kind": "CLIENT",
    "timestamp": 1,
    "duration": 1,
    "tags": {"k": "v"},
    "localEndpoint": {"serviceName": "s"},
    "annotations": [{"timestamp": 1, "value": "v"}],
}
DOCUMENTS = [
    {"resourceSpans": [{"resource": {}, "scopeSpans": [{"scope": {}, "spans": [OTLP_SPAN]}]}]},
    {"data": [{"traceID": "1", "spans": [JAEGER_SPAN], "processes": {"p": {"serviceName": "s"}}}]},
    [ZIPKIN_SPAN, {**ZIPKIN_SPAN, "kind": "SERVER", "shared": True}],
]
ODD = [
    None,
    True,
    -1,
    2**64,
    10**400,
    0.5,
    float("nan"),
    "",
    "\ud800",
    "sNaN",
    "1e-9999999",
    "AQ==",
    [],
    [[]],
    {},
]


def places(node, path=()):
    children = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    for key, child in children:
        yield (*path, key)
        yield from places(child, (*path, key))


def with_value(document, path, value):
    node = changed = copy.deepcopy(document)
    for key in path[:-1]:
        node = node[key]
    node[path[-1]] = value
    return json.dumps(changed).encode()


def read_both_ways(data):
    with contextlib.suppress(InputError):
        check_json(data, CollectorConfig())
    try:
        spans = parse_spans(data)
    except InputError:
        return False
    assert all((len(span.trace_id), len(span.span_id)) == (32, 16) for span in spans)
    assert len(from_otlp(to_otlp(spans))) == len(spans)
    return True


def test_any_field_may_hold_any_kind_of_value():
    outcomes = {
        read_both_ways(with_value(document, path, value))
        for document in DOCUMENTS
        for path in places(document)
        for value in ODD
    }
    assert outcomes == {True, False}


@settings(max_examples=300)
@given(
    st.sampled_from(DOCUMENTS), st.booleans(), st.integers(0, 600), st.integers(0, 4), st.binary(max_size=4)
)
def test_any_bytes_may_be_damaged(document, as_protobuf, position, removed, added):
    data = json.dumps(document).encode()
    if as_protobuf:
        data = to_otlp(parse_spans(data))
    position %= len(data)
    read_both_ways(data[:position] + added + data[position + removed :])
