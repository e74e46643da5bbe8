"""A collector process that is killed or stopped, and a store that fails under it."""

import itertools
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import grpc
import httpx
import pytest
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter as GrpcExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter as HttpExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SpanExportResult

from tailspan_collector.formats import to_otlp
from tailspan_core.config import Config
from tailspan_core.store import open_store
from tests.support.clickhouse_http import ClickHouseProcess
from tests.support.collector import CollectorProcess, some_spans
from tests.support.waiting import wait_for

SPANS_A_TRACE = 50
# chDB admits one folder a process, and this one may have another open.
COUNT_BY_TRACE = """
import sys
from tailspan_core.config import Config
from tailspan_core.store import open_store
store = open_store(Config(data_dir=sys.argv[1]))
for table in ("otel_traces", "span_times FINAL"):
    print(*store.query(f"SELECT count() FROM {table}")[0])
for row in store.query("SELECT TraceId, count() FROM otel_traces GROUP BY TraceId"):
    print(*row)
store.close()
"""


def stored_traces(data_dir):
    """How many spans each trace has, by its number. The index that reports read must have them all too."""
    command = [sys.executable, "-c", COUNT_BY_TRACE, data_dir]
    spans, indexed, *rows = subprocess.run(
        command, capture_output=True, text=True, check=True
    ).stdout.splitlines()
    assert spans == indexed
    return {int(trace, 16): int(count) for trace, count in map(str.split, rows)}


class Senders:
    """Like exporters, they send again whatever was not acknowledged."""

    def __init__(self):
        self.acknowledged, self.unanswered = [], []
        self._numbers = itertools.count(1)

    def send_until_it_is_gone(self, collector, over_grpc):
        while True:
            trace = next(self._numbers)
            body = to_otlp(some_spans(SPANS_A_TRACE, trace))
            try:
                collector.call(body) if over_grpc else collector.post(body).raise_for_status()
            except (httpx.TransportError, grpc.RpcError):
                return self.unanswered.append((trace, body))
            self.acknowledged.append(trace)

    def resend(self, collector):
        while self.unanswered:
            trace, body = self.unanswered.pop()
            collector.post(body).raise_for_status()
            self.acknowledged.append(trace)

    def interrupt(self, collector, after_requests, signal_number):
        enough = len(self.acknowledged) + after_requests
        with ThreadPoolExecutor(6) as threads:
            sending = [threads.submit(self.send_until_it_is_gone, collector, n % 2) for n in range(6)]
            try:
                wait_for(lambda: len(self.acknowledged) >= enough, "acknowledgements", every_s=0.007)
            finally:
                collector.process.send_signal(signal_number)
        for sender in sending:
            sender.result()


def test_every_acknowledged_span_is_there_once_after_kill_upon_kill(tmp_path):
    collector, senders = CollectorProcess(tmp_path), Senders()
    for after_requests in (1, 9, 25):
        with collector:
            senders.resend(collector)
            senders.interrupt(collector, after_requests, signal.SIGKILL)
    with collector:
        senders.resend(collector)
    assert stored_traces(tmp_path / ".tailspan") == dict.fromkeys(senders.acknowledged, SPANS_A_TRACE)


def test_sigterm_finishes_the_requests_in_flight_and_exits_cleanly(tmp_path):
    senders = Senders()
    with CollectorProcess(tmp_path) as collector:
        senders.interrupt(collector, 10, signal.SIGTERM)
        assert collector.process.wait(120) == 0
    assert "Traceback" not in collector.log
    assert stored_traces(tmp_path / ".tailspan") == dict.fromkeys(senders.acknowledged, SPANS_A_TRACE)


def sdk_span():
    with TracerProvider().get_tracer("test").start_span("work") as span:
        return span


def outlast_an_outage(collector, end_outage):
    """Both stock exporters are turned away, and then succeed by their own retries. Gives their traces."""
    exporters = {
        "http": HttpExporter(f"{collector.url}/v1/traces", timeout=120),
        "grpc": GrpcExporter(collector.grpc_address, insecure=True, timeout=120),
    }
    spans = {transport: sdk_span() for transport in exporters}

    def refusals():
        name = 'tailspan_collector_requests_total{{status="503",transport="{}"}}'
        return [collector.metric(name.format(transport)) for transport in exporters]

    before = refusals()
    with ThreadPoolExecutor(2) as threads:
        exports = [threads.submit(exporter.export, [spans[name]]) for name, exporter in exporters.items()]
        wait_for(lambda: all(now > then for now, then in zip(refusals(), before, strict=True)), "503s")
        end_outage()
    assert [export.result() for export in exports] == [SpanExportResult.SUCCESS] * 2
    assert "Spans are being stored again" in collector.log
    return [span.context.trace_id for span in spans.values()]


def test_a_full_disk_is_503_until_there_is_room(tmp_path):
    disk, copy = tmp_path / "disk", tmp_path / "copy"
    disk.mkdir()
    on_small_disk = ["unshare", "-Urm", "sh", "-c", 'mount -t tmpfs -o size=16m none "$0" && exec "$@"', disk]
    if sys.platform != "linux" or subprocess.run([*on_small_disk, "true"], check=False).returncode:
        pytest.skip("a small disk needs a mount namespace, which this machine does not give")

    with CollectorProcess(tmp_path, {"data_dir": str(disk / "data")}, on_small_disk) as collector:
        mounted = Path(f"/proc/{collector.process.pid}/root{disk}")
        assert collector.post(to_otlp(some_spans(3, trace=1))).status_code == 200
        with pytest.raises(OSError, match="No space left"):
            (mounted / "filler").write_bytes(bytes(16 * 2**20))
        assert collector.post(to_otlp(some_spans(3, trace=2))).status_code == 503

        retried = outlast_an_outage(collector, (mounted / "filler").unlink)
        collector.process.suspend()
        subprocess.run(["cp", "-a", mounted / "data", copy], check=True)
    assert stored_traces(copy) == {1: 3, **dict.fromkeys(retried, 1)}


def test_an_unreachable_clickhouse_is_503_in_bounded_memory_until_it_is_back(tmp_path):
    with ClickHouseProcess(tmp_path / "clickhouse") as server:
        settings = {"clickhouse_url": server.url.replace("://", "://tailspan:hunter2@")}
        with CollectorProcess(tmp_path, settings) as collector:
            assert collector.post(to_otlp(some_spans(3, trace=1))).status_code == 200
            server.stop()
            assert not collector.is_ready()

            before_mib = collector.peak_memory_mib()
            body = to_otlp(some_spans(20, trace=2, attributes={"prompt": "x" * 200_000}))
            with ThreadPoolExecutor(4) as threads:
                replies = list(threads.map(collector.post, [body] * 100))
            assert {reply.status_code for reply in replies} == {503}
            assert collector.peak_memory_mib() - before_mib < 150  # of the 400 MB that were sent

            retried = outlast_an_outage(collector, server.start)
            assert collector.is_ready()
        assert "hunter2" not in collector.log + replies[0].text
        with closing(open_store(Config(**settings))) as store:
            rows = store.query("SELECT TraceId, count() FROM otel_traces GROUP BY TraceId")
    assert {int(trace, 16): count for trace, count in rows} == {1: 3, **dict.fromkeys(retried, 1)}
