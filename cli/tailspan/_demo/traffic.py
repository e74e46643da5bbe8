"""The demo's users: streamed requests through the gateway, arriving at random."""

import asyncio
import contextlib
import random
from collections.abc import Callable, Sequence
from typing import NamedTuple

import aiohttp

from tailspan._demo.questions import any_question, support_question
from tailspan_core import names
from tailspan_core.config.gateway import GatewayConfig

_MAX_IN_FLIGHT = 200


class Audience(NamedTuple):
    interaction: str
    model: str
    requests_per_s: float
    question: Callable[[random.Random], str]


AUDIENCES = (
    Audience("support-chat", "chat", 12, support_question),
    Audience("faq", "chat", 12, support_question),
    Audience("assistant", "auto", 5, any_question),
)


async def send_traffic(
    gateway: GatewayConfig, audiences: Sequence[Audience], rng: random.Random, stop: asyncio.Event
) -> None:
    """Returns once `stop` is set and the requests in flight have ended."""
    key = {"Authorization": f"Bearer {gateway.keys[0].key.get_secret_value()}"} if gateway.keys else None
    rates = [audience.requests_per_s for audience in audiences]
    slots = asyncio.Semaphore(_MAX_IN_FLIGHT)
    async with (
        aiohttp.ClientSession(
            headers=key, connector=aiohttp.TCPConnector(limit=0), timeout=aiohttp.ClientTimeout(total=10)
        ) as http,
        asyncio.TaskGroup() as requests,
    ):
        while not stop.is_set():
            audience = rng.choices(audiences, weights=rates)[0]
            await slots.acquire()
            request = requests.create_task(_ask(http, gateway.base_url, audience, audience.question(rng)))
            request.add_done_callback(lambda _: slots.release())
            await asyncio.sleep(rng.expovariate(sum(rates)))


async def _ask(http: aiohttp.ClientSession, gateway_url: str, audience: Audience, question: str) -> None:
    body = {"model": audience.model, "stream": True, "messages": [{"role": "user", "content": question}]}
    headers = {names.INTERACTION_HEADER: audience.interaction}
    with contextlib.suppress(
        aiohttp.ClientError, TimeoutError
    ):  # users go on asking while a gateway restarts
        async with http.post(f"{gateway_url}/v1/chat/completions", json=body, headers=headers) as reply:
            await reply.read()
