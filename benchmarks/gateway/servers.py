"""Starts the processes that are measured. A proxy has one core; the provider and the load have the rest."""

import contextlib
import os
import resource
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx
import psutil
import yaml
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.processes import cpu_s, family, free_port, started

KEY = "sk-benchmark-key"
INTERACTION = "benchmark"
_BUDGETS = f"""
interactions:
  - name: {INTERACTION}
    owner: benchmarks
    total: 60s
    stages:
      - {{name: first-token, span: "chat *", phase: first_token, budget: 1s, timeout: 30s, owner: inference}}
"""


@dataclass
class Server:
    name: str
    url: str
    process: psutil.Process
    headers: dict[str, str] = field(default_factory=dict)

    def cpu_s(self) -> float:
        return cpu_s(self.process)

    def memory_mb(self) -> float:
        return sum(process.memory_info().rss for process in family(self.process)) / 1e6

    def metric(self, name: str, **labels: str) -> float:
        families = text_string_to_metric_families(httpx.get(f"{self.url}/metrics", timeout=60).text)
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


class Servers(contextlib.ExitStack):
    """Stops whatever it started. `direct` is the simulated provider."""

    def __enter__(self) -> "Servers":
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        cores = sorted(os.sched_getaffinity(0))
        self._proxy_cores, self._other_cores = {cores[-1]}, set(cores[:-1] or cores)
        os.sched_setaffinity(0, self._other_cores)
        self.callback(os.sched_setaffinity, 0, cores)
        port = free_port()
        self.direct = self.start("direct", [sys.executable, "-m", f"{__package__}.provider", str(port)], port)
        return self

    def bare_relay(self) -> Server:
        port = free_port()
        command = [sys.executable, "-m", f"{__package__}.bare_relay", str(port), self.direct.url]
        return self.start("bare relay", command, port)

    def tailspan(self, name: str = "Tailspan", model: Mapping[str, Any] | None = None, **more: Any) -> Server:
        """`tailspan serve --only gateway`, with a key, a budget with a timeout, and every span exported."""
        port = free_port()
        gateway = {
            "listen": f"127.0.0.1:{port}",
            "keys": [{"key": KEY, "tenant": "acme"}],
            "upstreams": {"main": {"base_url": f"{self.direct.url}/v1", "api_key": "provider-key"}},
            "models": {"chat": {"targets": [{"upstream": "main", "model": "simulated"}], **(model or {})}},
        }
        others = {
            "collector": {"url": self.direct.url},
            "api": {"url": self.direct.url},
            "budgets": "budgets.yaml",
        }
        path = self.folder / f"tailspan-{port}.yaml"
        path.write_text(yaml.safe_dump({"gateway": gateway | more, **others}))
        (self.folder / "budgets.yaml").write_text(_BUDGETS)
        command = [sys.executable, "-m", "tailspan", "serve", "-c", str(path), "--only", "gateway"]
        server = self.start(name, command, port)
        server.headers = {"authorization": f"Bearer {KEY}", "x-tailspan-interaction": INTERACTION}
        return server

    def start(
        self, name: str, command: Sequence[str], port: int, environment: Mapping[str, str] | None = None
    ) -> Server:
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("OTEL_")}
        with _on_cores(self._other_cores if name == "direct" else self._proxy_cores):
            process = self.enter_context(started(command, port, inherited | dict(environment or {})))
        return Server(name, f"http://127.0.0.1:{port}", process)


@contextlib.contextmanager
def _on_cores(cores: set[int]) -> Iterator[None]:
    """A child that starts meanwhile inherits them."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)
