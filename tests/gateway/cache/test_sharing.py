"""Two gateway processes and a real Redis."""

import contextlib

import httpx
import pytest
import redis

from tests.support.cache import QUESTION, REWORDED, ask, numbered_answers, result, said
from tests.support.gateway import KEY, Gateway, settings_for
from tests.support.redis import RedisServer
from tests.support.stack import Stack
from tests.support.upstream import Upstream
from tests.support.waiting import wait_for


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = RedisServer(tmp_path_factory.mktemp("redis"))
    server.start()
    yield server
    server.stop()


@pytest.fixture(scope="module")
def pair(server, tmp_path_factory):
    with contextlib.ExitStack() as stack:
        settings = settings_for(stack.enter_context(Upstream(numbered_answers())), cache={"mode": "strict"})
        settings["keys"][0]["role"] = "admin"
        gateways = []
        for _ in range(2):
            config = {"gateway": settings, "redis_url": server.url}
            url = stack.enter_context(
                Stack(tmp_path_factory.mktemp("gateway"), config, only="gateway")
            ).gateway_url
            http = httpx.Client(
                base_url=url, headers={"authorization": f"Bearer {KEY}"}, timeout=90, verify=False
            )
            gateways.append(Gateway(url, None, stack.enter_context(http)))
        yield gateways


def until_shared(pair):
    wait_for(lambda: all(each.metric("tailspan_gateway_redis_up") for each in pair), "Redis")


@pytest.fixture
def gateways(pair):
    until_shared(pair)
    pair[0].http.delete("/v1/cache").raise_for_status()
    wait_for(lambda: pair[1].metric("tailspan_gateway_cache_questions") == 0, "the purge")
    return pair


def test_an_answer_from_one_gateway_is_a_hit_at_the_other(gateways):
    first, second = gateways
    answer = said(ask(first))
    assert said(ask(second)) == answer
    wait_for(lambda: second.metric("tailspan_gateway_cache_questions") == 1, "the question to be shared")
    assert said(ask(second, REWORDED)) == answer


def test_a_purge_at_one_gateway_holds_at_once_at_the_other_and_empties_redis(gateways, server):
    first, second = gateways
    ask(first), ask(second)
    wait_for(lambda: second.metric("tailspan_gateway_cache_questions") == 1)
    assert first.http.delete("/v1/cache?tenant=acme").json() == {"removed": 1, "shared": True}
    with redis.Redis.from_url(server.url) as client:
        assert not client.keys("tailspan:cache:*:entry:*")
    never_stored = {"cache-control": "only-if-cached"}
    assert [ask(second, text, never_stored).status_code for text in (QUESTION, REWORDED)] == [504, 504]


def test_with_redis_down_each_has_its_own_and_a_purge_follows_when_it_is_back(gateways, server):
    first, second = gateways
    server.stop()
    try:
        assert [result(ask(each)) for each in (first, second, first, second)] == [
            "miss",
            "miss",
            "hit",
            "hit",
        ]
        assert "down" in second.http.get("/readyz").text
        assert first.http.delete("/v1/cache").json() == {"removed": 1, "shared": False}
    finally:
        server.start()
    until_shared(gateways)
    wait_for(lambda: result(ask(second)) == "miss", "the purge to arrive")
    assert result(ask(first)) == "hit"
