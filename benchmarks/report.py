"""A full report over 10 million spans, beside a bare exact-percentile query on the same spans.

The spans are synthetic: a chat request of eight spans in three services, of which 2% search slowly. The store
is filled by one process and measured by another, so that the peak memory is that of the reports.

The bare query runs twice: on Tailspan's own `span_times`, and on a copy of the spans in the table layout
of the OpenTelemetry Collector's ClickHouse exporter.
"""

import argparse
import multiprocessing
import resource
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tailspan_budgets.reporting import Reports
from tailspan_core import garbage
from tailspan_core.budget import Budget
from tailspan_core.config.storage import StorageSettings
from tailspan_core.store import Store, open_store
from tailspan_core.windows import Window, to_ns

_END = datetime(2026, 1, 2, tzinfo=UTC)
_REQUEST_GAP = timedelta(milliseconds=20)
_SPANS_A_TRACE = 8
_TRACES_AN_INSERT = 50_000
_ROUNDS = 5
_BUDGET = Budget.model_validate(
    {
        "interactions": [
            {
                "name": "support-chat",
                "owner": "support",
                "match": {"service": "chat-api", "span": "POST /chat"},
                "total": "2000ms",
                "ttft": "1000ms",
                "stages": [
                    {"name": "auth", "span": "auth", "budget": "50ms", "owner": "identity"},
                    {"name": "retrieval", "span": "retriev*", "budget": "300ms", "owner": "search"},
                    {
                        "name": "first",
                        "span": "chat *",
                        "phase": "first_token",
                        "budget": "600ms",
                        "owner": "ml",
                    },
                    {
                        "name": "rest",
                        "span": "chat *",
                        "phase": "generation",
                        "budget": "900ms",
                        "owner": "ml",
                    },
                ],
            }
        ]
    }
)

# The newest request has the number 0. A step is (number, service, name, parent, start ms, end ms).
_FILL = """
INSERT INTO spans (Received, TraceId, TraceKey, SpanId, ParentSpanId, ServiceName, SpanName, SpanKind,
    StartNs, EndNs, StatusCode, ResourceAttributes, SpanAttributes)
WITH
    (salt -> cityHash64(number, salt) / 0x1p64) AS chance,
    (step -> leftPad(lower(hex(cityHash64(number, 'span', toUInt8(step)))), 16, '0')) AS span_id,
    5 + 20 * chance(1) AS authed,
    authed + 5 AS looked_up,
    looked_up + 80 + 120 * chance(2) + if(chance(3) < 0.02, 900 + 600 * chance(4), 0) AS searched,
    250 + 250 * chance(5) AS first_token,
    searched + 10 + first_token + 400 + 400 * chance(6) AS answered,
    arrayJoin([
        (1, 'chat-api', 'POST /chat', 0, 0, answered + 12),
        (2, 'chat-api', 'auth', 1, 0.5, authed),
        (3, 'chat-api', 'cache', 1, authed, looked_up),
        (4, 'chat-api', 'retrieval', 1, looked_up, searched),
        (5, 'search-api', 'vector.query', 4, looked_up + 2, searched - 22),
        (6, 'rank-api', 'rerank', 4, searched - 21, searched - 1),
        (7, 'chat-api', 'chat gpt-4o', 1, searched + 10, answered),
        (8, 'chat-api', 'moderate', 1, answered + 1, answered + 11)
    ]) AS step,
    {end_ns:UInt64} - (number + 1) * {gap_ns:UInt64} AS start_ns
SELECT
    {now_s:UInt32} - intDiv({end_ns:UInt64} - start_ns, 1000000000),
    lower(hex(sipHash128(number))) AS id, cityHash64(id), span_id(step.1),
    if(step.4 = 0, '', span_id(step.4)),
    step.2, step.3, multiIf(step.1 IN (1, 5, 6), 'Server', step.1 IN (4, 7), 'Client', 'Internal'),
    start_ns + toUInt64(step.5 * 1e6), start_ns + toUInt64(step.6 * 1e6), 'Unset',
    map('service.name', step.2, 'service.version', '1.4.2',
        'cloud.region', ['eu', 'us', 'ap'][1 + number % 3]),
    mapConcat(
        map('tenant.id', concat('t', toString(number % 40)),
            'thread.id', toString(number % 16), 'app.tier', 'web'),
        if(step.1 = 7,
            map('gen_ai.operation.name', 'chat', 'gen_ai.request.model', 'gpt-4o',
                'gen_ai.response.time_to_first_chunk', toString(round(first_token / 1000, 6))),
            map('http.route', '/chat', 'http.request.method', 'POST', 'http.response.status_code', '200')))
FROM numbers({first:UInt64}, {traces:UInt64})
"""
_BARE = """
SELECT quantilesExact(0.5, 0.95, 0.99)(EndNs - StartNs) FROM span_times
WHERE ServiceName = 'chat-api' AND SpanName = 'POST /chat'
    AND StartNs >= {start:UInt64} AND StartNs < {end:UInt64}
"""
# The exporter's columns, partitions, order and codecs. Its skip indexes are left out: the query uses none.
_COPY = (
    """CREATE OR REPLACE TABLE standard_traces ENGINE = MergeTree
    PARTITION BY toDate(Timestamp) ORDER BY (ServiceName, SpanName, toDateTime(Timestamp))
    SETTINGS default_compression_codec = 'ZSTD(1)' EMPTY AS SELECT * FROM otel_traces""",
    "ALTER TABLE standard_traces MODIFY COLUMN Timestamp CODEC(Delta, ZSTD(1))",
    "INSERT INTO standard_traces SELECT * FROM otel_traces",
)
_BARE_STANDARD = """
SELECT quantilesExact(0.5, 0.95, 0.99)(Duration) FROM standard_traces
WHERE ServiceName = 'chat-api' AND SpanName = 'POST /chat'
    AND Timestamp >= fromUnixTimestamp64Nano({start:Int64})
    AND Timestamp < fromUnixTimestamp64Nano({end:Int64})
"""
_BASELINES = {"bare query on span_times": _BARE, "bare query on otel_traces layout": _BARE_STANDARD}


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float

    def __str__(self) -> str:
        return f"{self.wall_s:7.3f} s wall {self.cpu_s:7.3f} s CPU"


def _open(folder: Path) -> closing[Store]:
    return closing(open_store(StorageSettings(data_dir=folder)))


def fill(folder: Path, traces: int) -> None:
    """The requests arrive in order, as far apart as they began, and the newest now."""
    with _open(folder) as store:
        gap_ns = _REQUEST_GAP // timedelta(microseconds=1) * 1000
        times = {"end_ns": to_ns(_END), "gap_ns": gap_ns, "now_s": int(time.time())}
        for first in reversed(range(0, traces, _TRACES_AN_INSERT)):
            store.command(_FILL, {**times, "first": first, "traces": min(_TRACES_AN_INSERT, traces - first)})
        for statement in _COPY:
            store.command(statement)
        while store.query("SELECT 1 FROM system.merges"):
            time.sleep(0.5)


def _median(costs: Sequence[tuple[float, float]]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def _cost(work: Callable[[], object], repeats: int = 3) -> Cost:
    work()
    costs = []
    for _ in range(repeats):
        wall_s, cpu_s = time.perf_counter(), time.process_time()
        work()
        costs.append((time.perf_counter() - wall_s, time.process_time() - cpu_s))
    return _median(costs)


def measure(folder: Path, traces: int, alert_window: timedelta) -> tuple[dict[str, Cost], float]:
    """The cost of each kind of work, and the process's peak memory in MB."""
    window = Window(_END - traces * _REQUEST_GAP, _END)
    latest = Window(_END - alert_window, _END)
    [interaction] = _BUDGET.interactions
    with _open(folder) as store, garbage.brief_pauses():  # as in the budgets service
        reports = Reports(store)
        [chat] = reports.report(_BUDGET, window).interactions
        if chat.requests != traces or chat.total.stages[0].name != "retrieval":
            raise SystemExit(f"The report is wrong: {chat.requests} requests, and {chat.verdict}")
        bounds = {"start": window.start_ns, "end": window.end_ns}
        if store.query(_BARE, bounds) != store.query(_BARE_STANDARD, bounds):
            raise SystemExit("The two bare queries give different percentiles.")
        costs = {
            **{what: _cost(partial(store.query, sql, bounds)) for what, sql in _BASELINES.items()},
            "full report": _cost(lambda: reports.report(_BUDGET, window)),
            "alert round": _cost(
                lambda: (reports.report(_BUDGET, latest), reports.over_target(interaction, latest))
            ),
        }
    return costs, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def _summary(traces: int, rounds: Sequence[tuple[dict[str, Cost], float]]) -> dict[str, Cost]:
    costs = {what: _median([each[what] for each, _ in rounds]) for what in rounds[0][0]}
    print(f"{traces * _SPANS_A_TRACE:,} spans, median of {_ROUNDS} processes")
    for what, cost in costs.items():
        print(f"  {what:32} {cost}")
    print(f"  {'peak memory':32} {max(mb for _, mb in rounds):7.0f} MB (target: under 2,000)")
    return costs


def _print_ratio(what: str, cost: Cost, baseline: Cost, target: str) -> None:
    wall, cpu = cost.wall_s / baseline.wall_s, cost.cpu_s / baseline.cpu_s
    print(f"{what}: {wall:.1f}× wall, {cpu:.1f}× CPU (target: {target})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spans", type=int, default=10_000_000)
    parser.add_argument("--quick", action="store_const", dest="spans", const=200_000)
    traces = parser.parse_args().spans // _SPANS_A_TRACE
    alert_window = min(timedelta(minutes=5), traces // 10 * _REQUEST_GAP)
    context = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as name,
        ProcessPoolExecutor(1, context, max_tasks_per_child=1) as fresh,
    ):
        folders = {count: Path(name, str(count)) for count in (traces // 10, traces)}
        for count, folder in folders.items():
            fresh.submit(fill, folder, count).result()
        # The sizes take turns, so that a slow spell of the machine falls on both.
        rounds = [
            [fresh.submit(measure, folder, count, alert_window).result() for count, folder in folders.items()]
            for _ in range(_ROUNDS)
        ]
    tenth, whole = map(_summary, folders, zip(*rounds, strict=True))
    for what in _BASELINES:
        _print_ratio(f"Full report against the {what}", whole["full report"], whole[what], "at most 10×")
    _print_ratio("Report over ten times the spans", whole["full report"], tenth["full report"], "at most 10×")
    _print_ratio(
        "Alert round with ten times the history", whole["alert round"], tenth["alert round"], "about 1×"
    )


if __name__ == "__main__":
    main()
