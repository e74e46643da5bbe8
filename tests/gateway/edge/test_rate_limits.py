import asyncio
import contextlib
import signal
from ipaddress import ip_network

import httpx
import pytest
from prometheus_client import CollectorRegistry

from tailspan_gateway.edge.addresses import client_address
from tailspan_gateway.edge.windows import Full, Window, Windows
from tailspan_gateway.redis_link import RedisLink
from tests.support.gateway import QUESTION, run_gateway, settings_for
from tests.support.stack import Stack
from tests.support.upstream import Upstream
from tests.support.waiting import wait_for

KEYS = [{"key": name, "tenant": name[0]} for name in ("a1", "a2", "a3", "b1")]


@pytest.fixture(scope="module")
def upstream():
    with Upstream() as upstream:
        yield upstream


@pytest.fixture
async def link(redis_server):
    link = RedisLink(redis_server.url, CollectorRegistry(), timeout_s=30)
    yield link
    await link.close()


def ask(gateway, key, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    reply = gateway.chat({"authorization": f"Bearer {key}", **headers})
    return reply.status_code if reply.status_code != 429 else reply.json()["error"]["code"]


def test_past_the_limit_the_answer_is_429_with_retry_after(upstream):
    with run_gateway(settings_for(upstream, rate_limit={"requests": 2, "per": "1h"})) as gateway:
        replies = [gateway.chat() for _ in range(3)]
        assert [reply.status_code for reply in replies] == [200, 200, 429]
        assert 3000 < int(replies[2].headers["retry-after"]) <= 3600
        assert [span.name for span in gateway.trace(replies[2])][1:] == ["auth", "rate_limit"]


def test_users_and_tenants_have_limits_of_their_own_and_a_refusal_uses_up_neither(upstream):
    limit = {"requests": 1, "per": "1h", "tenant": {"requests": 2, "per": "1h"}}
    with run_gateway(settings_for(upstream, keys=KEYS, rate_limit=limit)) as gateway:
        answers = [ask(gateway, key) for key in ("a1", "a1", "a2", "a3", "b1")]
    assert answers == [200, "user_rate_limit", 200, "tenant_rate_limit", 200]


def test_an_interactions_limit_counts_on_top_of_the_general_one(upstream):
    own = {"search": {"rate_limit": {"requests": 1, "per": "1h"}}}
    settings = settings_for(upstream, keys=KEYS, rate_limit={"requests": 2, "per": "1h"}, interactions=own)
    with run_gateway(settings) as gateway:
        answers = [ask(gateway, "a1", x_tailspan_interaction=name) for name in ("search", "search", "x", "y")]
    assert answers == [200, "user_rate_limit", 200, "user_rate_limit"]


@pytest.mark.parametrize(("trusted", "second"), [([], "ip_rate_limit"), (["127.0.0.1"], 200)])
def test_a_forwarded_address_counts_only_from_a_trusted_proxy(upstream, trusted, second):
    limit = {"ip": {"requests": 1, "per": "1h"}}
    with run_gateway(settings_for(upstream, keys=KEYS, rate_limit=limit, trusted_proxies=trusted)) as gateway:
        answers = [ask(gateway, "a1", x_forwarded_for=f"192.0.2.{n}") for n in (1, 2, 1)]
    assert answers == [200, second, "ip_rate_limit"]


def test_wrong_keys_use_up_the_addresss_limit(upstream):
    limit = {"ip": {"requests": 2, "per": "1h"}}
    with run_gateway(settings_for(upstream, keys=KEYS, rate_limit=limit)) as gateway:
        assert [ask(gateway, key) for key in ("x", "y", "z", "a1")] == [401, 401, *["ip_rate_limit"] * 2]


@pytest.mark.parametrize(
    ("peer", "forwarded", "expected"),
    [
        ("10.0.0.1", "198.51.100.9, 192.0.2.7, 10.0.0.2", "192.0.2.7"),
        ("192.0.2.1", "198.51.100.9", "192.0.2.1"),
        ("10.0.0.1", "192.0.2.7:5000", "192.0.2.7"),
        ("10.0.0.1", "192.0.2.7, unknown", "10.0.0.1"),
        ("10.0.0.1", "", "10.0.0.1"),
        ("::ffff:10.0.0.1", "[2001:db8::5]:443", "2001:db8::/64"),
    ],
)
def test_the_client_is_the_nearest_hop_that_is_not_trusted(peer, forwarded, expected):
    assert client_address(peer, forwarded, [ip_network("10.0.0.0/8")]) == expected


async def test_the_window_slides():
    now_s, window, answers = 0, Window("user", "u", 2, 10), []
    windows = Windows(RedisLink(None, CollectorRegistry()), lambda: now_s)
    for second in (0, 9, 9.5, 10, 11, 19):
        now_s = second
        answers.append(await windows.take([window]))
    assert answers == [None, None, Full(window, 0.5), None, Full(window, 8), None]


async def test_gateways_that_race_admit_exactly_the_limit(link):
    gateways, window = [Windows(link) for _ in range(4)], Window("user", "u", 25, 3600)
    answers = await asyncio.gather(*(each.take([window]) for each in gateways for _ in range(20)))
    assert answers.count(None) == 25


async def test_a_shared_window_opens_again_and_keeps_nothing_old(link):
    brief = Window("user", "u", 1, 0.05)
    for _ in range(3):
        while full := await Windows(link).take([brief, Window("tenant", "t", 3, 3600)]):
            assert full.window == brief
            await asyncio.sleep(full.wait_s)
    assert await link.client.llen("tailspan:rate:u") <= 1
    assert await link.client.llen("tailspan:rate:t") == 3


async def test_a_redis_that_hangs_costs_one_wait(redis_server):
    link = RedisLink(redis_server.url, CollectorRegistry(), timeout_s=0.1)
    windows, window = Windows(link), Window("user", "u", 2, 3600)
    redis_server.process.send_signal(signal.SIGSTOP)
    assert await windows.take([window]) is None
    assert not link.up
    assert [bool(await windows.take([window])) for _ in range(2)] == [False, True]
    await link.close()


def test_two_gateway_processes_share_limits_and_fall_back_while_redis_is_down(
    upstream,
    redis_server,
    tmp_path,
):
    def statuses(key, *stacks):
        body, headers = {"model": "chat", "messages": QUESTION}, {"x-api-key": key}
        urls = [f"{stack.gateway_url}/v1/chat/completions" for stack in stacks]
        return [http.post(url, json=body, headers=headers).status_code for url in urls]

    def shares(stack):
        return "tailspan_gateway_redis_up 1.0" in http.get(f"{stack.gateway_url}/metrics").text

    gateway = settings_for(upstream, keys=KEYS, rate_limit={"requests": 3, "per": "1h"})
    with contextlib.ExitStack() as running:
        http, stacks = running.enter_context(httpx.Client(timeout=90)), []
        for name in ("one", "two"):
            (tmp_path / name).mkdir()
            stack = Stack(
                tmp_path / name, {"gateway": gateway, "redis_url": redis_server.url}, only="gateway"
            )
            stacks.append(running.enter_context(stack))
        one, two = stacks
        wait_for(lambda: shares(one) and shares(two), "Redis")
        assert statuses("a1", one, two, one, two, one) == [200, 200, 200, 429, 429]

        redis_server.stop()
        assert statuses("a2", one, one, one, one, two) == [200, 200, 200, 429, 200]
        assert "fall back to local state" in one.log
        assert not shares(one)
        assert "down" in http.get(f"{one.gateway_url}/readyz").raise_for_status().text

        redis_server.start()
        wait_for(lambda: shares(one) and shares(two), "Redis to be back")
        assert statuses("a3", one, two, one, two) == [200, 200, 200, 429]
