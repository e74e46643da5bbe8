"""Clients that leave or read slowly, and the connections to upstreams."""

import itertools
import json
import socket
import subprocess
import threading
import time
import types
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tailspan_core import names
from tests.support.gateway import KEY, QUESTION, run_gateway, settings_for
from tests.support.ports import free_port
from tests.support.programs import require
from tests.support.upstream import HANG, Script, answer, stream
from tests.support.waiting import wait_for
from tests.support.wire import DONE, ROLE, STOP, Chat, chunk

TRACE_ID = "4bf92f3577b34da6a3ce929d0e0e4736"


def raw_request(gateway, trace_id=TRACE_ID, **body):
    content = json.dumps({"model": "chat", "messages": QUESTION, **body})
    connection = socket.create_connection(("127.0.0.1", httpx.URL(gateway.url).port), timeout=60)
    connection.sendall(
        f"POST /v1/chat/completions HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {KEY}\r\n"
        f"traceparent: 00-{trace_id}-00f067aa0ba902b7-01\r\n"
        f"content-length: {len(content)}\r\n\r\n{content}".encode()
    )
    return connection


@pytest.mark.parametrize(
    ("number", "streamed", "script"),
    [
        (1, True, stream(ROLE, HANG)),
        (2, True, stream(chunk(content="one"), HANG)),
        (3, False, Script([b'{"id": ', HANG], headers={"content-type": "application/json"})),
    ],
    ids=["before the first token", "mid-stream", "during a JSON reply"],
)
def test_a_client_that_leaves_closes_the_attempt_and_is_recorded(gateway, main, number, streamed, script):
    main.script, trace_id = script, f"{number:032x}"
    with raw_request(gateway, trace_id, stream=streamed) as connection:
        wait_for(lambda: main.requests and main.requests[0].sent_bytes, every_s=0.005)
        if number == 2:
            assert connection.recv(100)
    assert main.requests[0].closed.wait(60)
    assert gateway.trace(trace_id)[0].attributes[names.OUTCOME] == "abandoned"
    assert gateway.attempts(trace_id)[0].attributes[names.ATTEMPT_RESULT] == "abandoned"
    assert gateway.metric("tailspan_gateway_open_requests") == 0


def test_a_client_that_leaves_closes_a_hedge_too_and_frees_both_connections(main, spare):
    main.script = spare.script = stream(ROLE, HANG)
    settings = settings_for(main, spare, hedge="1ms")
    for upstream in settings["upstreams"].values():
        upstream["max_connections"] = 1
    with run_gateway(settings) as gateway:
        with raw_request(gateway, stream=True):
            wait_for(lambda: main.requests and spare.requests, every_s=0.005)
        assert all(upstream.requests[0].closed.wait(60) for upstream in (main, spare))
        assert [span.attributes[names.ATTEMPT_RESULT] for span in gateway.attempts(TRACE_ID)] == [
            "abandoned"
        ] * 2
        spare.script = answer
        assert names.QUEUE_SPAN not in [span.name for span in gateway.trace(gateway.chat())]


def test_a_client_that_does_not_read_slows_the_upstream(gateway, main):
    event, total = chunk(content="x" * 50_000), 4000
    main.script = Script(itertools.repeat(event, total))
    with raw_request(gateway, stream=True):
        sent = -1
        while not main.requests or sent != main.requests[0].sent_bytes or not sent:
            sent = main.requests[0].sent_bytes if main.requests else -1
            time.sleep(0.4)
        assert sent < len(event) * total / 4  # no more than the sockets' buffers hold
    assert main.requests[0].closed.wait(60)


def test_waiting_for_a_pooled_connection_is_not_the_providers_time(main):
    release = threading.Event()
    main.script = lambda request: stream(chunk(content="one"), release, STOP, DONE)
    settings = settings_for(main)
    settings["upstreams"]["u0"]["max_connections"] = 1
    with run_gateway(settings) as gateway, ThreadPoolExecutor() as pool:
        first = pool.submit(gateway.chat, stream=True)
        wait_for(lambda: main.requests, every_s=0.005)
        second = pool.submit(gateway.chat, stream=True)
        wait_for(lambda: gateway.metric("tailspan_gateway_open_requests") == 2, every_s=0.005)
        time.sleep(0.2)
        release.set()
        *_, wait, attempt = gateway.trace(second.result())
        assert (wait.name, wait.attributes[names.UPSTREAM]) == ("queue", "u0")
        assert attempt.start_ns >= wait.end_ns >= gateway.attempts(first.result())[0].end_ns - 10**6
        assert wait.end_ns - wait.start_ns >= 0.1e9


def test_connections_are_opened_ahead_and_used_again(main):
    settings = settings_for(main)
    settings["upstreams"]["u0"] |= {"warm_connections": 1, "api_key": "provider-secret"}
    main.script = lambda request: answer(request) if request.raw else Script([], 404, {"content-length": "0"})
    with run_gateway(settings) as gateway:
        wait_for(lambda: main.requests and main.requests[0].closed.is_set(), every_s=0.005)
        for streamed in (False, True, True, False):
            gateway.metric("tailspan_gateway_open_requests")
            gateway.chat(stream=streamed).raise_for_status()
            assert main.requests[-1].closed.wait(60)
    assert (main.requests[0].method, "authorization" in main.requests[0].headers) == ("HEAD", False)
    assert len({request.port for request in main.requests}) == 1


def test_later_tokens_are_coalesced_and_the_first_leaves_alone(main):
    seen = threading.Event()
    later = [step for _ in range(30) for step in (chunk(content="x"), 0.002)]
    main.script = stream(chunk(content="first"), seen, *later, STOP, DONE)
    with (
        run_gateway(settings_for(main, streaming={"coalesce": "200ms"})) as gateway,
        gateway.open_chat() as reply,
    ):
        writes = reply.iter_raw()
        assert next(writes) == chunk(content="first")
        seen.set()
        rest = list(writes)
    assert b"".join(rest) == chunk(content="x") * 30 + STOP + DONE
    assert len(rest) < 15


def test_an_early_comment_comes_before_the_upstream_answers_and_a_failure_is_then_an_event(main):
    seen = threading.Event()
    main.script = Script([seen, b'{"error": {"message": "Overloaded."}}'], 503)
    with (
        run_gateway(settings_for(main, streaming={"early_comment": True})) as gateway,
        gateway.open_chat() as reply,
    ):
        writes = reply.iter_raw()
        assert (reply.status_code, next(writes)[:1]) == (200, b":")
        seen.set()
        assert json.loads(b"".join(writes).removeprefix(b"data: "))["error"]["message"] == "Overloaded."


def test_default_nginx_does_not_buffer_a_stream(gateway, main, tmp_path):
    port, seen = free_port(), threading.Event()
    main.script = stream(chunk(content="first"), seen, STOP, DONE)
    folders = "".join(
        f"{kind}_temp_path {tmp_path};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {tmp_path}/pid; events {{}} http {{ access_log off; {folders}"
        f"server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass {gateway.url}; }} }} }}"
    )
    command = [require("nginx"), "-e", tmp_path / "error.log", "-c", tmp_path / "nginx.conf"]
    with subprocess.Popen(command) as nginx:
        try:
            wait_for((tmp_path / "pid").exists, "nginx")
            body = {"model": "chat", "messages": QUESTION, "stream": True}
            with gateway.http.stream(
                "POST", f"http://127.0.0.1:{port}/v1/chat/completions", json=body
            ) as reply:
                assert "first" in next(reply.iter_lines())
        finally:
            seen.set()
            nginx.terminate()


def test_a_kept_connection_that_the_upstream_closes_is_replaced_without_a_failure(monkeypatch):
    monkeypatch.setattr("tailspan_gateway.proxy.upstreams._STALE_WITHIN_S", 90)
    body = json.dumps(Chat.message("Hello.")).encode()

    def serve_one_request_a_connection():
        for _ in range(2):
            with listener.accept()[0] as connection:
                while not connection.recv(65536).endswith(b"}"):
                    pass
                connection.sendall(b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n%b" % (len(body), body))
                connection.recv(65536)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve_one_request_a_connection, daemon=True).start()
        upstream = types.SimpleNamespace(base_url=f"http://127.0.0.1:{listener.getsockname()[1]}")
        with run_gateway(settings_for(upstream)) as gateway:
            assert [gateway.chat().status_code for _ in range(2)] == [200, 200]
