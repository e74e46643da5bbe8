"""Group commit. OTLP requests joined byte to byte are one valid request, so many share one insert."""

import asyncio
import contextlib
import logging
from collections import deque
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Final, NamedTuple

from tailspan_collector.backlog import release_frames
from tailspan_collector.checks import Batch
from tailspan_collector.metrics import Metrics
from tailspan_core.errors import InputError, TailspanError, UnavailableError

_log = logging.getLogger(__name__)

_MAX_GROUP_BYTES: Final = 64 * 2**20
_GATHER_S: Final = 0.2
_TIMEOUT_S: Final = 30.0
_STORE_FAILED: Final = "the spans could not be stored; send them again. The collector's log has the cause"


class _Waiter(NamedTuple):
    batch: Batch
    outcome: asyncio.Future[TailspanError | None]


class Committer:
    """Runs one insert at a time. Whatever arrives meanwhile goes into the next."""

    def __init__(
        self, insert: Callable[[bytes], None], metrics: Metrics, timeout_s: float = _TIMEOUT_S
    ) -> None:
        self._insert = insert
        self._metrics = metrics
        self._timeout_s = timeout_s
        self._queue: deque[_Waiter] = deque()
        self._wake = asyncio.Event()
        self._closing = False
        self._failing = False
        # A thread of its own, so that an insert never queues behind the API's reads.
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="tailspan-commit")

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """On exit, what is queued is still committed."""
        task = asyncio.create_task(self._run())
        try:
            yield
        finally:
            self._closing = True
            self._wake.set()
            await task
            self._thread.shutdown()

    async def commit(self, batch: Batch) -> None:
        """Returns once the batch is on disk."""
        if self._closing:
            raise UnavailableError("the collector is stopping; send the spans again")
        waiter = _Waiter(batch, asyncio.get_running_loop().create_future())
        self._queue.append(waiter)
        self._wake.set()
        try:
            failure = await asyncio.wait_for(waiter.outcome, self._timeout_s)
        except TimeoutError:
            raise UnavailableError("the store did not answer in time; send the spans again") from None
        finally:
            if waiter.outcome.cancelled():  # a store that hangs must not keep abandoned requests in memory
                self._queue = deque(other for other in self._queue if other is not waiter)
        if failure:
            raise failure

    async def _run(self) -> None:
        """An insert costs as much as ten thousand spans, and leaves a part to merge, so few are better.

        The next one therefore waits a moment for as many requests as were in flight during the last. Senders
        that take turns then share one insert, and a lone sender never waits.
        """
        while await self._gather(1):
            group = self._take_group()
            await self._store(group)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._gather(len(group) + len(self._queue)), _GATHER_S)

    async def _gather(self, requests: int) -> bool:
        """Waits until that many are queued or the collector stops, and tells whether any is."""
        while len(self._queue) < requests and not self._closing:
            self._wake.clear()
            await self._wake.wait()
        return bool(self._queue)

    def _take_group(self) -> list[_Waiter]:
        group, size_bytes = [], 0
        while self._queue and size_bytes < _MAX_GROUP_BYTES:
            group.append(self._queue.popleft())
            size_bytes += group[-1].batch.expanded_bytes
        return group

    async def _store(self, group: list[_Waiter]) -> None:
        failure = await self._try_insert(b"".join(waiter.batch.protobuf for waiter in group))
        if isinstance(failure, InputError) and len(group) > 1:
            # The checks let through something that the store cannot parse. Only its sender may fail.
            await self._store(group[: len(group) // 2])
            await self._store(group[len(group) // 2 :])
            return
        for waiter in group:
            if not waiter.outcome.done():
                waiter.outcome.set_result(type(failure)(*failure.args) if failure else None)

    async def _try_insert(self, protobuf: bytes) -> TailspanError | None:
        try:
            with self._metrics.commit_seconds.time():
                await asyncio.get_running_loop().run_in_executor(self._thread, self._insert, protobuf)
        except InputError:
            return InputError("the store could not parse this request")
        except Exception as error:  # whatever the cause, a retry may succeed, and a 500 would lose the spans
            release_frames(error)
            self._metrics.failed_commits.inc()
            if not self._failing:
                # Another library's text may quote an address with its password.
                cause = error if isinstance(error, TailspanError) else type(error).__name__
                _log.error("Cannot store spans, so senders are told to retry: %s", cause)
            self._failing = True
            return UnavailableError(_STORE_FAILED)
        if self._failing:
            _log.warning("Spans are being stored again.")
        self._failing = False
        return None
