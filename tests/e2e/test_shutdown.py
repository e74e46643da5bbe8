import threading

import httpx

from tests.support import wire
from tests.support.gateway import KEY, QUESTION, settings_for
from tests.support.stack import Stack
from tests.support.upstream import Upstream, stream
from tests.support.waiting import wait_for


def test_on_sigterm_a_stream_finishes_and_its_spans_reach_the_disk(tmp_path):
    go_on = threading.Event()
    script = stream(wire.chunk(content="Hello"), go_on, wire.chunk(content=" there."), wire.STOP, wire.DONE)
    request = {"json": {"model": "chat", "messages": QUESTION, "stream": True}, "headers": {"x-api-key": KEY}}
    with Upstream(script) as upstream, Stack(tmp_path, {"gateway": settings_for(upstream)}) as stack:
        with httpx.stream("POST", f"{stack.gateway_url}/v1/chat/completions", **request, timeout=60) as reply:
            parts = reply.iter_bytes()
            received = next(parts)
            stack.process.terminate()
            wait_for(lambda: not stack.answers(stack.gateway_url), "the gateway to stop listening")
            go_on.set()
            received += b"".join(parts)
        assert stack.process.wait(90) == 0
    assert b" there." in received
    assert received.endswith(wire.DONE)
    assert "Traceback" not in stack.log

    with Stack(tmp_path, only="budgets") as reopened:
        (trace,) = reopened.get(f"/traces/{reply.headers['x-tailspan-trace-id']}")["traces"]
    assert "chat model-u0" in [part["name"] for part in trace["critical_path"]]
