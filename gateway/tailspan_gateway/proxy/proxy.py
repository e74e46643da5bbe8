"""The proxy as the pipeline sees it."""

import contextlib
import random
from collections.abc import AsyncIterator
from dataclasses import dataclass

import aiohttp

from tailspan_core.config.edge import overridden
from tailspan_core.config.gateway import GatewayConfig, Hedge, InteractionOverrides
from tailspan_gateway.call import Call
from tailspan_gateway.downstream import Downstream
from tailspan_gateway.metrics import Metrics
from tailspan_gateway.protocols.protocol import string
from tailspan_gateway.proxy.attempt import Attempt, Terms
from tailspan_gateway.proxy.failures import UpstreamFailure
from tailspan_gateway.proxy.hedging import Hedger
from tailspan_gateway.proxy.race import Opening, Race
from tailspan_gateway.proxy.relay import Keep, relay
from tailspan_gateway.proxy.targets import Plan, Targets


@dataclass(frozen=True, slots=True)
class _Settings:
    """One interaction's."""

    terms: Terms
    hedge: Hedge | None
    coalesce_s: float
    early_comment: bool


class Proxy:
    def __init__(self, config: GatewayConfig, metrics: Metrics, rng: random.Random) -> None:
        def settings(overrides: InteractionOverrides) -> _Settings:
            timeouts = overridden(config.timeouts, overrides.timeouts)
            streaming = overridden(config.streaming, overrides.streaming)
            terms = Terms(metrics, timeouts, aiohttp.ClientTimeout(connect=timeouts.connect.total_seconds()))
            return _Settings(
                terms, overrides.hedge, streaming.coalesce.total_seconds(), streaming.early_comment
            )

        self._config = config
        self._rng = rng
        self._general = settings(InteractionOverrides())
        self._by_interaction = {name: settings(overrides) for name, overrides in config.interactions.items()}
        self._targets = Targets(config, rng)
        self._hedgers = {name: Hedger(config.hedging.max_extra) for name in config.models}
        self._measuring: set[Opening] = set()
        for labels, target in self._targets.all.items():
            metrics.paused.labels(*labels).set_function(target.health.is_paused)

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with contextlib.AsyncExitStack() as stack:
            for upstream in self._targets.upstreams.values():
                await stack.enter_async_context(upstream.connected())
            yield

    def plan(self, call: Call) -> Plan:
        return self._targets.plan(call)

    async def forward(self, call: Call, plan: Plan, client: Downstream, keep: Keep) -> None:
        settings = self._by_interaction.get(call.interaction or "", self._general)
        if call.stream and settings.early_comment:
            await client.write(b": accepted\n\n")
        attempt = await self._first_output(call, plan, settings)
        try:
            await relay(call, attempt, client, keep, settings.coalesce_s)
        finally:
            attempt.close("abandoned")
            if call.protocol.name == "responses":
                response = attempt.stream.reader.outline() if attempt.stream else attempt.message
                self._targets.remember(string(response.get("id")), attempt.target)

    async def _first_output(self, call: Call, plan: Plan, settings: _Settings) -> Attempt:
        race, pinned = Race(call, settings.terms, self._measure), call.protocol.is_pinned(call.body)
        for position, (model, targets) in enumerate(plan, 1):
            hedge = self._config.models[model].hedge if settings.hedge is None else settings.hedge
            try:
                return await race.run(targets, "off" if pinned else hedge, self._hedgers[model])
            except UpstreamFailure:
                # Even a 400 goes on to a route's next model, which may take what a smaller one cannot.
                if position == len(plan):
                    raise
        raise AssertionError("a plan is never empty")

    def _measure(self, attempt: Attempt, opening: Opening) -> bool:
        """Lets a share of beaten attempts run to their first output, the only way to see the tail."""
        if self._rng.random() >= self._config.hedging.measure_losers:
            return False
        self._measuring.add(opening)
        opening.add_done_callback(self._measuring.discard)
        opening.add_done_callback(lambda _: attempt.close("lost"))
        return True
