"""The connection that lets gateways share state, and what happens while it is down."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar

from prometheus_client import CollectorRegistry, Counter, Gauge

from tailspan_core.errors import ConfigError, UnavailableError

if TYPE_CHECKING:
    from redis.asyncio import Redis

_T = TypeVar("_T")
_log = logging.getLogger(__name__)


class RedisDownError(UnavailableError):
    """Redis is not configured, or not answering: use local state."""


class RedisLink:
    """One failure marks Redis as down. No request then waits for it until a background check succeeds."""

    def __init__(
        self, url: str | None, registry: CollectorRegistry, *, timeout_s: float = 0.5, retry_s: float = 1.0
    ) -> None:
        self.client = _connect(url, timeout_s) if url else None
        self._timeout_s = timeout_s
        self._retry_s = retry_s
        self._recovery: asyncio.Task[None] | None = None
        if url:
            up = Gauge("tailspan_gateway_redis_up", "1 while state is shared by Redis.", registry=registry)
            up.set_function(lambda: self.up)
            self._fallbacks = Counter(
                "tailspan_gateway_redis_fallbacks", "Operations that used local state.", registry=registry
            )

    @property
    def up(self) -> bool:
        return self.client is not None and self._recovery is None

    async def start(self) -> None:
        """Opens the first connection, so that a wrong address shows at start-up."""
        if self.client is not None:
            try:
                await self.run(lambda redis: redis.ping())
            except RedisDownError:
                return

    async def run(self, operation: Callable[["Redis"], Awaitable[_T]]) -> _T:
        """Raises `RedisDownError` if the operation fails, and at once while Redis is down."""
        if self.client is None:
            raise RedisDownError("redis_url is not set")
        if self.up:
            from redis.exceptions import RedisError

            try:
                async with asyncio.timeout(self._timeout_s):
                    return await operation(self.client)
            except (RedisError, OSError) as error:
                if self.up:
                    _log.warning(
                        "Redis is down (%s): rate limits, caches and purges fall back to local state",
                        type(error).__name__,
                    )
                    self._recovery = asyncio.create_task(self._recover(self.client))
        self._fallbacks.inc()
        raise RedisDownError("Redis is not answering")

    async def close(self) -> None:
        if self._recovery is not None:
            self._recovery.cancel()
        if self.client is not None:
            await self.client.aclose()

    async def _recover(self, client: "Redis") -> None:
        from redis.exceptions import RedisError

        while True:
            await asyncio.sleep(self._retry_s)
            try:
                async with asyncio.timeout(self._timeout_s):
                    # A write, since a full or read-only server still answers PING.
                    await client.set("tailspan:alive", 1, ex=60)
            except (RedisError, OSError):
                continue
            _log.warning("Redis is back: state is shared again")
            self._recovery = None
            return


def _connect(url: str, timeout_s: float) -> "Redis":
    from redis.asyncio import BlockingConnectionPool, Redis
    from redis.asyncio.retry import Retry
    from redis.backoff import NoBackoff
    from redis.exceptions import ConnectionError as BrokenConnectionError

    try:
        pool = BlockingConnectionPool.from_url(
            url,
            max_connections=64,
            socket_connect_timeout=timeout_s,
            # One retry replaces a pooled connection that the server has closed.
            retry=Retry(NoBackoff(), 1, supported_errors=(BrokenConnectionError,)),
        )
    except ValueError:
        raise ConfigError("redis_url is not a Redis URL: write it like redis://127.0.0.1:6379/0") from None
    return Redis.from_pool(pool)
