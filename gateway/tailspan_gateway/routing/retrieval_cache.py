"""Retrieved context, kept for each tenant and role. Each gateway keeps its own; a purge reaches them all."""

import hashlib
import secrets
import time
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import orjson
from cachetools import TLRUCache

from tailspan_gateway.redis_link import RedisDownError, RedisLink

MAX_CHARACTERS = 16 * 2**20
_ENTRY_OVERHEAD = 400
_PURGES = "tailspan:retrieval:purges"


class Found(NamedTuple):
    context: str
    documents: int
    ttl_s: float


class RetrievalCache:
    """A purge starts a new generation of a tenant's keys, so a search that was in flight cannot undo it."""

    def __init__(self, redis: RedisLink, clock: Callable[[], float] = time.monotonic) -> None:
        self._redis = redis
        self.entries: TLRUCache[bytes, Found] = TLRUCache(
            MAX_CHARACTERS,
            ttu=lambda _, found, now_s: now_s + found.ttl_s,
            timer=clock,
            getsizeof=lambda found: len(found.context) + _ENTRY_OVERHEAD,
        )
        self._generations: Counter[str] = Counter()
        self._last_purges: dict[str, object] = {}

    async def key(self, tenant: str, search: bytes) -> bytes:
        try:
            purge = await self._redis.run(lambda redis: redis.hget(_PURGES, tenant))
        except RedisDownError:
            purge = self._last_purges.get(tenant)
        if purge != self._last_purges.get(tenant):
            self._last_purges[tenant] = purge
            self._generations[tenant] += 1
        return hashlib.sha256(orjson.dumps([tenant, self._generations[tenant]]) + search).digest()

    async def purge(self, tenant: str) -> bool:
        """Whether other gateways will learn of it."""
        self._generations[tenant] += 1
        try:
            await self._redis.run(lambda redis: redis.hset(_PURGES, tenant, secrets.token_hex(8)))
        except RedisDownError:
            return False
        return True
