"""One request's dealings with the cache: an exact match, then one by meaning, then keeping the answer."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import orjson

from tailspan_core import names
from tailspan_core.config.cache import CacheRules
from tailspan_core.records.cache import CachePolicy
from tailspan_gateway.cache.control import parse_control
from tailspan_gateway.cache.entries import Entries, Entry
from tailspan_gateway.cache.flights import Flights
from tailspan_gateway.cache.keys import Address, Label, address_of
from tailspan_gateway.cache.personal import PersonalValues, is_personalised
from tailspan_gateway.cache.shared import SharedEntries
from tailspan_gateway.call import Call
from tailspan_gateway.protocols.protocol import Reply
from tailspan_gateway.refusal import Refusal, StageTimeout
from tailspan_gateway.tracing.spans import Span

_CUT_OFF = frozenset(("length", "max_tokens", "model_context_window_exceeded", "content_filter"))
_ECHOED_FIELDS = ("metadata", "prompt_cache_key")  # a response repeats them, though they are not in its key
_LARGE_BYTES = 1 << 16


@dataclass(slots=True)
class Shelves:
    """Where answers may be found."""

    entries: Entries
    flights: Flights
    shared: SharedEntries | None
    clock: Callable[[], float]


class Lookup:
    """Use it in a `with` block, which releases the requests that wait for this one however it ends."""

    def __init__(
        self,
        call: Call,
        rules: CacheRules,
        label: Label,
        context: tuple[object, ...],
        shelves: Shelves,
        policies: Callable[[], Mapping[str, CachePolicy]],
    ) -> None:
        self._call = call
        self._rules = rules
        self._label = label
        self._context = context
        self._shelves = shelves
        self._control = parse_control(call.headers.get("cache-control"))
        self._asked_at_s = shelves.clock()
        self._address: Address | None = None
        self._personal: PersonalValues | None = None
        self._leads = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._land(abandoned=isinstance(error, asyncio.CancelledError))

    async def exact(self) -> Reply | None:
        with suppress(StageTimeout):
            async with self._call.step(names.CACHE_SPAN) as span:
                self._address = await self._find_address()
                self._call.keep_reply = self._address is not None
                if self._address and self._control.reads:
                    self._call.cache_result = "miss"
                    entry = await self._stored(self._address, span) or await self._awaited(
                        self._address, span
                    )
                    return entry and self._serve(entry)
        return None

    async def similar(self) -> Reply | None:
        """Comes after routing, since the tier is part of the scope."""
        if self._control.only_if_cached:
            raise Refusal(504, "not_cached", "No answer is stored, and the request says only-if-cached.")
        return None

    async def keep(self, reply: Reply | None) -> None:
        if reply is None or self._address is None or self._call.degraded:
            return
        body = await self._off_loop_if_large(lambda: self._storable(reply), len(reply.body))
        if body is None:
            return
        now_s = self._shelves.clock()
        times = (reply.duration_s, self._asked_at_s, now_s, now_s + self._rules.ttl.total_seconds())
        entry = Entry(self._address.key, self._label, body, *times)
        if self._shelves.entries.put(entry):
            self._land(abandoned=False)
            if self._shelves.shared:
                await self._shelves.shared.put(entry)

    async def _find_address(self) -> Address | None:
        call = self._call
        if self._rules.mode == "off" or not self._control.writes or call.protocol.is_pinned(call.body):
            return None
        if header := call.headers.get(names.PERSONAL_HEADER.lower()):
            self._personal = PersonalValues(header)
            if not self._personal.usable:
                return None

        def find() -> Address:
            if self._personal is None:
                return address_of(call, call.body, self._label, self._context)
            template = self._personal.template_of_request(call.body)
            return address_of(call, template, self._label, self._context, self._personal.names)

        return await self._off_loop_if_large(find)

    async def _stored(self, address: Address, span: Span) -> Entry | None:
        entries, shared = self._shelves.entries, self._shelves.shared
        if shared and (theirs := await shared.get(self._label, address.key)):
            ours = entries.get(address.key)
            if ours is None or ours.stored_at_s < theirs.stored_at_s:
                entries.put(theirs)
        if entry := entries.get(address.key, self._control.max_age_s):
            span.attributes[names.CACHE_MATCH] = "exact"
        return entry

    async def _awaited(self, address: Address, span: Span) -> Entry | None:
        """The answer to an identical request that is in flight. If there is none, this request leads."""
        with suppress(TimeoutError):
            while not self._shelves.flights.lead(address.key):
                async with asyncio.timeout(self._rules.max_wait.total_seconds() - span.elapsed_s):
                    abandoned = await self._shelves.flights.wait(address.key)
                if entry := self._shelves.entries.get(address.key, self._control.max_age_s):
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

    def _serve(self, entry: Entry) -> Reply:
        call = self._call
        call.cache_result = "hit"
        call.reply_headers["age"] = str(max(0, int(self._shelves.clock() - entry.stored_at_s)))
        body = self._personal.fill(entry.body) if self._personal else entry.body
        if call.protocol.name == "responses":
            message = orjson.loads(body)
            own = {
                name: call.body.get(name) for name in _ECHOED_FIELDS if message.get(name) or name in call.body
            }
            body = orjson.dumps(message | own) if own else body
        return Reply(body, entry.duration_s)

    def _storable(self, reply: Reply) -> bytes | None:
        call, protocol, message = self._call, self._call.protocol, reply.message()
        if not protocol.is_complete(message) or _CUT_OFF.intersection(
            protocol.summarize(message).finish_reasons
        ):
            return None
        body = self._personal.template_of_reply(reply.body) if self._personal else reply.body
        if body is None or self._address is None:
            return None
        answer = protocol.answer_text(orjson.loads(body) if self._personal else message)
        return (
            None
            if is_personalised(call.body, self._address.question or "", answer, call.identity.user)
            else body
        )

    async def _off_loop_if_large(self, work, more_bytes=0):
        return (
            await asyncio.to_thread(work) if len(self._call.raw_body) + more_bytes > _LARGE_BYTES else work()
        )
