"""The way from a request's body to the disk, which HTTP and gRPC share."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Final

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from tailspan_collector.backlog import Backlog, Share
from tailspan_collector.checks import Batch
from tailspan_collector.commits import Committer
from tailspan_collector.metrics import Metrics

TRACES_ONLY: Final = (
    "Tailspan stores traces only. Send metrics and logs elsewhere, or turn them off with "
    "OTEL_METRICS_EXPORTER=none and OTEL_LOGS_EXPORTER=none."
)

# Bounds the memory that unpacking and parsing take. With two, one large request does not hold up the rest.
_CHECKS_AT_ONCE: Final = 2


class Intake:
    def __init__(self, insert: Callable[[bytes], None], max_waiting_bytes: int, metrics: Metrics) -> None:
        self.backlog = Backlog(max_waiting_bytes)
        self.metrics = metrics
        self._committer = Committer(insert, metrics)
        self._threads = ThreadPoolExecutor(_CHECKS_AT_ONCE, thread_name_prefix="tailspan-check")
        self._turns = asyncio.Semaphore(_CHECKS_AT_ONCE)
        metrics.waiting_bytes.set_function(lambda: self.backlog.waiting_bytes)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        with self._threads:
            async with self._committer.running():
                yield

    async def accept(self, check: Callable[[], Batch], share: Share) -> ExportTraceServiceResponse:
        """Runs `check` off the event loop, and returns once the batch that it gives is on disk."""
        async with self._turns:
            batch = await asyncio.get_running_loop().run_in_executor(self._threads, check)
        if batch.spans:
            share.grow_to(len(batch.protobuf))
            await self._committer.commit(batch)
        self.metrics.stored_spans.inc(batch.spans)
        self.metrics.rejected_spans.inc(batch.rejected)
        return batch.response()
