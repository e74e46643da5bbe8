"""Input past each limit, sent to a real process whose peak memory and CPU time are watched."""

import gzip
import socket
import sys
import threading
import zlib

import grpc
import httpx
import pytest

from tailspan_collector.formats import to_otlp
from tests.support.collector import EXPORT, PROTOBUF, CollectorProcess, around_span, field, some_spans
from tests.support.waiting import wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="peak memory is read from /proc")

JSON = "application/json"
MIB = 2**20
MAX_GROWTH_MIB = 512
MAX_CPU_S = 15


@pytest.fixture(scope="module")
def process(tmp_path_factory):
    with CollectorProcess(
        tmp_path_factory.mktemp("limits"), {"collector": {"read_timeout": "5s"}}
    ) as started:
        assert started.post(to_otlp(some_spans(1))).status_code == 200
        yield started, started.peak_memory_mib()


@pytest.fixture
def collector(process):
    """After each test it has stayed within its caps, logged no traceback, and still takes spans."""
    started, baseline_mib = process
    cpu_before_s = sum(started.process.cpu_times()[:2])
    yield started
    assert sum(started.process.cpu_times()[:2]) - cpu_before_s < MAX_CPU_S
    assert started.peak_memory_mib() - baseline_mib < MAX_GROWTH_MIB
    assert started.post(to_otlp(some_spans(1))).status_code == 200
    assert "Traceback" not in started.log
    wait_for(lambda: started.metric("tailspan_collector_waiting_bytes") == 0, "the backlog to empty")


def bomb(size_mib):
    """One gzip stream, made by repeating a block that refers to nothing before it."""
    packer = zlib.compressobj(wbits=31)
    first, block = (packer.compress(bytes(MIB)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return first + block * size_mib


def nested_protobuf(depth):
    value = b""
    for _ in range(depth):
        value = field(5, field(1, value))
    return around_span(field(1, b"\1" * 16) + field(2, b"\2" * 8) + field(9, field(2, value)))


def in_json_spans(text):
    return b'{"resourceSpans":[{"scopeSpans":[{"spans":[' + text + b"]}]}]}"


def nested_json(depth):
    value = b'{"arrayValue":{"values":[' * depth + b"]}}" * depth
    return in_json_spans(b'{"attributes":[{"key":"k","value":' + value + b"}]}")


REFUSED = {
    "deep json": (lambda: b"[" * 1_000_000, JSON, 400),
    "a deep value in json": (lambda: nested_json(40), JSON, 413),
    "a deep value in protobuf": (lambda: nested_protobuf(40), PROTOBUF, 413),
    "deep protobuf": (lambda: nested_protobuf(20_000), PROTOBUF, 400),
    "empty spans": (lambda: field(1, field(2, b"\x12\0" * 3_900_000)), PROTOBUF, 413),
    "empty resources": (lambda: b"\x0a\0" * 4_000_000, PROTOBUF, 413),
    "empty events": (lambda: around_span(b"\x5a\0" * 3_900_000), PROTOBUF, 413),
    "empty attributes": (lambda: around_span(b"\x4a\0" * 30_000_000), PROTOBUF, 413),
    "a resource copied to each span": (
        lambda: field(1, field(1, b"\x0a\0" * 50_000) + field(2, b"\x12\0" * 1000)),
        PROTOBUF,
        413,
    ),
    "empty spans in json": (lambda: in_json_spans(b"{}," * 1_900_000 + b"{}"), JSON, 413),
    "numbers in json": (lambda: b'{"a":[' + b"1.5," * 15_000_000 + b"1]}", JSON, 413),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_small_packed_body_cannot_become_a_large_structure(collector, name):
    body, content_type, status = REFUSED[name]
    reply = collector.post(gzip.compress(body(), 1), content_type, {"Content-Encoding": "gzip"})
    assert reply.status_code == status


def test_a_gzip_bomb_is_refused_at_the_limit(collector):
    reply = collector.post(bomb(10_000), JSON, {"Content-Encoding": "gzip"})
    assert reply.status_code == 413
    assert "unpacks to more than 67,108,864 bytes" in reply.json()["message"]


@pytest.mark.parametrize("compression", [grpc.Compression.NoCompression, grpc.Compression.Gzip])
def test_grpc_holds_a_message_to_the_same_limit(collector, compression):
    with pytest.raises(grpc.RpcError) as failure:
        collector.call(bytes(65 * MIB), compression=compression)
    assert failure.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED


def test_a_large_body_is_refused_whether_or_not_it_says_its_length(collector):
    assert collector.post(bytes(65 * MIB)).status_code == 413
    assert collector.post(bytes(MIB) for _ in range(65)).status_code == 413


def test_slow_senders_are_cut_off_and_hold_nobody_up(collector):
    address, finished = httpx.URL(collector.url), threading.Event()

    def never():
        finished.wait(120)
        yield from ()

    head = (
        f"POST /v1/traces HTTP/1.1\r\nHost: localhost\r\nContent-Type: {JSON}\r\nContent-Length: 99\r\n\r\n{{"
    )
    with (
        socket.create_connection((address.host, address.port), timeout=120) as slow,
        grpc.insecure_channel(collector.grpc_address) as channel,
    ):
        slow.sendall(head.encode())
        stalled = [channel.stream_unary(EXPORT).future(never()) for _ in range(4)]
        assert collector.post(to_otlp(some_spans(1))).status_code == 200
        assert collector.call(to_otlp(some_spans(1))) == b""
        assert slow.makefile("rb").read().startswith(b"HTTP/1.1 408 ")
        assert {call.exception(120).code() for call in stalled} == {grpc.StatusCode.DEADLINE_EXCEEDED}
        finished.set()
