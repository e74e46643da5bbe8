"""A request's life. Each step is a span, and turns the request away by raising `Refusal`."""

from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass

import orjson

from tailspan_core import names
from tailspan_gateway.cache.service import Cache
from tailspan_gateway.call import Call
from tailspan_gateway.downstream import Downstream
from tailspan_gateway.edge.steps import Edge
from tailspan_gateway.proxy.proxy import Proxy
from tailspan_gateway.refusal import StageTimeout
from tailspan_gateway.routing.retrieval import Retrieval
from tailspan_gateway.routing.router import Router


@dataclass(frozen=True, slots=True)
class Pipeline:
    models: Container[str]
    edge: Edge
    cache: Cache
    router: Router
    retrieval: Retrieval
    proxy: Proxy

    async def answer(self, call: Call, client: Downstream) -> None:
        await self.edge.authenticate(call)
        await self.edge.limit_rate(call)
        await client.read_request(self.edge.max_body_bytes(call), self.models)
        await self.edge.shape(call)

        with self.cache.open(call) as lookup:
            if reply := await lookup.exact():
                return await client.replay(reply)

            with suppress(StageTimeout):  # the router has then chosen the largest model
                async with call.step(names.ROUTE_SPAN) as span:
                    await self.router.route(call, span)
            plan = self.proxy.plan(call)

            with self.retrieval.begin(call) as search:
                if reply := await lookup.similar():
                    return await client.replay(reply)

                async with self.edge.admit(call):
                    await search.finish()
                    return await self.proxy.forward(call, plan, client, lookup.keep)

    async def intent(self, call: Call, client: Downstream) -> None:
        await self.edge.authenticate(call)
        await self.edge.limit_rate(call)
        await client.send_json(orjson.dumps(await self.router.intent(call, call.query)))
