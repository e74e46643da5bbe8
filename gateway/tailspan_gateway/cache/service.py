"""The cache as the pipeline sees it, and the state that outlives a request."""

import asyncio
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from prometheus_client import CollectorRegistry, Gauge

from tailspan_core import names
from tailspan_core.config.cache import rules_by_interaction
from tailspan_core.config.gateway import GatewayConfig
from tailspan_core.records.cache import DEFAULT_INTERACTION, CachePolicy, Purged
from tailspan_gateway.cache.entries import Entries, Selector
from tailspan_gateway.cache.flights import Flights
from tailspan_gateway.cache.keys import Label, digest
from tailspan_gateway.cache.lookup import Lookup, Shelves
from tailspan_gateway.cache.orders import Orders
from tailspan_gateway.cache.shared import SharedEntries
from tailspan_gateway.call import Call
from tailspan_gateway.redis_link import RedisLink
from tailspan_gateway.routing.embedder import Embedder
from tailspan_gateway.tracing.spans import Tracer

if TYPE_CHECKING:
    from tailspan_gateway.cache.semantic.service import SemanticCache


class Cache:
    def __init__(
        self,
        config: GatewayConfig,
        *,
        embedder: Embedder,
        redis: RedisLink,
        tracer: Tracer,
        policies: Callable[[], Mapping[str, CachePolicy]],
        registry: CollectorRegistry,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._config = config
        self._embedder = embedder
        self._tracer = tracer
        self._policies = policies
        self._registry = registry
        self._rules = rules_by_interaction(config.cache, config.interactions)
        self._versions = {name: _model_version(config, name) for name in config.models}
        entries = Entries(config.cache.max_memory, clock)
        shared = SharedEntries(redis, self._apply_purge) if redis.client else None
        self._shelves = Shelves(entries, Flights(), shared, clock)
        self._tasks: list[asyncio.Task[None]] = []
        size = Gauge("tailspan_gateway_cache_bytes", "Memory that stored answers take.", registry=registry)
        size.set_function(lambda: entries.size_bytes)
        waiting = Gauge(
            "tailspan_gateway_cache_waiting", "Requests behind an identical one.", registry=registry
        )
        waiting.set_function(lambda: self._shelves.flights.waiting)

    async def start(self) -> None:
        """Loads the encoder if a mode needs it."""
        shelves = self._shelves
        work = [shelves.shared.send_missed_purges()] if shelves.shared else []
        if any(rules.is_semantic for rules in (self._config.cache, *self._rules.values())):
            from tailspan_gateway.cache.semantic.service import SemanticCache

            await self._embedder.start()
            shelves.semantic = semantic = SemanticCache(
                self._config.cache,
                self._embedder,
                shelves.entries,
                self._tracer,
                self._registry,
                shelves.clock,
            )
            work += [semantic.judge_answers(), semantic.forget_old_questions()]
            work += [_adopt_questions(shelves.shared, shelves.entries, semantic)] if shelves.shared else []
        self._tasks = [asyncio.create_task(each) for each in work]

    @property
    def notes(self) -> dict[str, str]:
        """For `/readyz`."""
        if self._shelves.semantic is None:
            return {}
        return {"encoder": "ok" if self._embedder.encoder else "unavailable: matching exactly"}

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def open(self, call: Call) -> Lookup:
        interaction = call.interaction or DEFAULT_INTERACTION
        rules = self._rules.get(interaction, self._config.cache)
        version = call.headers.get(names.CACHE_VERSION_HEADER.lower()) or rules.version
        label = Label(call.identity.tenant, interaction, version[:128])
        context = (self._versions.get(call.model), rules.version, version)
        return Lookup(call, Orders(rules, self._policies().get(interaction)), label, context, self._shelves)

    async def purge(self, selector: Selector) -> Purged:
        now_s = self._shelves.clock()
        removed = self._apply_purge(selector, now_s)
        in_redis = await self._shelves.shared.purge(selector, now_s) if self._shelves.shared else None
        return Purged(removed=max(removed, in_redis or 0), shared=in_redis is not None)

    def _apply_purge(self, selector: Selector, at_s: float) -> int:
        if self._shelves.entries.has_purged(selector, at_s):
            return 0
        if self._shelves.semantic:
            self._shelves.semantic.purge(selector)
        return self._shelves.entries.purge(selector, at_s)


async def _adopt_questions(shared: SharedEntries, entries: Entries, semantic: "SemanticCache") -> None:
    async for entry, question in shared.questions():
        if entries.put(entry):
            semantic.adopt(entry, question)
        await asyncio.sleep(0)


def _model_version(config: GatewayConfig, name: str) -> str:
    """Changes when the name comes to stand for other models."""
    model = config.models[name]
    reached = [config.models[tier] for tier in model.route.models()] if model.route else [model]
    return digest([[(target.upstream, target.model) for target in each.targets] for each in reached])
