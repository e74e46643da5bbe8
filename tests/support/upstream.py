"""A scripted LLM provider on a real uvicorn."""

import asyncio
import contextlib
import json
import threading
from dataclasses import dataclass, field

from tests.support import wire
from tests.support.servers import running

HANG = 3600
DROP = object()


@dataclass
class Script:
    """Each step is bytes to write, seconds to wait, a `threading.Event` to wait for, or DROP."""

    steps: object
    status: int = 200
    headers: dict = field(default_factory=lambda: {"content-type": "text/event-stream"})


def stream(*steps):
    return Script(steps)


def json_reply(body, status=200, headers=None, wait=0):
    steps = [wait, json.dumps(body).encode()]
    return Script(steps, status, {"content-type": "application/json", **(headers or {})})


def failure(status, message="The provider is unwell.", headers=None):
    return json_reply({"error": {"message": message, "type": "server_error"}}, status, headers)


def answer(request, text="Hello there.", wait=0):
    """A plain reply in the request's own protocol and form, whose first output comes after `wait`."""
    if request.path.endswith("/embeddings"):
        return json_reply(wire.embeddings(), wait=wait)
    protocol = wire.PROTOCOLS[request.path.rpartition("/")[2]]
    if not request.body.get("stream"):
        return json_reply(protocol.message(text), wait=wait)
    opening, *rest = protocol.events(text)
    return stream(opening, wait, *rest)


@dataclass
class Request:
    method: str
    path: str
    query: str
    headers: dict
    raw: bytes
    port: int  # the caller's, which tells connections apart
    sent_bytes: int = 0
    closed: threading.Event = field(default_factory=threading.Event)
    left_early: bool = False

    @property
    def body(self):
        return json.loads(self.raw)


class Upstream:
    """`script` is a `Script`, or a function from `Request` to one. `requests` lists what came."""

    def __init__(self, script=answer):
        self.script = script
        self.requests = []
        self._stack = contextlib.ExitStack()

    def __enter__(self):
        self.url = self._stack.enter_context(running(self._app()))
        self.base_url = f"{self.url}/v1"
        return self

    def __exit__(self, *_):
        self._stack.close()

    def reset(self, script=answer):
        self.script, self.requests = script, []

    def _app(self):
        async def app(scope, receive, send):
            if scope["type"] == "http":
                await self._serve(scope, receive, send)

        return app

    async def _serve(self, scope, receive, send):
        raw, more = b"", True
        while more:
            message = await receive()
            raw, more = raw + message.get("body", b""), message.get("more_body")
        headers = {name.decode(): value.decode() for name, value in scope["headers"]}
        query, port = scope["query_string"].decode(), scope["client"][1]
        request = Request(scope["method"], scope["path"], query, headers, raw, port)
        self.requests.append(request)
        script = self.script(request) if callable(self.script) else self.script
        playing = asyncio.create_task(_play(script, request, send))
        await asyncio.wait([playing, asyncio.create_task(receive())], return_when=asyncio.FIRST_COMPLETED)
        request.left_early = playing.cancel()
        request.closed.set()


async def _play(script, request, send):
    headers = [(name.encode(), value.encode()) for name, value in script.headers.items()]
    head = {"type": "http.response.start", "status": script.status, "headers": headers}
    for step in script.steps:
        if step is DROP:
            return  # uvicorn closes the connection of a reply that is left unfinished
        if isinstance(step, bytes):
            if head:
                await send(head)
                head = None
            await send({"type": "http.response.body", "body": step, "more_body": True})
            request.sent_bytes += len(step)
        elif isinstance(step, threading.Event):
            while not step.is_set():  # noqa: ASYNC110 - it is set from another thread
                await asyncio.sleep(0.005)
        elif step:
            await asyncio.sleep(step)
    if head:
        await send(head)
    await send({"type": "http.response.body"})
