"""The cache as the pipeline sees it, and the state that outlives a request."""

import asyncio
import time
from collections.abc import Callable, Mapping

from prometheus_client import CollectorRegistry, Gauge

from tailspan_core import names
from tailspan_core.config.cache import CacheRules
from tailspan_core.config.edge import overridden
from tailspan_core.config.gateway import GatewayConfig
from tailspan_core.records.cache import DEFAULT_INTERACTION, CachePolicy, Purged
from tailspan_gateway.cache.entries import Entries, Selector
from tailspan_gateway.cache.flights import Flights
from tailspan_gateway.cache.keys import Label, digest
from tailspan_gateway.cache.lookup import Lookup, Shelves
from tailspan_gateway.cache.shared import SharedEntries
from tailspan_gateway.call import Call
from tailspan_gateway.redis_link import RedisLink
from tailspan_gateway.routing.embedder import Embedder
from tailspan_gateway.tracing.spans import Tracer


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
        self._rules = {name: overridden(config.cache, own.cache) for name, own in config.interactions.items()}
        self._versions = {name: _model_version(config, name) for name in config.models}
        entries = Entries(config.cache.max_memory, clock)
        shared = SharedEntries(redis, self._apply_purge) if redis.client else None
        self._shelves = Shelves(entries, Flights(), shared, clock)
        self._tasks: list[asyncio.Task[None]] = []
        size = Gauge("tailspan_gateway_cache_bytes", "Memory that stored answers take.", registry=registry)
        size.set_function(lambda: entries.size_bytes)

    async def start(self) -> None:
        """Loads the encoder if a mode needs it."""
        if self._shelves.shared:
            self._tasks.append(asyncio.create_task(self._shelves.shared.send_missed_purges()))

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def open(self, call: Call) -> Lookup:
        interaction = call.interaction or DEFAULT_INTERACTION
        rules: CacheRules = self._rules.get(interaction, self._config.cache)
        version = call.headers.get(names.CACHE_VERSION_HEADER.lower()) or rules.version
        label = Label(call.identity.tenant, interaction, version[:128])
        context = (self._versions.get(call.model), rules.version, version)
        return Lookup(call, rules, label, context, self._shelves, self._policies)

    async def purge(self, selector: Selector) -> Purged:
        now_s = self._shelves.clock()
        removed = self._apply_purge(selector, now_s)
        in_redis = await self._shelves.shared.purge(selector, now_s) if self._shelves.shared else None
        return Purged(removed=max(removed, in_redis or 0), shared=in_redis is not None)

    def _apply_purge(self, selector: Selector, at_s: float) -> int:
        if self._shelves.entries.has_purged(selector, at_s):
            return 0
        return self._shelves.entries.purge(selector, at_s)


def _model_version(config: GatewayConfig, name: str) -> str:
    """Changes when the name comes to stand for other models."""
    model = config.models[name]
    route = getattr(model, "route", None)
    reached = [config.models[tier] for tier in route.models()] if route else [model]
    return digest([[(target.upstream, target.model) for target in each.targets] for each in reached])
