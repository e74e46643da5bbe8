"""`tailspan import` against a real collector."""

import time
from dataclasses import replace

import httpx
import pytest
from starlette.responses import HTMLResponse

from tailspan_collector.formats import to_otlp
from tailspan_collector.formats.otlp_protobuf import from_otlp
from tailspan_collector.sender import Sender
from tailspan_collector.shifting import ORIGINAL_TRACE_ID, shifted
from tailspan_core.conventions import FIRST_TOKEN_INSTANT, has_valid_times
from tailspan_core.errors import UnavailableError
from tailspan_core.spans import Event, Span
from tests.support.cli import tailspan
from tests.support.collector import run_collector, some_spans
from tests.support.ports import free_port
from tests.support.servers import running
from tests.support.store import fresh_store, span_count

IN_2018_NS = 1_544_712_660_000_000_000
OLD = Span("ab" * 16, "cd" * 8, "", "shop", "GET /", IN_2018_NS, IN_2018_NS + 250_000_000)


@pytest.fixture
def store():
    with fresh_store() as opened:
        yield opened


@pytest.fixture
def saved(tmp_path):
    def save(spans):
        (tmp_path / "spans.pb").write_bytes(to_otlp(spans))
        return tmp_path / "spans.pb"

    return save


def test_it_finds_the_collector_and_its_token_in_the_configuration(store, saved, tmp_path):
    with run_collector(store, [{"token": "s3cret", "role": "ingest"}]) as collector:
        config = tmp_path / "tailspan.yaml"
        config.write_text(
            f"collector: {{url: '{collector.url}'}}\naccess: {{tokens: [{{token: s3cret, role: ingest}}]}}"
        )
        refused = tailspan("import", saved(some_spans(3)), "--collector", collector.url, "--token", "guess")
        results = [tailspan("import", saved(some_spans(3)), "-c", config) for _ in range(2)]
    assert (refused.exit_code, "answered 401" in refused.stderr) == (2, True)
    assert [(result.exit_code, result.stderr) for result in results] == [(0, "")] * 2
    assert results[0].stdout == "Imported 3 spans of 1 trace.\n"
    assert span_count(store) == 3


def test_spans_older_than_the_retention_are_kept_and_can_be_copied_to_now(store, saved):
    with run_collector(store) as collector:
        result = tailspan("import", saved([OLD]), "--collector", collector.url)
        assert "--from 2018-12-13T14:51:00Z --to 2018-12-13T14:51:01Z" in result.stderr
        before_ns = time.time_ns()
        assert tailspan("import", saved([OLD]), "--collector", collector.url, "--shift-to-now").stderr == ""

    store.command("OPTIMIZE TABLE spans FINAL")
    old, copy = store.query("SELECT TraceId, StartNs, EndNs, SpanAttributes FROM spans ORDER BY StartNs")
    assert old[:3] == (OLD.trace_id, OLD.start_ns, OLD.end_ns)
    assert before_ns <= copy[2] <= time.time_ns()
    assert (copy[2] - copy[1], copy[3]) == (250_000_000, {ORIGINAL_TRACE_ID: OLD.trace_id})


def test_a_shift_moves_first_tokens_too_and_leaves_invalid_times_invalid():
    span = Span(
        "ab" * 16, "cd" * 8, "", "llm", "chat", 0, IN_2018_NS, events=[Event(IN_2018_NS, "token", {})]
    )
    span.attributes = {FIRST_TOKEN_INSTANT: '"2018-12-13T14:51:00.5Z"'}
    copy = shifted(span, 60 * 10**9)
    assert copy.attributes[FIRST_TOKEN_INSTANT] == "2018-12-13T14:52:00.500000Z"
    assert copy.events[0].time_ns == IN_2018_NS + 60 * 10**9
    assert not has_valid_times(copy)


def test_a_shift_leaves_an_overlong_trace_id_for_the_collector_to_refuse():
    [copy] = from_otlp(to_otlp([shifted(replace(OLD, trace_id="01" * 18), 5)]))
    assert copy.trace_id == "01" * 7 + "04" + "01" * 10


def test_batches_shrink_to_the_collectors_limits_and_what_it_refuses_is_an_error(store, saved):
    spans = some_spans(12)
    spans[3].span_id = "0" * 16
    spans[7].attributes = {"prompt": "x" * 5000}
    with run_collector(store, max_spans=5, max_body="4KiB") as collector:
        result = tailspan("import", saved(spans), "--collector", f"{collector.url}/v1/traces")
    assert result.exit_code == 2
    assert "refused 2 of 12 spans" in result.stderr
    assert "a span id must be 8 bytes" in result.stderr
    assert "larger than 4,096 bytes" in result.stderr
    assert span_count(store) == 10


def test_a_bad_file_stops_the_import_before_anything_is_sent(store, saved, tmp_path):
    (tmp_path / "notes.txt").write_text("no traces here")
    with run_collector(store) as collector:
        result = tailspan("import", saved([OLD]), tmp_path / "notes.txt", "--collector", collector.url)
    assert (result.exit_code, span_count(store)) == (2, 0)
    assert "notes.txt: not a trace file" in result.stderr


def test_with_no_collector_it_says_so(saved):
    result = tailspan("import", saved([OLD]), "--collector", f"http://me:hunter2@127.0.0.1:{free_port()}")
    assert result.exit_code == 2
    assert "Is `tailspan serve` running?" in result.stderr
    assert "hunter2" not in result.stderr


def test_a_web_page_that_answers_200_is_not_taken_for_a_collector(saved):
    async def page(scope, receive, send):
        if scope["type"] == "http":
            await HTMLResponse("<p>Welcome</p>")(scope, receive, send)

    with running(page) as url:
        result = tailspan("import", saved([OLD]), "--collector", url)
    assert (result.exit_code, result.stdout) == (2, "")
    assert "not as a collector" in result.stderr


def test_it_retries_while_the_collector_is_busy(store, monkeypatch):
    failures, insert = [UnavailableError("busy")] * 2, store.insert_otlp

    def busy_at_first(protobuf):
        if failures:
            raise failures.pop()
        insert(protobuf)

    monkeypatch.setattr(store, "insert_otlp", busy_at_first)
    with run_collector(store) as collector, httpx.Client(timeout=60) as client:
        assert list(Sender(client, collector.url).send(some_spans(4))) == [(4, 0, "")]
    assert (failures, span_count(store)) == ([], 4)
