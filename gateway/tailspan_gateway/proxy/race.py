"""Finds the attempt that will answer: targets in turn, with at most one hedge beside them."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence

from tailspan_core import garbage, names
from tailspan_core.config.gateway import Hedge
from tailspan_gateway.call import Call
from tailspan_gateway.proxy.attempt import Attempt, Kind, Terms
from tailspan_gateway.proxy.failures import UpstreamFailure
from tailspan_gateway.proxy.hedging import Hedger
from tailspan_gateway.proxy.upstreams import Target

Opening = asyncio.Task[UpstreamFailure | None]


class Race:
    """One request's attempts. `measure` may take over a beaten first attempt, and says whether it did."""

    def __init__(self, call: Call, terms: Terms, measure: Callable[[Attempt, Opening], bool]) -> None:
        self._call = call
        self._terms = terms
        self._measure = measure
        self._failure: UpstreamFailure | None = None
        self._hedged = False

    async def run(self, targets: Sequence[Target], hedge: Hedge, hedger: Hedger) -> Attempt:
        """The winner, open at its first output; every other attempt is closed."""
        waiting = deque(targets)
        hedger.earn()
        while True:
            attempt = self._attempt(waiting.popleft(), "fallback" if self._failure else "first")
            delay_s = (
                None if hedge == "off" or self._hedged else self._delay_s(attempt, waiting, hedge, hedger)
            )
            try:
                if delay_s is None:
                    return await self._alone(attempt)
                return await self._with_hedge(attempt, delay_s, waiting, hedger)
            except UpstreamFailure as failure:
                # What an upstream said, such as when to come back, is worth more than a dead socket.
                if self._failure is None or failure.code != "connection_failed":
                    self._failure = failure
                garbage.release(failure)
                if not (waiting and failure.retryable):
                    raise self._failure from None

    def _attempt(self, target: Target, kind: Kind) -> Attempt:
        target.health.trying()
        return Attempt(self._call, target, kind, self._terms)

    def _delay_s(self, first: Attempt, waiting: deque[Target], hedge: Hedge, hedger: Hedger) -> float | None:
        spare = _spare(waiting) or first.target
        return hedger.delay_s(
            hedge, first.latencies, spare.latencies[self._call.protocol.operation, self._call.stream]
        )

    async def _alone(self, attempt: Attempt) -> Attempt:
        try:
            await attempt.open()
        except BaseException:
            attempt.close("abandoned")
            raise
        return attempt

    async def _with_hedge(
        self, first: Attempt, delay_s: float, waiting: deque[Target], hedger: Hedger
    ) -> Attempt:
        running = {asyncio.create_task(_open(first)): first}
        winner = None
        try:
            done, _ = await asyncio.wait(running, timeout=delay_s)
            if not done:
                self._send_hedge(first, running, waiting, hedger)
            winner = await self._first_to_answer(running, waiting)
            return winner
        finally:
            if winner and self._hedged:
                self._record_hedge(winner, first, first in running.values())
            for opening, attempt in running.items():
                self._stop(attempt, opening, beaten=winner is not None)

    def _send_hedge(
        self, first: Attempt, running: dict[Opening, Attempt], waiting: deque[Target], hedger: Hedger
    ) -> None:
        if not hedger.spend():
            self._terms.metrics.hedges.labels(self._call.model, "capped").inc()
            return
        self._hedged = True
        hedge = self._attempt(waiting.popleft() if _spare(waiting) else first.target, "hedge")
        running[asyncio.create_task(_open(hedge))] = hedge

    async def _first_to_answer(self, running: dict[Opening, Attempt], waiting: deque[Target]) -> Attempt:
        while True:
            opening = next((opening for opening in running if opening.done()), None)
            if opening is None:
                await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
                continue
            failure = opening.result()
            attempt = running.pop(opening)
            if failure is None:
                return attempt
            if not running:
                raise failure
            if failure.retryable and attempt.kind == "hedge" and _spare(waiting):
                again = self._attempt(waiting.popleft(), "hedge")
                running[asyncio.create_task(_open(again))] = again

    def _record_hedge(self, winner: Attempt, first: Attempt, first_is_waiting: bool) -> None:
        attributes, metrics = self._call.span.attributes, self._terms.metrics
        attributes[names.HEDGE_RESULT] = result = "lost" if winner is first else "won"
        metrics.hedges.labels(self._call.model, result).inc()
        if first_is_waiting and first.started:
            attributes[names.HEDGE_SAVED_S] = saved_s = first.latencies.expected_wait_s(first.span.elapsed_s)
            metrics.hedge_saved.labels(self._call.model).inc(saved_s)

    def _stop(self, attempt: Attempt, opening: Opening, *, beaten: bool) -> None:
        if beaten and attempt.started and not opening.done():
            attempt.record("lost")
            if attempt.kind != "hedge" and self._measure(attempt, opening):
                return
            attempt.latencies.add_cut_short(attempt.span.elapsed_s)
        opening.cancel()
        attempt.close("lost" if beaten else "abandoned")


async def _open(attempt: Attempt) -> UpstreamFailure | None:
    try:
        await attempt.open()
    except UpstreamFailure as failure:
        return failure
    return None


def _spare(waiting: deque[Target]) -> Target | None:
    return waiting[0] if waiting and not waiting[0].health.is_paused() else None
