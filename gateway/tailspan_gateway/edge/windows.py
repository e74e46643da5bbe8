"""Sliding windows that count requests exactly, in Redis where there is one and always in memory."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

from cachetools import LRUCache

from tailspan_gateway.redis_link import RedisDownError, RedisLink

MAX_LOCAL_WINDOWS = 20_000

# A window is a list of the times of its admitted requests, newest first. Redis's own clock is used, so the
# gateways' clocks need not agree. Answers {0, 0}, or the window that is full for longest and the wait in µs.
_TAKE = """
local time = redis.call('TIME')
local now = time[1] * 1000000 + time[2]
local full, wait = 0, 0
for i, key in ipairs(KEYS) do
  local oldest = redis.call('LINDEX', key, ARGV[2 * i - 1] - 1)
  local left = oldest and oldest + ARGV[2 * i] * 1000 - now or 0
  if left > wait then full, wait = i, left end
end
if full > 0 then return {full, wait} end
for i, key in ipairs(KEYS) do
  redis.call('LPUSH', key, string.format('%.0f', now))
  redis.call('PEXPIRE', key, ARGV[2 * i])
  for _ = 1, 2 do
    if redis.call('LINDEX', key, -1) + ARGV[2 * i] * 1000 <= now then redis.call('RPOP', key) end
  end
end
return {0, 0}
"""


class Window(NamedTuple):
    scope: str
    key: str
    requests: int
    per_s: float


class Full(NamedTuple):
    window: Window
    wait_s: float


class Windows:
    def __init__(self, redis: RedisLink, clock: Callable[[], float] = time.monotonic) -> None:
        self._redis = redis
        self._script = redis.client.register_script(_TAKE) if redis.client else None
        self._clock = clock
        self._local: LRUCache[str, deque[float]] = LRUCache(MAX_LOCAL_WINDOWS)

    async def take(self, windows: Sequence[Window]) -> Full | None:
        """Counts one request in every window, or in none if one is full."""
        # What is full here is full everywhere, so a flood from one caller never reaches Redis.
        full = self._full_here(windows)
        if full is None and self._script is not None:
            try:
                full = await self._take_shared(windows)
            except RedisDownError:
                full = self._full_here(windows)
        if full is None:
            now_s = self._clock()
            for window in windows:
                self._local.setdefault(window.key, deque()).append(now_s)
        return full

    def _full_here(self, windows: Sequence[Window]) -> Full | None:
        now_s = self._clock()
        longest = None
        for window in windows:
            times = self._local.get(window.key)
            while times and times[0] + window.per_s <= now_s:
                times.popleft()
            if times and len(times) >= window.requests:
                wait_s = times[-window.requests] + window.per_s - now_s
                if longest is None or wait_s > longest.wait_s:
                    longest = Full(window, wait_s)
        return longest

    async def _take_shared(self, windows: Sequence[Window]) -> Full | None:
        script = self._script
        assert script is not None
        keys = [f"tailspan:rate:{window.key}" for window in windows]
        limits = [n for window in windows for n in (window.requests, max(1, round(window.per_s * 1000)))]
        place, wait_us = await self._redis.run(lambda _: script(keys, limits))
        return Full(windows[place - 1], wait_us / 1e6) if place else None
