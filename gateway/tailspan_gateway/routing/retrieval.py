"""The stage that asks the operator's retriever for context, and goes on without it when it is late."""

import asyncio
import logging
from typing import Self

import aiohttp
import orjson
from cachetools import TTLCache
from prometheus_client import CollectorRegistry, Counter

from tailspan_core import names
from tailspan_core.config.edge import overridden
from tailspan_core.config.gateway import GatewayConfig
from tailspan_core.config.routing import RetrievalConfig
from tailspan_gateway.call import Call
from tailspan_gateway.redis_link import RedisLink
from tailspan_gateway.refusal import StageTimeout
from tailspan_gateway.routing.documents import as_context, best_documents, with_context
from tailspan_gateway.routing.retrieval_cache import Found, RetrievalCache
from tailspan_gateway.side_calls import BadReplyError, describe, open_session, read_json
from tailspan_gateway.tracing.spans import CLIENT, Span

_log = logging.getLogger(__name__)
MAX_QUERY_CHARACTERS = 8000
MAX_REPLY_BYTES = 2**20


class Search:
    """One request's retrieval, running beside its other steps. Leaving the `with` block gives it up."""

    __slots__ = ("_call", "_caveat", "_task")

    def __init__(self, call: Call, task: asyncio.Task[str | None] | None = None, caveat: str = "") -> None:
        self._call = call
        self._task = task
        self._caveat = caveat

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._task:
            self._task.cancel()

    async def finish(self) -> None:
        """Puts the context in the prompt, or marks the answer as degraded."""
        if self._task:
            call, context = self._call, await self._task
            if context is None:
                call.degrade(names.RETRIEVAL_SPAN, self._caveat)
            elif context:
                call.rewrite(with_context(call.protocol, call.body, context))


class Retrieval:
    def __init__(self, config: GatewayConfig, redis: RedisLink, registry: CollectorRegistry) -> None:
        self._general = general = config.retrieval
        self._rules = {
            name: overridden(general, own.retrieval) for name, own in config.interactions.items() if general
        }
        self._any_routed = any(model.route for model in config.models.values())
        self._cache = RetrievalCache(redis)
        self._logged: TTLCache[str, None] = TTLCache(32, ttl=60)
        self._results = Counter(
            "tailspan_gateway_retrievals", "Searches, by how they ended.", ["result"], registry=registry
        )

    async def start(self) -> None:
        self._session = open_session()

    async def close(self) -> None:
        await self._session.close()

    def begin(self, call: Call) -> Search:
        """Call it once the tier is known."""
        rules = self._rules.get(call.interaction or "", self._general)
        if rules and self._applies(rules, call) and (query := call.protocol.last_user_text(call.body)):
            return Search(call, asyncio.create_task(self._search(call, rules, query)), rules.caveat)
        return Search(call)

    async def purge(self, tenant: str | None) -> bool:
        """Forgets a tenant's results, or everyone's. Says whether other gateways will too."""
        return await self._cache.purge(tenant)

    def _applies(self, rules: RetrievalConfig, call: Call) -> bool:
        if rules.when == "never" or call.protocol.name == "embeddings":
            return False
        if rules.when == "always" or not self._any_routed:
            return True
        return call.span.attributes.get(names.TIER) == "factual_rag"

    async def _search(self, call: Call, rules: RetrievalConfig, query: str) -> str | None:
        try:
            async with call.step(names.RETRIEVAL_SPAN, rules.timeout.total_seconds(), CLIENT) as span:
                return await self._find(call, rules, query, span)
        except StageTimeout:
            self._results.labels("timeout").inc()
        except (aiohttp.ClientError, OSError, BadReplyError) as error:
            self._results.labels("failed").inc()
            if (cause := describe(error)) not in self._logged:
                self._logged[cause] = None
                _log.warning("The retriever failed (%s): answers go ahead with a caveat.", cause)
        return None

    async def _find(self, call: Call, rules: RetrievalConfig, query: str, span: Span) -> str:
        who = call.identity
        search = {
            "query": query[:MAX_QUERY_CHARACTERS],
            "top_k": rules.top_k,
            "interaction": call.interaction,
        }
        body = orjson.dumps(search | {"tenant": who.tenant, "role": who.role, "locale": who.locale})
        key = await self._cache.key(who.tenant, body)
        found = self._cache.entries.get(key)
        span.attributes[names.RETRIEVAL_CACHED] = cached = found is not None
        if found is None:
            headers = {"content-type": "application/json", **call.trace.headers_for(span)}
            if rules.api_key:
                headers["authorization"] = f"Bearer {rules.api_key.get_secret_value()}"
            url = rules.url.get_secret_value()
            async with self._session.post(url, data=body, headers=headers, allow_redirects=False) as response:
                documents = best_documents(await read_json(response, MAX_REPLY_BYTES), rules.top_k)
            found = Found(as_context(documents), len(documents), rules.ttl.total_seconds())
            self._cache.entries[key] = found
        span.attributes[names.RETRIEVAL_DOCUMENTS] = found.documents
        self._results.labels("cached" if cached else "searched").inc()
        return found.context
