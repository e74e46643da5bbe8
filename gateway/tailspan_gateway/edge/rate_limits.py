"""Which limits count a request: its user's, its tenant's and its address's."""

from datetime import timedelta
from typing import NamedTuple

from tailspan_core.config.edge import RateLimit
from tailspan_core.config.gateway import GatewayConfig
from tailspan_core.durations import format_duration
from tailspan_gateway.call import ANONYMOUS, Call
from tailspan_gateway.edge.addresses import client_address
from tailspan_gateway.edge.windows import Window, Windows
from tailspan_gateway.redis_link import RedisLink
from tailspan_gateway.refusal import Refusal


class Limit(NamedTuple):
    scope: str
    interaction: str
    requests: int
    per_s: float


class RateLimiter:
    def __init__(self, config: GatewayConfig, redis: RedisLink) -> None:
        self._trusted = config.trusted_proxies
        self._windows = Windows(redis)
        self._general = _limits(config.rate_limit, "")
        self._by_interaction = {
            name: self._general + _limits(overrides.rate_limit, name)
            for name, overrides in config.interactions.items()
        }

    def limits_for(self, call: Call) -> list[Limit]:
        return self._by_interaction.get(call.interaction or "", self._general)

    async def count(self, call: Call, limits: list[Limit]) -> None:
        """Raises a 429 `Refusal`."""
        windows = [
            Window(scope, repr((interaction, scope, *self._whose(scope, call))), requests, per_s)
            for scope, interaction, requests, per_s in limits
        ]
        if windows and (full := await self._windows.take(windows)):
            scope, _, requests, per_s = full.window
            rate = f"{requests} requests in {format_duration(timedelta(seconds=per_s))}"
            message = f"The limit of {rate} for each {scope} is used up. Try again in {full.wait_s:.1f} s."
            raise Refusal(429, f"{scope}_rate_limit", message, retry_after_s=full.wait_s)

    def _whose(self, scope: str, call: Call) -> tuple[str, ...]:
        if scope == "tenant":
            return (call.identity.tenant,)
        if scope == "user" and call.identity is not ANONYMOUS:
            return call.identity.tenant, call.identity.user
        return (client_address(call.peer_ip, call.headers.get("x-forwarded-for", ""), self._trusted),)


def _limits(config: RateLimit | None, interaction: str) -> list[Limit]:
    rates = config.rates() if config else {}
    return [
        Limit(scope, interaction, rate.requests, rate.per.total_seconds()) for scope, rate in rates.items()
    ]
