"""Retrieved context, kept for each tenant and role. Each gateway keeps its own; a purge reaches them all."""

import contextlib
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
_EVERYONE = ""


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
        scopes = [_EVERYONE, tenant]
        with contextlib.suppress(RedisDownError):
            purges = await self._redis.run(lambda redis: redis.hmget(_PURGES, scopes))
            for scope, purge in zip(scopes, purges, strict=True):
                if purge != self._last_purges.get(scope):
                    self._last_purges[scope] = purge
                    self._generations[scope] += 1
        generations = [self._generations[scope] for scope in scopes]
        return hashlib.sha256(orjson.dumps([tenant, generations]) + search).digest()

    async def purge(self, tenant: str | None) -> bool:
        """Whether other gateways will learn of it."""
        scope = tenant or _EVERYONE
        self._generations[scope] += 1
        try:
            await self._redis.run(lambda redis: redis.hset(_PURGES, scope, secrets.token_hex(8)))
        except RedisDownError:
            return False
        return True
