"""`DELETE /v1/cache`: the purge."""

import hmac
from collections.abc import Awaitable, Callable

from fastapi import APIRouter, Request

from tailspan_core.config.gateway import GatewayConfig
from tailspan_core.records.cache import Purged
from tailspan_gateway.cache.entries import Selector
from tailspan_gateway.cache.service import Cache
from tailspan_gateway.call import Identity
from tailspan_gateway.refusal import Refusal
from tailspan_gateway.routing.retrieval import Retrieval

_PURGING_ROLE = "admin"
_MAX_CHARACTERS = 256


def router(
    cache: Cache,
    retrieval: Retrieval,
    config: GatewayConfig,
    identify: Callable[[Request], Awaitable[Identity]],
) -> APIRouter:
    routes = APIRouter()

    def is_operator(request: Request) -> bool:
        token = config.cache.purge_token
        given = request.headers.get("authorization", "").partition(" ")[2].strip()
        return token is not None and hmac.compare_digest(given.encode(), token.get_secret_value().encode())

    @routes.delete("/v1/cache")
    async def purge(request: Request) -> Purged:
        """Removes the answers that all of `tenant`, `interaction` and `version` select."""
        selector = _selector(request)
        if not is_operator(request):
            caller = await identify(request)
            if config.has_auth or config.cache.purge_token:
                if caller.role != _PURGING_ROLE or selector.tenant not in (None, caller.tenant):
                    raise Refusal(
                        403,
                        "forbidden",
                        f"The role {_PURGING_ROLE!r} may purge its own tenant. "
                        "Any other purge needs gateway.cache.purge_token.",
                    )
                selector = selector._replace(tenant=caller.tenant)
        await retrieval.purge(selector.tenant)  # a fresh answer should not rest on stale documents
        return await cache.purge(selector)

    return routes


def _selector(request: Request) -> Selector:
    """A misspelt or empty parameter is refused, since leaving it out would purge more."""
    given = request.query_params.multi_items()
    if len(dict(given)) < len(given) or any(
        name not in Selector._fields or not 0 < len(value) <= _MAX_CHARACTERS for name, value in given
    ):
        message = "A purge takes tenant, interaction and version, each at most once and with a value."
        raise Refusal(400, "invalid_purge", message)
    return Selector(**dict(given))
