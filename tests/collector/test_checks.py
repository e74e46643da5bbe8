"""What the collector passes on, mends and refuses."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tailspan_collector import checks, density
from tailspan_collector.checks import check_json, check_protobuf
from tailspan_collector.formats import to_otlp
from tailspan_collector.formats.otlp_protobuf import from_otlp
from tailspan_core.config.collector import CollectorConfig
from tailspan_core.errors import InputError, TooLargeError
from tailspan_core.spans import Event, Link
from tests.support.collector import around_span, field, one_span_request, some_spans
from tests.support.store import fresh_store

LIMITS = CollectorConfig()


def test_a_sound_request_is_passed_on_untouched():
    request, span = one_span_request()
    span.flags, span.dropped_events_count, span.status.code = 256, 1, 2
    span.attributes.add(key="reasons").value.array_value.values.add(string_value="stop")
    span.events.add(name="token").attributes.add(key="index").value.int_value = 0
    span.links.add(trace_id=span.trace_id, span_id=span.span_id, flags=1)
    request.resource_spans[0].schema_url = request.resource_spans[0].scope_spans[0].schema_url = "1.41"
    body = request.SerializeToString()
    assert check_protobuf(body, LIMITS).protobuf is body


def test_a_field_of_the_wrong_wire_type_never_reaches_the_store():
    _, span = one_span_request()
    body = around_span(span.SerializeToString() + field(7, b"text where a time belongs"))
    assert b"text where" not in check_protobuf(body, LIMITS).protobuf


def test_a_span_with_no_id_is_refused():
    request, _ = one_span_request()
    request.resource_spans[0].scope_spans[0].spans.add(name="nameless")
    batch = check_protobuf(request.SerializeToString(), LIMITS)
    assert (batch.spans, batch.rejected) == (1, 1)


def test_text_that_is_not_utf8_is_undecodable():
    body = to_otlp(some_spans(1, attributes={"city": "Koln"})).replace(b"Koln", b"K\xf6ln")
    with pytest.raises(InputError, match="not an OTLP trace request"):
        check_protobuf(body, LIMITS)


def test_long_text_is_cut_on_a_character_and_the_sender_is_told():
    long = {"text": "é" * 100}
    spans = some_spans(1, name="n" * 2000, attributes={**long, "short": "kept"}, resource=long)
    spans[0].events, spans[0].links = [Event(1, "e", long)], [Link("ab" * 16, "cd" * 8, "", long)]
    batch = check_protobuf(to_otlp(spans), CollectorConfig(max_attribute=64))
    [span] = from_otlp(batch.protobuf)
    assert span.attributes == {"text": "é" * 30 + "…", "short": "kept"}
    assert {
        part["text"] for part in (span.resource, span.events[0].attributes, span.links[0].attributes)
    } == {"é" * 30 + "…"}
    assert len(span.name.encode()) == 1024
    assert (batch.rejected, batch.message[:26]) == (0, "5 values stored cut short:")


def test_the_limit_on_spans_is_exact_in_both_encodings():
    limits = CollectorConfig(max_spans=3)
    span = {"traceId": "ab" * 16, "spanId": "cd" * 8}
    encodings = {
        check_protobuf: lambda count: to_otlp(some_spans(count)),
        check_json: lambda count: json.dumps(
            {"resourceSpans": [{"scopeSpans": [{"spans": [span] * count}]}]}
        ).encode(),
    }
    for check, encode in encodings.items():
        assert check(encode(3), limits).spans == 3
        with pytest.raises(TooLargeError, match="more than 3 spans"):
            check(encode(4), limits)


def test_too_many_distinct_names_are_refused():
    spans = some_spans(checks.MAX_DISTINCT_NAMES + 1)
    for span in spans:
        span.name = f"GET /users/{span.span_id}"
    assert check_protobuf(to_otlp(spans[1:]), LIMITS).spans == checks.MAX_DISTINCT_NAMES
    with pytest.raises(TooLargeError, match="distinct span names"):
        check_protobuf(to_otlp(spans), LIMITS)


def test_a_large_resource_counts_once_for_each_of_its_spans():
    spans = some_spans(2000, resource={"command": "x" * 200_000})
    with pytest.raises(TooLargeError, match="once each span has its resource"):
        check_protobuf(to_otlp(spans), LIMITS)


def test_fields_are_counted_exactly_at_every_depth(monkeypatch):
    _, span = one_span_request()
    span.attributes.add(key="k").value.array_value.values.add(double_value=0.5)
    body = around_span(span.SerializeToString())
    monkeypatch.setattr(density, "MAX_FIELDS", 14)
    assert check_protobuf(body, LIMITS).spans == 1
    monkeypatch.setattr(density, "MAX_FIELDS", 12)
    with pytest.raises(TooLargeError, match="fields"):
        check_protobuf(body, LIMITS)


@pytest.fixture(scope="module")
def store():
    with fresh_store() as opened:
        yield opened


def test_whatever_passes_the_checks_the_store_can_parse(store):
    spans = some_spans(2, attributes={"key": "value"}, events=[Event(5, "token", {"a": "b"})], status="Error")
    sound, accepted = to_otlp(spans), []

    @given(st.lists(st.tuples(st.integers(0, len(sound) - 1), st.integers(0, 255)), min_size=1, max_size=3))
    def damage(edits):
        body = bytearray(sound)
        for position, byte in edits:
            body[position] = byte
        try:
            accepted.append(check_protobuf(bytes(body), LIMITS))
        except InputError:
            return

    damage()
    for_one_insert = b"".join(batch.protobuf for batch in accepted)
    store.insert_otlp(for_one_insert)
    expected = {(span.trace_id, span.span_id) for span in from_otlp(for_one_insert)}
    assert len(accepted) > 10
    assert {tuple(row) for row in store.query("SELECT TraceId, SpanId FROM spans")} == expected
