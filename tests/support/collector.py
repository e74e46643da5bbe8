"""A collector on a real uvicorn, and OTLP requests to send to it."""

import contextlib
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import grpc
import httpx
import psutil
import yaml
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tailspan_collector.app import create_app
from tailspan_core.config import Config
from tailspan_core.spans import Span
from tests.support.ports import free_port
from tests.support.servers import running
from tests.support.waiting import wait_for

PROTOBUF = "application/x-protobuf"
EXPORT = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"


@dataclass
class Collector:
    url: str
    grpc_address: str

    def post(self, body, content_type=PROTOBUF, headers=None, path="/v1/traces"):
        headers = {"Content-Type": content_type, **(headers or {})}
        # Plain HTTP: loading the certificate store would cost more than the request.
        return httpx.post(self.url + path, content=body, headers=headers, timeout=120, verify=False)

    def call(self, body, method=EXPORT, **options):
        with grpc.insecure_channel(self.grpc_address, [("grpc.enable_http_proxy", 0)]) as channel:
            return channel.unary_unary(method)(body, timeout=120, **options)

    def metric(self, name):
        lines = httpx.get(f"{self.url}/metrics", timeout=60, verify=False).text.splitlines()
        return next((float(line.split()[-1]) for line in lines if line.startswith(f"{name} ")), 0)


@contextlib.contextmanager
def run_collector(store, tokens=(), **settings):
    address = f"127.0.0.1:{free_port()}"
    config = Config(collector={"grpc_listen": address, **settings}, access={"tokens": tokens})
    with running(create_app(config, store)) as url:
        yield Collector(url, address)


def some_spans(count, trace=1, **fields):
    """The spans of one trace, numbered from 1, that started just now."""
    now_ns = time.time_ns()
    fields = {"parent_id": "", "service": "shop", "name": "GET /", **fields}
    return [
        Span(f"{trace:032x}", f"{number:016x}", start_ns=now_ns, end_ns=now_ns + 5_000_000, **fields)
        for number in range(1, count + 1)
    ]


def one_span_request():
    """A request as a message, and its span, for a test to edit."""
    request = ExportTraceServiceRequest()
    spans = request.resource_spans.add().scope_spans.add().spans
    span = spans.add(trace_id=b"\1" * 16, span_id=b"\2" * 8, start_time_unix_nano=1, end_time_unix_nano=2)
    return request, span


def field(number, content):
    """A length-delimited protobuf field, for requests that no encoder would write."""
    size, length = len(content), b""
    while size >= 0x80:
        size, length = size >> 7, length + bytes([size & 0x7F | 0x80])
    return bytes([number << 3 | 2]) + length + bytes([size]) + content


def around_span(span_bytes):
    return field(1, field(2, field(2, span_bytes)))


class CollectorProcess(Collector):
    """The collector as `tailspan serve` starts it, for a test to kill, starve or measure."""

    def __init__(self, folder, settings=None, prefix=()):
        listen, grpc_listen = (f"127.0.0.1:{free_port()}" for _ in range(2))
        super().__init__(f"http://{listen}", grpc_listen)
        settings = dict(settings or {})
        settings["collector"] = {
            "listen": listen,
            "grpc_listen": grpc_listen,
            **settings.get("collector", {}),
        }
        self.config, self._log = folder / "tailspan.yaml", folder / "collector.log"
        self.config.write_text(yaml.safe_dump(settings))
        self._command = [*prefix, sys.executable, "-m", "tailspan._service", "-c", self.config, "collector"]
        self.process = None

    def __enter__(self):
        with self._log.open("a") as log:
            self.process = psutil.Popen(self._command, stdin=subprocess.PIPE, stdout=log, stderr=log)
        wait_for(lambda: self.process.poll() is not None or self.is_ready(), "the collector", 180)
        assert self.process.poll() is None, self.log
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            self.process.kill()
        self.process.communicate()

    @property
    def log(self):
        return self._log.read_text()

    def is_ready(self):
        try:
            return httpx.get(f"{self.url}/readyz", timeout=60, verify=False).is_success
        except httpx.TransportError:
            return False

    def peak_memory_mib(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 1024
