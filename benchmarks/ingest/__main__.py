"""Spans a second into storage: 512 spans a request, six attributes a span, synced to disk."""

import argparse
import multiprocessing
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import TypeVar

from benchmarks.ingest import collector, phoenix, python_loop
from benchmarks.ingest.workload import Result

_TARGET_RATIO = 3
_Figures = TypeVar("_Figures")


def _alone(measure: Callable[[Path], _Figures]) -> _Figures:
    """In a fresh folder and process, since embedded ClickHouse admits one folder a process."""
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process,
    ):
        return process.submit(measure, Path(folder)).result()


def _print_row(name: str, result: Result, ours: Result | None = None) -> None:
    by_wall, by_cpu = result.spans / result.wall_s, result.spans / result.cpu_s
    row = f"{name:<42}{result.spans:>11,}{by_wall:>11,.0f}{by_cpu:>15,.0f}"
    if ours:
        wall_lead, cpu_lead = ours.spans / ours.wall_s / by_wall, ours.spans / ours.cpu_s / by_cpu
        row += f"   {wall_lead:,.1f}× by wall, {cpu_lead:,.1f}× by CPU"
    print(row, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer spans, and no Phoenix")
    quick = parser.parse_args().quick
    requests = 400 if quick else 4000

    ours = _alone(partial(collector.measure, requests=requests))
    print(f"{'':<42}{'spans':>11}{'a second':>11}{'a CPU second':>15}   Tailspan's lead")
    _print_row(f"Tailspan, {collector.SENDERS} senders over HTTP", ours.whole)
    for name, indexed in (("the same tables", True), ("one table with no index", False)):
        loop = _alone(partial(python_loop.measure, requests=requests // 2, indexed=indexed))
        _print_row(f"Python loop into {name}", loop, ours.whole)
    if not quick:
        if peer := _alone(partial(phoenix.measure, requests=8)):
            _print_row("Phoenix on SQLite", peer, ours.whole)
        else:
            print("Phoenix was skipped: it needs `unshare` and `ip` for a network namespace.")
    print(f"Target: {_TARGET_RATIO}× the Python loop.")
    print(f"Ten times the spans took {ours.whole.cpu_s / ours.tenth.cpu_s:.1f}× the CPU (target: about 10×).")
    print(f"One light sender was acknowledged in a median of {ours.light_median_ms:.0f} ms.")
    print(f"A span takes {ours.bytes_a_span:.0f} bytes on disk.")


if __name__ == "__main__":
    main()
