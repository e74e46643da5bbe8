"""Group commit. OTLP requests joined byte to byte are one valid request, so many share one insert."""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Final, NamedTuple

from tailspan_collector.checks import Batch
from tailspan_collector.metrics import Metrics
from tailspan_core.errors import InputError, TailspanError, UnavailableError

_log = logging.getLogger(__name__)

_MAX_GROUP_BYTES: Final = 64 * 2**20
# Every insert makes a part that ClickHouse must merge, so inserts start no closer together than this.
_INTERVAL_S: Final = 0.05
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

    @asynccontextmanager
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
        loop = asyncio.get_running_loop()
        while self._queue or not self._closing:
            if not self._queue:
                self._wake.clear()
                await self._wake.wait()
                continue
            started_s = loop.time()
            await self._store(self._take_group())
            await asyncio.sleep(started_s + _INTERVAL_S - loop.time())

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
