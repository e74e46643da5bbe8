"""A simulated provider that costs almost nothing, and a sink for spans: `python -m ... PORT`.

The prompt is a `Pace` as JSON. The first token says how long it was really held back, so that a client
can take the timer's error out of its measurement.
"""

import asyncio
import gc
import random
import sys
import time
from typing import NamedTuple, cast

import httptools
import orjson
import uvloop


class Pace(NamedTuple):
    first_s: float = 0
    every_s: float = 0
    tokens: int = 50
    spread: float = 0  # sigma of a log-normal factor on `first_s`
    stall_share: float = 0
    stall_s: float = 0


_HEAD = {"id": "chatcmpl-1", "created": 1, "model": "simulated"}
_USAGE = {"prompt_tokens": 20, "completion_tokens": 50, "total_tokens": 70}
_STREAM_HEAD = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"


def _framed(data: bytes) -> bytes:
    event = b"data: %b\n\n" % data
    return b"%x\r\n%b\r\n" % (len(event), event)


def _chunk(finish: str | None = None, **delta: str) -> bytes:
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    return _framed(orjson.dumps({**_HEAD, "object": "chat.completion.chunk", "choices": [choice]}))


def _whole(content_type: bytes, body: bytes) -> bytes:
    return b"HTTP/1.1 200 OK\r\ncontent-type: %b\r\ncontent-length: %d\r\n\r\n%b" % (
        content_type,
        len(body),
        body,
    )


_ROLE, _TOKEN = _chunk(role="assistant", content=""), _chunk(content=" word")
_END = _chunk("stop") + _framed(b"[DONE]") + b"0\r\n\r\n"
_CHOICE = {"index": 0, "message": {"role": "assistant", "content": " word" * 50}, "finish_reason": "stop"}
_COMPLETION = orjson.dumps({**_HEAD, "object": "chat.completion", "choices": [_CHOICE], "usage": _USAGE})


class _Connection(asyncio.Protocol):
    def __init__(self, rng: random.Random) -> None:
        self._rng = rng
        self._parser = httptools.HttpRequestParser(self)  # type: ignore[arg-type,unused-ignore]
        self._url, self._body = b"", bytearray()
        self._streaming: asyncio.Task[None] | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._write = cast(asyncio.Transport, transport).write

    def connection_lost(self, error: Exception | None) -> None:
        if self._streaming:
            self._streaming.cancel()

    def data_received(self, data: bytes) -> None:
        self._parser.feed_data(data)

    def on_url(self, url: bytes) -> None:
        self._url, self._body = url, bytearray()

    def on_body(self, body: bytes) -> None:
        self._body += body

    def on_message_complete(self) -> None:
        if not self._url.endswith(b"/chat/completions"):
            self._write(_whole(b"application/x-protobuf", b""))
            return
        came, request = time.perf_counter(), orjson.loads(self._body)
        if request.get("stream"):
            pace = Pace(*orjson.loads(request["messages"][-1]["content"]))
            self._streaming = asyncio.create_task(self._stream(pace, came))
        else:
            self._write(_whole(b"application/json", _COMPLETION))

    async def _stream(self, pace: Pace, came: float) -> None:
        self._write(_STREAM_HEAD + _ROLE)
        stalled = self._rng.random() < pace.stall_share
        await asyncio.sleep(
            pace.stall_s if stalled else pace.first_s * self._rng.lognormvariate(0, pace.spread)
        )
        self._write(_chunk(content=f"held={time.perf_counter() - came:.6f};"))
        for _ in range(pace.tokens - 1):
            await asyncio.sleep(pace.every_s)
            self._write(_TOKEN)
        self._write(_END)


async def _serve(port: int) -> None:
    rng = random.Random(0)
    server = await asyncio.get_running_loop().create_server(
        lambda: _Connection(rng), "127.0.0.1", port, backlog=4096
    )
    await server.serve_forever()


if __name__ == "__main__":
    gc.set_threshold(1_000_000)  # its pauses would be charged to the proxy
    uvloop.run(_serve(int(sys.argv[1])))
