"""Reads an upstream's event stream: passes its bytes on, and notes what they mean."""

import time

import aiohttp
import orjson

from tailspan_core import garbage
from tailspan_gateway.call import Call
from tailspan_gateway.protocols import sse
from tailspan_gateway.protocols.protocol import Conversation, Json, Signal
from tailspan_gateway.proxy.failures import UpstreamFailure, broken, from_error_in_reply, parse_object
from tailspan_gateway.proxy.upstreams import Upstream

MAX_KEPT_BYTES = 2 * 2**20
_OPENING_BYTES = 1024  # a read before the first output, so that a long burst is not framed ahead of it
_HIDDEN, _OUTPUT = Signal.HIDDEN, Signal.OUTPUT


class Stream:
    def __init__(
        self,
        content: aiohttp.StreamReader,
        call: Call,
        protocol: Conversation,
        upstream: Upstream,
        caveat: str | None,
    ) -> None:
        self._content = content
        self._protocol = protocol
        self._upstream = upstream
        self._parser = sse.Parser()
        self._add_caveat = protocol.caveat_adder(caveat) if caveat else None
        self._kept: list[bytes] | None = [] if call.keep_reply else None
        self._kept_bytes = 0
        self._skims = False  # whether more text need not be parsed
        self._behind_first: list[sse.Event] = []
        self.reader = protocol.reader(call.body)
        self.outputs = 0
        self.first_output_ns = 0
        self.first_text_ns = 0
        self.done = False
        self.failure: UpstreamFailure | None = None
        self.failure_relayed = False  # the upstream's own error event is in what `read` returned

    async def read(self) -> bytes:
        """Whole events, as many as have come; perhaps none."""
        if self._behind_first:
            return self._take_behind_first()
        try:
            chunk = await (self._content.readany() if self.outputs else self._content.read(_OPENING_BYTES))
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError) as error:
            garbage.release(error)
            # aiohttp raises at once, and has no public way to the bytes that came before the break.
            return self._feed(self._content._read_nowait(-1)) + self._take_behind_first() + self._close()
        if self._skims and self.reader.is_only_text(chunk) and self._parser.is_between_events():
            self.outputs += 1
            return chunk
        return self._feed(chunk) if chunk else self._close()

    def whole_reply(self) -> Json | None:
        if self._kept is None or self.failure or not self.reader.finished:
            return None
        return self._protocol.assemble([orjson.loads(data) for data in self._kept])

    def _feed(self, chunk: bytes) -> bytes:
        try:
            events = self._parser.feed(chunk)
        except sse.EventTooLargeError:
            self._fail("event_too_large", f"sent an event over {sse.MAX_EVENT_BYTES // 2**20} MiB")
            return b""
        return b"".join(map(self._take, events)) if self.outputs else self._take_until_output(events)

    def _take_until_output(self, events: list[sse.Event]) -> bytes:
        """The first output leaves before any burst that came with it is looked at."""
        taken = []
        for count, event in enumerate(events, 1):
            taken.append(self._take(event))
            if self.outputs:
                self._behind_first = events[count:]
                break
        return b"".join(taken)

    def _take_behind_first(self) -> bytes:
        events, self._behind_first = self._behind_first, []
        return b"".join(map(self._take, events))

    def _close(self) -> bytes:
        unended = self._parser.close()
        data = self._take(unended) if unended and _is_whole(unended.data) else b""
        if not (self.done or self.reader.finished):
            self._fail("stream_broken", "closed the stream before the reply was complete")
        self.done = True
        return data

    def _take(self, event: sse.Event) -> bytes:
        raw, name, data = event
        if data is None:
            return raw
        if self.done:
            return b""
        payload = parse_object(data)
        if not payload:
            return self._take_other(event, data.strip())
        signal = Signal.ERROR if name == b"error" else self.reader.read(payload)
        if signal >= _OUTPUT:
            self.outputs += 1
            if not self.first_text_ns:
                self._note_first(signal)
        elif signal is Signal.ERROR:
            return self._take_error(event, data)
        else:
            self.done = self.reader.ended
        if self._kept is not None:
            self._kept.append(data)
            self._kept_bytes += len(data)
            if self._kept_bytes > MAX_KEPT_BYTES or not data.startswith(b"{"):
                self._kept = None
        if self._add_caveat and self._add_caveat(payload):
            return sse.encode(payload, name.decode(errors="replace"))
        return b"" if signal is _HIDDEN else raw

    def _note_first(self, signal: Signal) -> None:
        now_ns = time.monotonic_ns()
        self.first_output_ns = self.first_output_ns or now_ns
        self.first_text_ns = now_ns if signal is Signal.TEXT else 0
        self._skims = bool(self.first_text_ns) and self._kept is None and self._add_caveat is None

    def _take_other(self, event: sse.Event, data: bytes) -> bytes:
        if not data:
            return b""  # it would crash the OpenAI SDK
        if event.name == b"error":
            self._fail("upstream_error", "reported an error")
            return b""
        if data == b"[DONE]":
            self.done = True
        elif data != b"{}":
            self._kept = None
        return event.raw

    def _take_error(self, event: sse.Event, data: bytes) -> bytes:
        self.failure = from_error_in_reply(self._upstream.name, self._upstream.without_secrets(data))
        self.done = True
        # An SDK raises only for an object with `error`. Any other form is followed by one of those.
        self.failure_relayed = self.failure.body is not None
        return b"" if data.startswith(b"[") else self._upstream.without_secrets(event.raw)

    def _fail(self, code: str, what: str) -> None:
        self.failure = broken(self._upstream.name, code, what)
        self.done = True


def _is_whole(data: bytes | None) -> bool:
    return data is not None and (data.strip() == b"[DONE]" or bool(parse_object(data)))
