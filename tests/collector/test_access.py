"""Who may send spans."""

import grpc
import httpx
import pytest

from tailspan_collector.app import create_app
from tailspan_collector.formats import to_otlp
from tailspan_core.config import Config
from tailspan_core.errors import ConfigError
from tests.support.collector import run_collector, some_spans
from tests.support.store import fresh_store, span_count

TOKENS = [{"token": "sender", "role": "ingest"}, {"token": "reader", "role": "viewer"}]


@pytest.fixture
def store():
    with fresh_store() as opened:
        yield opened


def test_with_tokens_only_an_ingest_token_may_send(store):
    refusals = {
        "": (401, grpc.StatusCode.UNAUTHENTICATED),
        "Bearer guess": (401, grpc.StatusCode.UNAUTHENTICATED),
        "Bearer reader": (403, grpc.StatusCode.PERMISSION_DENIED),
    }
    body = to_otlp(some_spans(1))
    with run_collector(store, TOKENS) as collector:
        for header, expected in refusals.items():
            with pytest.raises(grpc.RpcError) as failure:
                collector.call(body, metadata=[("authorization", header)])
            reply = collector.post(body, headers={"Authorization": header})
            assert (reply.status_code, failure.value.code()) == expected
        assert span_count(store) == 0

        collector.post(body, headers={"Authorization": "Bearer sender"})
        collector.call(to_otlp(some_spans(1, trace=2)), metadata=[("authorization", "Bearer sender")])
        assert span_count(store) == 2


def test_without_tokens_a_web_page_may_send_only_if_its_origin_is_listed(store):
    body, shop = to_otlp(some_spans(1)), "https://shop.example"
    with run_collector(store, allowed_origins=[shop]) as collector:
        assert collector.post(body, headers={"Origin": "https://other.example"}).status_code == 403
        assert collector.post(body, headers={"Host": "rebound.example"}).status_code == 403
        assert span_count(store) == 0

        asking = {"Origin": shop, "Access-Control-Request-Method": "POST"}
        assert httpx.options(f"{collector.url}/v1/traces", headers=asking).status_code == 200
        assert collector.post(body, headers={"Origin": shop}).headers["access-control-allow-origin"] == shop
        assert span_count(store) == 1


@pytest.mark.parametrize("key", ["listen", "grpc_listen"])
def test_it_does_not_start_open_to_the_network(key):
    with pytest.raises(ConfigError, match=r"access\.tokens"):
        create_app(Config(collector={key: "0.0.0.0:4318"}), store=None)
