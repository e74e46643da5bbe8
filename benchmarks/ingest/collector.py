"""Tailspan's collector under `tailspan serve`, with embedded ClickHouse."""

import statistics
import sys
import time
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from benchmarks.ingest.workload import SPANS_A_REQUEST, Result, request_bodies, send
from benchmarks.processes import cpu_s, free_port, started
from tailspan_core.config.storage import StorageSettings
from tailspan_core.store import open_store

SENDERS = 64
_LIGHT_REQUESTS = 30
_LIGHT_SPANS = 8


class Figures(NamedTuple):
    tenth: Result
    whole: Result
    light_median_ms: float
    bytes_a_span: float


def measure(folder: Path, requests: int) -> Figures:
    http_port, grpc_port = free_port(), free_port()
    (folder / "tailspan.yaml").write_text(
        f"data_dir: data\ncollector: {{listen: {http_port}, grpc_listen: {grpc_port}}}"
    )
    url, results = f"http://127.0.0.1:{http_port}", []
    command = [
        sys.executable,
        "-m",
        "tailspan",
        "serve",
        "-c",
        str(folder / "tailspan.yaml"),
        "--only",
        "collector",
    ]
    with started(command, http_port) as server:
        light_s = send(url, request_bodies(_LIGHT_REQUESTS, _LIGHT_SPANS), senders=1, pause_s=0.1)
        for count in (requests // 10, requests):
            bodies = request_bodies(count, seed=count)
            started_s, cpu_started_s = time.perf_counter(), cpu_s(server)
            send(url, bodies, SENDERS)
            wall_s = time.perf_counter() - started_s
            results.append(Result(count * SPANS_A_REQUEST, wall_s, cpu_s(server) - cpu_started_s))

    acknowledged = sum(result.spans for result in results) + _LIGHT_REQUESTS * _LIGHT_SPANS
    with closing(open_store(StorageSettings(data_dir=folder / "data"))) as store:
        [(stored,)] = store.query("SELECT count() FROM otel_traces")
        [(size_bytes,)] = store.query("SELECT sum(bytes_on_disk) FROM system.parts WHERE active")
    if stored != acknowledged:
        raise SystemExit(f"{acknowledged:,} spans were acknowledged, but {stored:,} are stored.")
    return Figures(results[0], results[1], statistics.median(light_s) * 1000, size_bytes / stored)
