"""uvicorn as every service runs it: limits on a request's head, and a clean stop."""

import asyncio
import contextlib
import resource
import signal
import socket
from collections.abc import Generator, Sequence

import uvicorn
import uvloop
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from tailspan_core.errors import TailspanError
from tailspan_core.listeners import BACKLOG, DRAIN_TIMEOUT_S

MAX_HEAD_BYTES = 64 * 1024
HEAD_TIMEOUT_S = 10
_KEEP_ALIVE_S = 75  # longer than the usual load balancer's, so that the balancer closes first


class _LimitedProtocol(HttpToolsProtocol):
    """uvicorn waits for a request's head for ever, and lets it grow without end."""

    _head_timer: asyncio.TimerHandle | None = None
    _head_bytes = 0
    _in_head = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._head_timer = self.loop.call_later(HEAD_TIMEOUT_S, transport.close)

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if not self._in_head or self.transport.is_closing():
            return
        self._head_bytes += len(data)
        if self._head_bytes > MAX_HEAD_BYTES:
            self._refuse_head()
        elif self._head_timer is None:
            self._head_timer = self.loop.call_later(HEAD_TIMEOUT_S, self.transport.close)

    def on_message_begin(self) -> None:
        self._in_head, self._head_bytes = True, 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._in_head = False
        self._stop_timer()
        if len(self.url) + sum(len(name) + len(value) for name, value in self.headers) > MAX_HEAD_BYTES:
            self._refuse_head()
        else:
            super().on_headers_complete()

    def send_400_response(self, msg: str) -> None:
        if not self.transport.is_closing():
            super().send_400_response(msg)

    def _refuse_head(self) -> None:
        body = b"The request line and headers are past the limit of %d KiB.\n" % (MAX_HEAD_BYTES // 1024)
        head = (
            b"HTTP/1.1 431 Request Header Fields Too Large\r\nconnection: close\r\ncontent-length: %d\r\n\r\n"
        )
        self.transport.write(head % len(body) + body)
        self.transport.close()

    def _stop_timer(self) -> None:
        if self._head_timer is not None:
            self._head_timer.cancel()
            self._head_timer = None


class Server(uvicorn.Server):
    """Leaves signals to `serve`, so that several can share a process."""

    def __init__(self, app: ASGIApp, websockets: bool = False) -> None:
        config = uvicorn.Config(
            app,
            http=_LimitedProtocol,
            ws="auto" if websockets else "none",
            log_config=None,
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            backlog=BACKLOG,
            timeout_keep_alive=_KEEP_ALIVE_S,
            timeout_graceful_shutdown=DRAIN_TIMEOUT_S,
        )
        super().__init__(config)

    @contextlib.contextmanager
    def capture_signals(self) -> Generator[None, None, None]:
        yield


def serve(apps: Sequence[tuple[ASGIApp, socket.socket]], websockets: bool = False) -> None:
    """Runs until SIGTERM or SIGINT, then lets the requests in flight finish."""
    _allow_more_descriptors()
    servers = [(Server(app, websockets), listener) for app, listener in apps]

    def stop() -> None:
        for server, _ in servers:
            server.should_exit = True

    async def run(server: Server, listener: socket.socket) -> None:
        with contextlib.suppress(SystemExit):  # how uvicorn reports a failed start
            await server.serve([listener])
        stop()

    async def run_all() -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stop)
        await asyncio.gather(*(run(server, listener) for server, listener in servers))

    uvloop.run(run_all())
    if not all(server.started for server, _ in servers):
        raise TailspanError("A service failed to start; the lines above say why.")


def _allow_more_descriptors() -> None:
    """A relayed stream takes two, so the usual soft limit of 1,024 would end at 500 streams."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (10_240 if hard == resource.RLIM_INFINITY else hard, hard))
