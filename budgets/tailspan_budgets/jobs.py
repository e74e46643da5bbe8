"""What runs in the background. A failure is logged once and tried again; it never ends a job."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial

import aiohttp

from tailspan_budgets.lease import RENEW_EVERY_S
from tailspan_budgets.notifiers.courier import Courier
from tailspan_budgets.service import Service
from tailspan_core import garbage
from tailspan_core.errors import TailspanError

_FILE_CHECK_S = 1
_RETRY_S = 2

# Does some work, and returns the seconds to wait before the next run.
Step = Callable[[], Awaitable[float]]

_log = logging.getLogger(__name__)


class Jobs:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._every_s = service.config.alerts.every.total_seconds()
        self._stopping = False
        self._wakers: list[asyncio.Event] = []
        self._mail_wakers: list[asyncio.Event] = []

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """On the way out, a message that is being sent is finished and recorded, so it is not sent again."""
        service, alerts = self._service, self._service.config.alerts
        async with aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar()) as session:
            tasks = [
                self._start("lease", partial(_timed, service.lease.renew, RENEW_EVERY_S)),
                self._start("alerts", partial(self._as_leader, self._evaluate)),
                self._start("tuner", partial(self._as_leader, partial(_timed, self._tune, self._every_s))),
            ]
            if service.budget_file:
                tasks.append(
                    self._start("budget_file", partial(_timed, service.budget_file.check, _FILE_CHECK_S))
                )
            for receiver in alerts.receivers:
                courier = Courier(
                    receiver, service.book, alerts.retry_for, service.clock, service.metrics.count_delivery
                )
                tasks.append(
                    self._start("deliveries", partial(self._as_leader, partial(courier.step, session)))
                )
                self._mail_wakers.append(self._wakers[-1])
            try:
                with garbage.brief_pauses():
                    yield
            finally:
                self._stopping = True
                for waker in self._wakers:
                    waker.set()
                await asyncio.gather(*tasks)
                with contextlib.suppress(TailspanError):
                    await asyncio.to_thread(service.lease.release)

    def _start(self, job: str, step: Step) -> asyncio.Task[None]:
        self._wakers.append(asyncio.Event())
        return asyncio.create_task(self._repeat(job, step, self._wakers[-1]))

    async def _repeat(self, job: str, step: Step, waker: asyncio.Event) -> None:
        failures = self._service.metrics.failures.labels(job)
        last_error = None
        while not self._stopping:
            waker.clear()
            try:
                wait_s, last_error = await step(), None
            except Exception as error:
                failures.inc()
                if repr(error) != last_error:
                    expected = isinstance(error, TailspanError)
                    _log.warning(
                        "The %s job failed and will run again. %s", job, error, exc_info=not expected
                    )
                wait_s, last_error = _RETRY_S, repr(error)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(waker.wait(), wait_s)

    async def _as_leader(self, step: Step) -> float:
        return await step() if self._service.lease.held else min(self._every_s, 1)

    async def _evaluate(self) -> float:
        wait_s = await _timed(self._service.evaluate, self._every_s)
        for waker in self._mail_wakers:
            waker.set()
        return wait_s

    def _tune(self) -> None:
        self._service.tuner.round(self._service.clock())


async def _timed(work: Callable[[], object], every_s: float) -> float:
    """Runs blocking work off the event loop. Work that overruns its period still leaves a pause."""
    loop = asyncio.get_running_loop()
    started = loop.time()
    await asyncio.to_thread(work)
    return max(every_s - (loop.time() - started), every_s / 4)
