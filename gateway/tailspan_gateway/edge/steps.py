"""The edge as the pipeline sees it: one method for each step, and each step a span."""

from contextlib import AbstractAsyncContextManager, nullcontext

from prometheus_client import CollectorRegistry

from tailspan_core import names
from tailspan_core.config.gateway import GatewayConfig
from tailspan_gateway.call import Call
from tailspan_gateway.edge.admission import Admitter
from tailspan_gateway.edge.auth import Authenticator
from tailspan_gateway.edge.rate_limits import RateLimiter
from tailspan_gateway.edge.shaping import Shaper
from tailspan_gateway.redis_link import RedisLink
from tailspan_gateway.refusal import Refusal


class Edge:
    """A step that turns a request away raises `Refusal`."""

    def __init__(self, config: GatewayConfig, redis: RedisLink, registry: CollectorRegistry) -> None:
        self._redis = redis
        self._auth = Authenticator(config)
        self._limiter = RateLimiter(config, redis)
        self._shaper = Shaper(config, registry)
        self._admitter = Admitter(config.admission, config, registry) if config.admission else None

    async def start(self) -> None:
        await self._shaper.start()
        self._auth.start()

    async def close(self) -> None:
        self._shaper.close()
        self._auth.close()

    async def authenticate(self, call: Call) -> None:
        try:
            async with call.step(names.AUTH_SPAN):
                call.identity = await self._auth.identify(call.headers)
        except Refusal:
            # Failures count against the address, which slows the guessing of keys.
            await self._limiter.count(call, [it for it in self._limiter.limits_for(call) if it.scope == "ip"])
            raise

    async def limit_rate(self, call: Call) -> None:
        if limits := self._limiter.limits_for(call):
            async with call.step(names.RATE_LIMIT_SPAN) as span:
                await self._limiter.count(call, limits)
                if self._redis.client:
                    span.attributes[names.RATE_LIMIT_SHARED] = self._redis.up

    def max_body_bytes(self, call: Call) -> int:
        return self._shaper.rules_for(call).max_body

    async def shape(self, call: Call) -> None:
        async with call.step(names.SHAPE_SPAN):
            await self._shaper.shape(call)

    def admit(self, call: Call) -> AbstractAsyncContextManager[None]:
        """Waits for a slot, and holds it until the block ends, however it ends."""
        return self._admitter.admit(call) if self._admitter else nullcontext()
