"""The client's end of a request: its body, its leaving, and whatever is written back."""

import asyncio
import contextlib
import time
from collections.abc import Container, Mapping
from urllib.parse import quote

import orjson
from starlette.types import Receive, Send

from tailspan_core import names
from tailspan_core.spans import NS_PER_MS
from tailspan_gateway import intake
from tailspan_gateway.call import Call
from tailspan_gateway.protocols.protocol import Conversation, Reply
from tailspan_gateway.refusal import Refusal

_JSON = ((b"content-type", b"application/json"),)
_EVENT_STREAM = (
    (b"content-type", b"text/event-stream; charset=utf-8"),
    (b"cache-control", b"no-cache, no-transform"),
    (b"x-accel-buffering", b"no"),
)
_TRACE_ID = names.TRACE_ID_HEADER.lower().encode()
_CACHE = names.CACHE_HEADER.lower().encode()
_ERROR_WRITE_TIMEOUT_S = 30
_WATCH_AFTER_S = 0.002


class Downstream:
    def __init__(self, call: Call, receive: Receive, send: Send) -> None:
        self._call = call
        self._receive = receive
        self._send = send
        self._watcher: asyncio.TimerHandle | asyncio.Task[None] | None = None
        self.status = 0  # until the head is sent
        self.ended = False
        self.left = False

    async def read_request(self, max_bytes: int, models: Container[str]) -> None:
        """From here on, a client that leaves cancels the task that serves it."""
        await intake.read_request(self._call, self._receive, max_bytes, models)
        # The watch starts once the request is on its way upstream, so that it adds nothing to TTFT.
        loop, serving = asyncio.get_running_loop(), asyncio.current_task()
        self._watcher = loop.call_later(_WATCH_AFTER_S, self._start_watch, serving)

    async def send_json(self, body: bytes, status: int = 200) -> None:
        await self._send_head(status, (*_JSON, (b"content-length", b"%d" % len(body))))
        await self.write(body, last=True)

    async def write(self, data: bytes, *, last: bool = False) -> None:
        """Waits while the client is not reading."""
        if not self.status:
            await self._send_head(200, _EVENT_STREAM)
        await self._send({"type": "http.response.body", "body": data, "more_body": not last})
        if last:
            self.ended = True
            self._call.span.end()

    async def replay(self, reply: Reply) -> None:
        call, attributes = self._call, self._call.span.attributes
        attributes[names.CACHE_SAVED_S] = float(reply.duration_s)
        if isinstance(call.protocol, Conversation):
            events = call.protocol.replay(reply.message(), call.body) if call.stream else None
            attributes[names.FIRST_OUTPUT_S] = call.span.elapsed_s
            if events:
                await self.write(events, last=True)
                return
        await self.send_json(reply.body)

    async def refuse(self, refusal: Refusal) -> None:
        """As a status and a body, or as an event once a stream has begun."""
        protocol = self._call.protocol
        if not self.status:
            self._call.reply_headers.update(refusal.headers)
            await self.send_json(refusal.body or orjson.dumps(protocol.error_body(refusal)), refusal.status)
        elif self._call.stream and isinstance(protocol, Conversation) and not self.ended:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_ERROR_WRITE_TIMEOUT_S):
                    await self.write(protocol.error_event(refusal), last=True)

    def close(self) -> None:
        if self._watcher:
            self._watcher.cancel()
            self._watcher = None  # a cancelled task holds its frames, and through them this request

    def _start_watch(self, serving: asyncio.Task[object] | None) -> None:
        self._watcher = asyncio.create_task(self._watch(serving))

    async def _watch(self, serving: asyncio.Task[object] | None) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass
        if serving and not self.ended:
            self.left = True
            serving.cancel()

    async def _send_head(self, status: int, fixed: tuple[tuple[bytes, bytes], ...]) -> None:
        self.status = status
        headers = [*fixed, *reply_headers(self._call)]
        await self._send({"type": "http.response.start", "status": status, "headers": headers})


def reply_headers(call: Call) -> list[tuple[bytes, bytes]]:
    """What every reply carries, and whatever the steps have added."""
    headers = [
        (_TRACE_ID, call.trace.trace_id.hex().encode()),
        (_CACHE, call.cache_result.encode()),
        (b"server-timing", _server_timing(call)),
    ]
    return headers + _encoded(call.reply_headers) if call.reply_headers else headers


def _server_timing(call: Call) -> bytes:
    """Each step, and the whole request, up to this head."""
    now_ns = time.monotonic_ns()
    timings = [
        b"%b;dur=%.3f"
        % (span.name.partition(" ")[0].encode(), ((span.end_ns or now_ns) - span.start_ns) / NS_PER_MS)
        for span in call.trace.spans[1:]
    ]
    timings.append(b"total;dur=%.3f" % ((now_ns - call.span.start_ns) / NS_PER_MS))
    return b", ".join(timings)


def _encoded(headers: Mapping[str, str]) -> list[tuple[bytes, bytes]]:
    return [
        (name.lower().encode(), (value if value.isascii() and value.isprintable() else quote(value)).encode())
        for name, value in headers.items()
    ]
