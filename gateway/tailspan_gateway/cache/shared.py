"""Entries, purges and questions that gateways share through Redis. While it is down, each has its own."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import orjson

from tailspan_gateway.cache.entries import Entry, Selector
from tailspan_gateway.cache.keys import Label, digest
from tailspan_gateway.redis_link import RedisDownError, RedisLink

if TYPE_CHECKING:
    from redis.asyncio import Redis

_ENTRY = "tailspan:cache:v1:entry"
_PURGES = "tailspan:cache:v1:purges"  # for each selector, when it was last purged
_PURGE_MARK = "tailspan:cache:v1:purge-mark"  # changes with every purge
_QUESTIONS = "tailspan:cache:v1:questions"  # a stream of the names of entries that may match by meaning
_QUESTIONS_KEPT = 10_000
_PURGES_KEPT_S = 30 * 86_400
_BATCH = 50
_BLOCK_MS = 100
_RETRY_S = 0.5


class SharedEntries:
    def __init__(self, link: RedisLink, apply_purge: Callable[[Selector, float], object]) -> None:
        self._link = link
        self._apply_purge = apply_purge
        self._mark: object = None
        self._unsent_purges: dict[Selector, float] = {}
        self._origin = secrets.token_hex(8).encode()

    async def get(self, label: Label, key: str) -> Entry | None:
        """The same round trip brings any purge, so that one takes hold everywhere at once."""
        with suppress(RedisDownError):
            mark, value = await self._link.run(lambda redis: redis.mget(_PURGE_MARK, _name(label, key)))
            await self._learn_purges(mark)
            if isinstance(value, bytes):
                return _decode(value)[0]
        return None

    async def put(self, entry: Entry, question: bytes = b"") -> None:
        """With a `question`, the other gateways are told of the entry."""
        name = _name(entry.label, entry.key)
        ttl_ms = max(1, round((entry.expires_at_s - entry.stored_at_s) * 1000))

        async def write(redis: "Redis") -> None:
            batch = redis.pipeline(transaction=False)
            batch.set(name, _encode(entry, question), px=ttl_ms)
            if question:
                batch.xadd(_QUESTIONS, {"name": name, "origin": self._origin}, maxlen=_QUESTIONS_KEPT)
            await batch.execute()

        with suppress(RedisDownError):
            await self._link.run(write)

    async def purge(self, selector: Selector, at_s: float) -> int | None:
        """How many entries Redis held. Nothing while it is down: the purge is sent when it is back."""
        self._unsent_purges[selector] = at_s
        try:
            await self._link.run(partial(_announce_purge, selector, at_s))
            removed, cursor = await self._link.run(partial(_erase_some, selector, 0))
            while cursor:
                more, cursor = await self._link.run(partial(_erase_some, selector, cursor))
                removed += more
        except RedisDownError:
            return None
        if self._unsent_purges.get(selector) == at_s:
            del self._unsent_purges[selector]
        return removed

    async def send_missed_purges(self) -> None:
        """Runs until it is cancelled."""
        while True:
            await asyncio.sleep(_RETRY_S)
            for selector, at_s in list(self._unsent_purges.items()) if self._link.up else ():
                await self.purge(selector, at_s)

    async def questions(self) -> AsyncIterator[tuple[Entry, bytes]]:
        """What other gateways stored, from the oldest that is still alive."""
        position = b"0"
        while True:
            try:
                position, mark, values = await self._link.run(partial(self._read_questions, position))
                await self._learn_purges(mark)
            except RedisDownError:
                while not self._link.up:  # noqa: ASYNC110
                    await asyncio.sleep(_RETRY_S)
                continue
            for entry, question in map(_decode, filter(None, values)):
                if entry and question:
                    yield entry, question

    async def _read_questions(self, position: bytes, redis: "Redis") -> tuple[bytes, object, list[bytes]]:
        streams: Any = await redis.xread({_QUESTIONS: position}, count=_BATCH, block=_BLOCK_MS)
        events = streams[0][1] if streams else []
        wanted = [fields[b"name"] for _, fields in events if fields[b"origin"] != self._origin]
        found: Any = await redis.mget(_PURGE_MARK, *wanted)
        return events[-1][0] if events else position, found[0], found[1:]

    async def _learn_purges(self, mark: object) -> None:
        if mark != self._mark:
            purges = await self._link.run(lambda redis: redis.hgetall(_PURGES))
            for selector, at_s in purges.items():
                self._apply_purge(Selector(*orjson.loads(selector)), float(at_s))
            self._mark = mark


async def _announce_purge(selector: Selector, at_s: float, redis: "Redis") -> None:
    batch = redis.pipeline()
    batch.hset(_PURGES, orjson.dumps(tuple(selector)), repr(at_s))
    batch.expire(_PURGES, _PURGES_KEPT_S)
    batch.set(_PURGE_MARK, secrets.token_hex(8))
    await batch.execute()


async def _erase_some(selector: Selector, cursor: int, redis: "Redis") -> tuple[int, int]:
    cursor, found = await redis.scan(cursor, match=_name(selector, "*"), count=2000)
    return await redis.unlink(*found) if found else 0, cursor


def _name(label: Label | Selector, key: str) -> str:
    return ":".join([_ENTRY, *("*" if part is None else digest(part)[:12] for part in label), key])


def _encode(entry: Entry, question: bytes) -> bytes:
    times = (entry.duration_s, entry.asked_at_s, entry.stored_at_s, entry.expires_at_s)
    return orjson.dumps([entry.key, tuple(entry.label), times, len(question)]) + b"\n" + question + entry.body


def _decode(value: bytes) -> tuple[Entry | None, bytes]:
    head, _, rest = value.partition(b"\n")
    try:
        key, label, times, size = orjson.loads(head)
        return Entry(key, Label(*label), rest[size:], *times), rest[:size]
    except (ValueError, TypeError):
        return None, b""
