"""A bounded queue of encoded spans, and the loop that empties it."""

import asyncio
import contextlib
import logging
from collections import deque
from collections.abc import AsyncIterator, Mapping
from typing import Protocol

from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from prometheus_client import CollectorRegistry, Counter, Gauge

from tailspan_gateway.tracing.encoding import encode_request, encode_trace
from tailspan_gateway.tracing.settings import ExportSettings
from tailspan_gateway.tracing.spans import Trace

_log = logging.getLogger(__name__)

_MAX_BATCH_BYTES = 3 * 2**20  # gRPC receivers stop at 4 MiB unless told otherwise
_MAX_BACKOFF_S = 5.0
_LAST_TRIES_S = (0, 0.2, 0.5)


class ExportError(Exception):
    def __init__(self, reason: str, *, retryable: bool) -> None:
        super().__init__(reason)
        self.retryable = retryable


class Sender(Protocol):
    async def send(self, request: bytes) -> bytes:
        """The encoded response. Raises `ExportError`."""

    async def close(self) -> None: ...


class Exporter:
    def __init__(
        self, settings: ExportSettings, resource: Mapping[str, str], registry: CollectorRegistry
    ) -> None:
        self._settings = settings
        self._resource = resource
        self._queue: deque[tuple[bytes, int]] = deque()
        self._queued_spans = 0
        self._wake = asyncio.Event()
        self._stopping = False
        self.problem: str | None = None
        self._exported = Counter("tailspan_gateway_spans_exported", "Spans acknowledged.", registry=registry)
        self._dropped = Counter("tailspan_gateway_spans_dropped", "Spans given up.", registry=registry)
        queued = Gauge("tailspan_gateway_spans_queued", "Spans waiting for export.", registry=registry)
        queued.set_function(lambda: self._queued_spans)

    def add(self, trace: Trace) -> None:
        """Takes or drops a trace whole."""
        spans = len(trace.spans)
        if self._queued_spans + spans > self._settings.max_queued_spans:
            self._dropped.inc(spans)
            return
        self._queue.append((encode_trace(trace), spans))
        self._queued_spans += spans
        if self._queued_spans >= self._settings.max_batch_spans and self.problem is None:
            self._wake.set()

    @contextlib.asynccontextmanager
    async def running(self, sender: Sender) -> AsyncIterator[None]:
        """On leaving, it sends what is left."""
        loop = asyncio.create_task(self._run(sender))
        try:
            yield
        finally:
            self._stopping = True
            self._wake.set()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(loop, self._settings.timeout_s)
            if self._queued_spans:
                _log.warning("Stopping with %d spans that could not be exported.", self._queued_spans)
            await sender.close()

    async def _run(self, sender: Sender) -> None:
        delay_s = wait_s = self._settings.delay_s
        while not self._stopping:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._wake.wait(), wait_s)
            self._wake.clear()
            if not self._queue or await self._send_batch(sender):
                wait_s = 0 if self._queued_spans >= self._settings.max_batch_spans else delay_s
            else:
                wait_s = min(max(2 * wait_s, delay_s), _MAX_BACKOFF_S)
        for pause_s in _LAST_TRIES_S:
            await asyncio.sleep(pause_s if self._queue else 0)
            while self._queue and await self._send_batch(sender):
                pass

    async def _send_batch(self, sender: Sender) -> bool:
        """False if the batch is still queued, to be tried again."""
        batch, spans = self._next_batch()
        try:
            lost = min(spans, _rejected(await sender.send(encode_request(self._resource, batch))))
            self.problem = None
        except ExportError as error:
            if self.problem is None:
                _log.warning("Spans cannot be exported (%s). The gateway serves on.", error)
            self.problem, lost = str(error), spans
            if error.retryable:
                return False
        for _ in batch:
            self._queue.popleft()
        self._queued_spans -= spans
        self._exported.inc(spans - lost)
        self._dropped.inc(lost)
        return True

    def _next_batch(self) -> tuple[list[bytes], int]:
        batch: list[bytes] = []
        spans = size = 0
        for encoded, count in self._queue:
            if batch and (spans + count > self._settings.max_batch_spans or size > _MAX_BATCH_BYTES):
                break
            batch.append(encoded)
            spans += count
            size += len(encoded)
        return batch, spans


def _rejected(response: bytes) -> int:
    try:
        return max(0, ExportTraceServiceResponse.FromString(response).partial_success.rejected_spans)
    except DecodeError:
        return 0
