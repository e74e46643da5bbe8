"""The gateway as a real process."""

import threading
from pathlib import Path

import httpx

from tailspan_core import names
from tests.support.gateway import KEY, QUESTION, Backend, settings_for
from tests.support.servers import running
from tests.support.stack import Stack
from tests.support.upstream import Upstream, stream
from tests.support.waiting import wait_for
from tests.support.wire import DONE, STOP, chunk


def refuses_connections(url):
    try:
        httpx.get(f"{url}/healthz", verify=False)
    except httpx.TransportError:
        return True
    return False


def test_on_sigterm_a_stream_finishes_and_its_spans_are_flushed(tmp_path, monkeypatch):
    monkeypatch.setenv("OTEL_BSP_SCHEDULE_DELAY", "3600000")
    stopping, backend = threading.Event(), Backend()
    script = stream(chunk(content="one"), stopping, 0.3, chunk(content="two"), STOP, DONE)
    with Upstream(script) as upstream, running(backend.app) as backend_url:
        settings = {"gateway": settings_for(upstream), "collector": {"url": backend_url}}
        with Stack(tmp_path, settings, only="gateway") as stack:
            body = {"model": "chat", "messages": QUESTION, "stream": True}
            url, headers = f"{stack.gateway_url}/v1/chat/completions", {"authorization": f"Bearer {KEY}"}
            with httpx.stream("POST", url, json=body, headers=headers, timeout=90) as reply:
                [worker] = stack.children("gateway")
                assert "numpy" not in Path(f"/proc/{worker.pid}/maps").read_text()
                stack.process.terminate()
                wait_for(lambda: refuses_connections(stack.gateway_url))
                stopping.set()
                assert reply.read().endswith(chunk(content="two") + STOP + DONE)
            assert stack.process.wait(90) == 0
    assert backend.spans[0].attributes[names.OUTCOME] == "ok"
    assert "Traceback" not in stack.log
