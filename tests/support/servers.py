"""An ASGI app on a real uvicorn, in a thread."""

import contextlib
import threading

import uvloop

from tailspan_core.addresses import Address
from tailspan_core.listeners import bind
from tailspan_core.serving import Server
from tests.support.waiting import wait_for


@contextlib.contextmanager
def running(app, port=0):
    """Yields the base URL. The app's lifespan runs."""
    listener = bind(Address("127.0.0.1", port))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    server = Server(app)
    server.config.timeout_graceful_shutdown = 2
    thread = threading.Thread(target=lambda: uvloop.run(server.serve([listener])), daemon=True)
    thread.start()
    try:
        wait_for(lambda: server.started or not thread.is_alive(), "uvicorn to start", every_s=0.005)
        assert server.started, "the app failed to start"
        yield url
    finally:
        server.should_exit = True
        thread.join(60)
