"""Moves a stream from the upstream to the client, and stops it when it stalls or runs too long."""

import asyncio
import time

from tailspan_gateway.downstream import Downstream
from tailspan_gateway.proxy.attempt import Attempt
from tailspan_gateway.proxy.streams import Stream


class Pump:
    """Nothing is read while a write waits for the client, so a slow client slows the upstream.

    The tokens are moved by a task of their own: each then wakes a few frames and not the whole pipeline,
    and none has to set a timer.
    """

    __slots__ = ("_attempt", "_client", "_coalesce_s", "_quiet_since", "_stream")

    def __init__(self, attempt: Attempt, stream: Stream, client: Downstream, coalesce_s: float) -> None:
        self._attempt = attempt
        self._stream = stream
        self._client = client
        self._coalesce_s = coalesce_s
        self._quiet_since: float | None = None  # None while output is on its way to the client

    async def run(self) -> bytes:
        """Returns the stream's last bytes unsent, or raises `UpstreamFailure` at a time limit."""
        if self._stream.done:
            return self._attempt.opening
        await self._client.write(self._attempt.opening)
        await asyncio.sleep(0)  # uvloop sends what was written only once this task yields
        moving = asyncio.create_task(self._move())
        try:
            await self._watch(moving)
            return moving.result()
        finally:
            moving.cancel()

    async def _move(self) -> bytes:
        stream, write, coalesce_s = self._stream, self._client.write, self._coalesce_s
        self._quiet_since = time.monotonic()
        while True:
            outputs = stream.outputs
            data = await stream.read()
            if stream.done:
                return data
            if stream.outputs > outputs:
                self._quiet_since = None
                await write(data)
                if coalesce_s and stream.first_text_ns:
                    await asyncio.sleep(coalesce_s)
                self._quiet_since = time.monotonic()
            elif data:
                await write(data)

    async def _watch(self, moving: asyncio.Task[bytes]) -> None:
        limits, now = self._attempt.limits, time.monotonic()
        ends = [(now + limits.whole.seconds - self._attempt.span.elapsed_s, limits.whole)]
        if limits.generation:
            ends.append((now + limits.generation.seconds, limits.generation))
        while not moving.done():
            now = time.monotonic()
            due, limit = min(*ends, ((self._quiet_since or now) + limits.stall.seconds, limits.stall))
            if due <= now:
                raise limit.failure(self._attempt.target.upstream.name)
            await asyncio.wait((moving,), timeout=due - now)
