"""Arize Phoenix on SQLite. Its gRPC port binds every interface, so it gets a network namespace of its own."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

from benchmarks.ingest.workload import SPANS_A_REQUEST, Result, request_bodies, send
from benchmarks.processes import cpu_s, started

_ENVIRONMENT = Path(__file__).parents[1] / ".peers" / "phoenix"
_PROGRAM = _ENVIRONMENT / "bin" / "phoenix"
_PACKAGES = ("arize-phoenix==20.26.*", "opentelemetry-sdk==1.45.2", "opentelemetry-exporter-otlp==1.45.2")
_ISOLATED = ("unshare", "-Urn", "sh", "-c", 'PATH="$PATH:/usr/sbin" ip link set lo up && exec "$@"', "sh")
_PORT = 6006
_PATIENCE_S = 300


def measure(folder: Path, requests: int) -> Result | None:
    """Installs Phoenix on first use. None where the machine gives no namespace."""
    if not shutil.which("unshare") or subprocess.run([*_ISOLATED, "true"], check=False).returncode:
        return None
    if not _PROGRAM.exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", _ENVIRONMENT], check=True)
        subprocess.run([_ENVIRONMENT / "bin" / "pip", "install", "--quiet", *_PACKAGES], check=True)
    command = [*_ISOLATED, sys.executable, "-m", "benchmarks.ingest.phoenix", str(folder), str(requests)]
    return Result(*json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout))


def _measure_here(folder: Path, requests: int) -> Result:
    """Phoenix acknowledges before it stores, so the clock runs until the spans are in its database."""
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "PHOENIX_WORKING_DIR": str(folder),
        "PHOENIX_HOST": "127.0.0.1",
        "PHOENIX_TELEMETRY_ENABLED": "false",
        "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
    }
    bodies = request_bodies(requests)
    with (
        started([_PROGRAM, "serve"], _PORT, environment) as server,
        closing(sqlite3.connect(f"file:{folder}/phoenix.db?mode=ro", uri=True, timeout=60)) as database,
    ):
        started_s, cpu_started_s, stored = time.perf_counter(), cpu_s(server), 0
        send(f"http://127.0.0.1:{_PORT}", bodies, senders=requests)
        while stored < requests * SPANS_A_REQUEST and time.perf_counter() - started_s < _PATIENCE_S:
            time.sleep(0.2)
            [(stored,)] = database.execute("SELECT count(*) FROM spans")
        return Result(stored, time.perf_counter() - started_s, cpu_s(server) - cpu_started_s)


if __name__ == "__main__":
    print(json.dumps(_measure_here(Path(sys.argv[1]), int(sys.argv[2]))))
