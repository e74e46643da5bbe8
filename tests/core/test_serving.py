import socket

import httpx
import pytest
from starlette.responses import PlainTextResponse

from tailspan_core import serving
from tailspan_core.addresses import Address
from tailspan_core.bodies import read_body
from tailspan_core.errors import ConfigError, InputError
from tailspan_core.listeners import bind
from tests.support.servers import running


async def echo(scope, receive, send):
    if scope["type"] == "http":
        try:
            response = PlainTextResponse(await read_body(receive, max_bytes=200_000, timeout_s=1))
        except InputError as error:
            response = PlainTextResponse(str(error), 400)
        await response(scope, receive, send)


@pytest.fixture(scope="module")
def url():
    with running(echo) as url:
        yield url


def connect(url):
    return socket.create_connection(("127.0.0.1", httpx.URL(url).port), timeout=30)


def test_a_body_larger_than_the_head_limit_is_served(url):
    assert httpx.post(url, content=b"x" * 150_000, headers={"X-Big": "y" * 30_000}).content == b"x" * 150_000


def test_a_body_past_its_limit_is_refused(url):
    assert "limit of 200,000 bytes" in httpx.post(url, content=b"x" * 200_001).text


@pytest.mark.parametrize("ending", [b"", b"\r\n\r\n"], ids=["endless", "complete"])
def test_a_head_past_the_limit_is_refused(url, ending):
    with connect(url) as client:
        client.sendall(b"GET / HTTP/1.1\r\nX-Big: " + b"y" * serving.MAX_HEAD_BYTES + ending)
        assert client.recv(100).startswith(b"HTTP/1.1 431")


@pytest.mark.parametrize("sent", [b"", b"GET / HT", b"GET / HTTP/1.1\r\n\r\nGET / HT"])
def test_a_client_that_never_finishes_its_head_is_dropped(url, monkeypatch, sent):
    monkeypatch.setattr(serving, "HEAD_TIMEOUT_S", 0.2)
    with connect(url) as client:
        client.sendall(sent)
        assert client.makefile("rb").read().count(b"200 OK") == sent.count(b"\r\n\r\n")


def test_a_client_that_never_finishes_its_body_is_told_so(url):
    with connect(url) as client:
        client.sendall(b"POST / HTTP/1.1\r\nContent-Length: 10\r\nConnection: close\r\n\r\nabc")
        assert b"did not arrive within 1 s" in client.makefile("rb").read()


def test_a_port_in_use_is_named(url):
    port = httpx.URL(url).port
    with pytest.raises(ConfigError, match=f"Port {port} is already in use"):
        bind(Address("127.0.0.1", port))
