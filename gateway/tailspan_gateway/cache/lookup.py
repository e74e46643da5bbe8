"""One request's dealings with the cache: an exact match, then one by meaning, then keeping the answer."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self, TypeVar

from tailspan_core import names
from tailspan_gateway.cache.control import parse_control
from tailspan_gateway.cache.entries import Entries, Entry
from tailspan_gateway.cache.flights import Flights
from tailspan_gateway.cache.keys import Address, Label, address_of
from tailspan_gateway.cache.orders import Orders
from tailspan_gateway.cache.personal import PersonalValues
from tailspan_gateway.cache.shared import SharedEntries
from tailspan_gateway.cache.storing import for_caller, storable
from tailspan_gateway.call import Call
from tailspan_gateway.protocols.protocol import Reply
from tailspan_gateway.refusal import Refusal, StageTimeout
from tailspan_gateway.tracing.spans import Span

if TYPE_CHECKING:
    from tailspan_gateway.cache.semantic.service import Attempt, SemanticCache

Result = TypeVar("Result")
_LARGE_BYTES = 1 << 16


@dataclass(slots=True)
class Shelves:
    """Where answers may be found."""

    entries: Entries
    flights: Flights
    shared: SharedEntries | None
    clock: Callable[[], float]
    semantic: "SemanticCache | None" = None


class Lookup:
    """Use it in a `with` block, which releases the requests that wait for this one however it ends."""

    def __init__(self, call: Call, orders: Orders, label: Label, versions: object, shelves: Shelves) -> None:
        self._call = call
        self._orders = orders
        self._label = label
        self._versions = versions
        self._shelves = shelves
        self._semantic = shelves.semantic if orders.rules.is_semantic else None
        self._control = parse_control(call.headers.get("cache-control"))
        self._asked_at_s = shelves.clock()
        self._address: Address | None = None
        self._personal: PersonalValues | None = None
        self._attempt: Attempt | None = None
        self._leads = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._land(abandoned=isinstance(error, asyncio.CancelledError))
        if self._semantic and self._attempt:
            self._semantic.abandon(self._attempt)

    async def exact(self) -> Reply | None:
        with suppress(StageTimeout):
            async with self._call.step(names.CACHE_SPAN) as span:
                self._address = address = await self._find_address()
                self._call.keep_reply = address is not None
                if address and self._control.reads:
                    self._call.cache_result = "miss"
                    entry = await self._stored(address, span) or await self._awaited(address, span)
                    if self._semantic:
                        self._semantic.count(self._label.interaction, exact_hit=entry is not None)
                    return self._serve(address, entry, span) if entry else None
        return None

    async def similar(self) -> Reply | None:
        """Comes after routing, since the tier is part of the scope."""
        if self._semantic and (address := self._address) and address.question:
            with suppress(StageTimeout):
                async with self._call.step(names.CACHE_SPAN) as span:
                    tier = (self._call.span.attributes.get(names.TIER), self._call.models)
                    max_age_s = self._control.max_age_s if self._control.reads else 0
                    self._attempt = await self._semantic.attempt(address, tier, self._orders, max_age_s, span)
                    if self._attempt and self._attempt.entry:
                        return self._serve(address, self._attempt.entry, span)
        if self._control.only_if_cached:
            raise Refusal(504, "not_cached", "No answer is stored, and the request says only-if-cached.")
        return None

    async def keep(self, reply: Reply | None) -> None:
        if reply is None or self._address is None:
            return
        question = self._address.question or ""
        kept = await self._aside(
            lambda: storable(self._call, question, reply, self._personal), len(reply.body)
        )
        if kept is None:
            return
        now_s = self._shelves.clock()
        times = (reply.duration_s, self._asked_at_s, now_s, now_s + self._orders.rules.ttl.total_seconds())
        entry = Entry(self._address.key, self._label, kept.body, *times)
        if not self._shelves.entries.put(entry):
            return
        self._land(abandoned=False)
        for_others = b""
        if self._semantic and self._attempt and kept.answer:
            for_others = self._semantic.keep(self._attempt, entry, question, kept.answer)
        if self._shelves.shared:
            await self._shelves.shared.put(entry, for_others)

    async def _find_address(self) -> Address | None:
        call = self._call
        if self._orders.rules.mode == "off" or not self._control.writes or call.protocol.is_pinned(call.body):
            return None
        if (header := call.headers.get(names.PERSONAL_HEADER.lower())) is None:
            return await self._aside(lambda: address_of(call, call.body, self._label, self._versions))
        self._personal = personal = PersonalValues(header)
        if not personal.usable:
            return None
        context = (self._versions, personal.names)
        return await self._aside(
            lambda: address_of(call, personal.template_of_request(call.body), self._label, context)
        )

    async def _stored(self, address: Address, span: Span) -> Entry | None:
        entries, shared = self._shelves.entries, self._shelves.shared
        if shared and (theirs := await shared.get(self._label, address.key)):
            ours = entries.get(address.key)
            if ours is None or ours.stored_at_s < theirs.stored_at_s:
                entries.put(theirs)
        entry = entries.get(address.key, self._control.max_age_s)
        if entry is None or entry.stored_at_s <= self._orders.reported.get(entry.key, 0):
            return None
        span.attributes[names.CACHE_MATCH] = "exact"
        return entry

    async def _awaited(self, address: Address, span: Span) -> Entry | None:
        """The answer to an identical request that is in flight. If there is none, this request leads."""
        with suppress(TimeoutError):
            while not self._shelves.flights.lead(address.key):
                async with asyncio.timeout(self._orders.rules.max_wait.total_seconds() - span.elapsed_s):
                    abandoned = await self._shelves.flights.wait(address.key)
                entry = self._shelves.entries.get(address.key)
                if entry and entry.stored_at_s >= self._asked_at_s:
                    span.attributes[names.CACHE_MATCH] = "coalesced"
                    return entry
                if not abandoned:
                    return None
            self._leads = True
        return None

    def _land(self, *, abandoned: bool) -> None:
        if self._leads and self._address:
            self._leads = False
            self._shelves.flights.land(self._address.key, abandoned=abandoned)

    def _serve(self, address: Address, entry: Entry, span: Span) -> Reply:
        span.attributes[names.CACHE_KEYS] = f"{address.key} {entry.key}"
        span.attributes[names.CACHE_INTERACTION] = self._label.interaction
        self._call.cache_result = "hit"
        self._call.reply_headers["age"] = str(max(0, int(self._shelves.clock() - entry.stored_at_s)))
        return Reply(for_caller(self._call, entry.body, self._personal), entry.duration_s)

    async def _aside(self, work: Callable[[], Result], more_bytes: int = 0) -> Result:
        """Off the event loop, if there is much to read."""
        large = len(self._call.raw_body) + more_bytes > _LARGE_BYTES
        return await asyncio.to_thread(work) if large else work()
