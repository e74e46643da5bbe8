"""The client side of the gateway's benchmarks. Any reply that is not whole stops the run."""

import asyncio
import contextlib
import re
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import aiohttp
import orjson

from benchmarks.gateway.provider import Pace
from benchmarks.gateway.servers import Server

_HELD = re.compile(rb"held=([0-9.]+);")


class FirstToken(NamedTuple):
    ttft_s: float
    transit_s: float  # without the time that the provider held it back


@dataclass
class Cost:
    cpu_s: float = 0
    wall_s: float = 0


@contextlib.contextmanager
def cost_of(server: Server) -> Iterator[Cost]:
    cost, cpu_s, started = Cost(), server.cpu_s(), time.perf_counter()
    yield cost
    cost.cpu_s, cost.wall_s = server.cpu_s() - cpu_s, time.perf_counter() - started


class Client:
    def __init__(self, server: Server) -> None:
        self.server = server
        self._url = f"{server.url}/v1/chat/completions"
        headers = {**server.headers, "content-type": "application/json"}
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=4), headers=headers
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    async def complete(self) -> None:
        async with self._session.post(self._url, data=_body(Pace(), stream=False)) as reply:
            self._check(b"word" in (body := await reply.read()), body)

    async def stream(self, pace: Pace, *, leave_early: bool = False) -> FirstToken:
        body, seen = _body(pace, stream=True), b""
        started = time.perf_counter()
        async with self._session.post(self._url, data=body) as reply:
            while not (held := _HELD.search(seen)):
                chunk = await reply.content.readany()
                self._check(bool(chunk), seen)
                seen += chunk
            ttft_s = time.perf_counter() - started
            if not leave_early:
                seen += await reply.content.read()
                self._check(seen.count(b" word") == pace.tokens - 1 and b"[DONE]" in seen, seen)
        return FirstToken(ttft_s, ttft_s - float(held[1]))

    async def streams(self, pace: Pace, count: int, over_s: float) -> list[FirstToken]:
        """They start evenly over `over_s`, whether or not the earlier ones have been answered."""
        tasks, started = [], time.perf_counter()
        for number in range(count):
            if (wait_s := started + number * over_s / count - time.perf_counter()) > 0:
                await asyncio.sleep(wait_s)
            tasks.append(asyncio.create_task(self.stream(pace)))
        return await asyncio.gather(*tasks)

    def _check(self, whole: bool, reply: bytes) -> None:
        if not whole:
            raise SystemExit(f"{self.server.name} gave a bad reply: {reply[-500:]!r}")


async def repeat(request: Callable[[], Awaitable[object]], clients: int, seconds: float) -> int:
    """How many requests that many clients complete, each sending one after another."""
    deadline = time.perf_counter() + seconds

    async def client() -> int:
        done = 0
        while time.perf_counter() < deadline:
            await request()
            done += 1
        return done

    return sum(await asyncio.gather(*(client() for _ in range(clients))))


def _body(pace: Pace, *, stream: bool) -> bytes:
    prompt = {"role": "user", "content": orjson.dumps(tuple(pace)).decode()}
    system = {"role": "system", "content": "You answer questions about a bank's products. " * 10}
    return orjson.dumps({"model": "chat", "messages": [system, prompt], "stream": stream})
