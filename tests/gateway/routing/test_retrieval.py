import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client import CollectorRegistry

from tailspan_gateway.redis_link import RedisLink
from tailspan_gateway.routing.documents import best_documents
from tailspan_gateway.routing.retrieval_cache import Found, RetrievalCache
from tests.support import wire
from tests.support.gateway import KEY, run_gateway, settings_for
from tests.support.upstream import DROP, HANG, Script, Upstream, failure, json_reply, stream
from tests.support.waiting import wait_for

FOUND = json_reply({"documents": [{"text": "Thirty days.", "source": 'the "terms"'}]})
CONTEXT = (
    '<documents>\n<document source="the &quot;terms&quot;">\nThirty days.\n</document>\n</documents>\n\n'
)
CAVEAT = "Answered from memory."
KEYS = [
    {"key": KEY, "tenant": "acme", "role": "agent", "locale": "en"},
    {"key": "admin", "tenant": "acme", "role": "admin", "locale": "en"},
    {"key": "other", "tenant": "globex", "role": "agent", "locale": "en"},
]
STAGE = {"name": "search", "span": "retriev*", "budget": "20ms", "timeout": "50ms", "owner": "search"}
POLICY = {
    "revision": 1,
    "budget": {"interactions": [{"name": "hurried", "owner": "support", "total": "1h", "stages": [STAGE]}]},
}
FRESH = {"cache-control": "no-store, no-cache"}


@pytest.fixture(scope="module")
def servers():
    with Upstream() as upstream, Upstream() as retriever:
        settings = settings_for(
            upstream,
            keys=KEYS,
            retrieval={"url": retriever.url, "api_key": "search-key", "timeout": "90s", "caveat": CAVEAT},
            cache={"mode": "exact"},
            admission={"max_concurrent": 1, "max_wait": "90s"},
            interactions={"plain": {"retrieval": {"when": "never"}}},
        )
        settings["upstreams"]["u0"]["protocols"] = ["chat", "responses", "messages"]
        with run_gateway(settings, POLICY) as gateway:
            yield gateway, upstream, retriever


@pytest.fixture
def rig(servers):
    servers[1].reset()
    servers[2].reset(FOUND)
    return servers


def asking(text):
    return [{"role": "user", "content": text}]


def test_context_joins_the_last_turn_and_all_before_it_is_untouched(rig):
    gateway, upstream, retriever = rig
    prefix = [
        {"role": "system", "content": "Be  brief.\u2028"},
        *asking("Hi"),
        {"role": "assistant", "content": "Hi"},
    ]
    reply = gateway.chat(messages=prefix + asking("Returns?"))
    gateway.chat({"x-tailspan-interaction": "plain"}, messages=prefix + asking("Refunds?"))

    with_context, without = upstream.requests
    assert with_context.body["messages"] == prefix + asking(CONTEXT + "Returns?")
    assert with_context.raw.partition(b"<documents>")[0] == without.raw.partition(b"Refunds?")[0]
    (search,) = retriever.requests
    who = {"tenant": "acme", "role": "agent", "locale": "en"}
    assert search.body == {"query": "Returns?", "top_k": 5, "interaction": None, **who}
    (span,) = [span for span in gateway.trace(reply) if span.name == "retrieval"]
    assert search.headers["traceparent"] == f"00-{span.trace_id}-{span.span_id}-01"
    assert search.headers["authorization"] == "Bearer search-key"


def test_context_fits_each_protocol(rig):
    gateway, upstream, _ = rig
    text, part = {"type": "text", "text": "A?"}, {"type": "input_text", "text": "C?"}
    gateway.http.post("/v1/messages", json={"model": "chat", "max_tokens": 9, "messages": asking([text])})
    gateway.http.post("/v1/responses", json={"model": "chat", "input": "B?"})
    gateway.http.post("/v1/responses", json={"model": "chat", "input": asking([part])})
    messages, plain, listed = (request.body for request in upstream.requests)
    assert messages["messages"] == asking([text | {"text": CONTEXT}, text])
    assert plain["input"] == CONTEXT + "B?"
    assert listed["input"] == asking([part | {"text": CONTEXT}, part])


def test_the_best_k_are_kept_without_duplicates():
    documents = [
        {"id": 1, "text": "Low", "score": 0.1},
        {"id": 2, "text": "Best of all", "score": 0.9},
        {"id": 3, "text": "best  of ALL", "score": 0.8},
        {"id": "2", "text": "Same id", "score": 0.7},
        {"id": 4, "text": " ", "score": 0.6},
        {"text": "Second", "score": 0.5},
    ]
    assert [each.text for each in best_documents({"documents": documents}, 2)] == ["Best of all", "Second"]


def test_results_are_kept_for_each_tenant_and_role_until_a_purge(rig):
    gateway, _, retriever = rig

    def searches(*keys):
        retriever.requests.clear()
        for key in keys:
            gateway.chat({"authorization": f"Bearer {key}", **FRESH}, messages=asking("Kept?"))
        return [(request.body["tenant"], request.body["role"]) for request in retriever.requests]

    assert searches(KEY, KEY, "admin", "other") == [("acme", "agent"), ("acme", "admin"), ("globex", "agent")]
    gateway.http.delete("/v1/cache", headers={"authorization": "Bearer admin"}).raise_for_status()
    assert searches(KEY, "other") == [("acme", "agent")]


async def test_results_expire():
    now_s = 0
    cache = RetrievalCache(RedisLink(None, CollectorRegistry()), lambda: now_s)
    cache.entries[b"key"] = Found("context", 1, ttl_s=300)
    now_s = 299
    assert b"key" in cache.entries
    now_s = 300
    assert b"key" not in cache.entries


@pytest.mark.parametrize(("purged", "kept"), [("acme", [False, True]), (None, [False, False])])
async def test_a_purge_reaches_other_gateways(redis_server, purged, kept):
    link = RedisLink(redis_server.url, CollectorRegistry(), timeout_s=30)
    here, there = RetrievalCache(link), RetrievalCache(link)
    before = {tenant: await there.key(tenant, b"search") for tenant in ("acme", "globex")}
    assert await here.purge(purged)
    assert [await there.key(tenant, b"search") == key for tenant, key in before.items()] == kept
    await link.close()


@pytest.mark.parametrize("streamed", [False, True])
def test_on_the_budgets_timeout_the_answer_has_a_caveat_and_is_not_kept(rig, streamed):
    gateway, upstream, retriever = rig
    retriever.script = json_reply({}, wait=HANG)
    for _ in range(2):
        reply = gateway.chat({"x-tailspan-interaction": "hurried"}, messages=asking("Late?"), stream=streamed)
        assert reply.text.index(CAVEAT) < reply.text.index("Hello")
        assert reply.headers["x-tailspan-degraded"] == "retrieval"
    request, *steps = gateway.trace(reply)
    assert request.attributes["tailspan.degraded"] == "retrieval"
    assert [span.name for span in steps if span.status == "Error"] == ["retrieval"]
    assert len(upstream.requests) == 2
    assert all(search.closed.wait(90) for search in retriever.requests)


@pytest.mark.parametrize(
    "script",
    [
        failure(500),
        json_reply([]),
        json_reply({"documents": [{"body": "x"}]}),
        json_reply({"documents": ["x" * 2**20]}),
        Script([b"<html>"]),
        Script([b"{", DROP]),
    ],
)
def test_a_broken_retriever_degrades_the_answer(rig, script):
    gateway, _, retriever = rig
    retriever.script = script
    assert (
        gateway.chat(messages=asking("Broken?")).json()["choices"][0]["message"]["content"].startswith(CAVEAT)
    )


def test_finding_nothing_is_not_a_failure(rig):
    gateway, upstream, retriever = rig
    retriever.script = json_reply({"documents": []})
    assert "x-tailspan-degraded" not in gateway.chat(messages=asking("Nothing?")).headers
    assert upstream.requests[0].body["messages"] == asking("Nothing?")


def test_it_runs_while_the_request_waits_for_a_slot(rig):
    gateway, upstream, retriever = rig
    release = threading.Event()
    upstream.script = stream(wire.chunk(content="Hi"), release, wire.STOP, wire.DONE)
    with ThreadPoolExecutor(1) as pool, gateway.open_chat({"x-tailspan-interaction": "plain"}):
        waiting = pool.submit(gateway.chat, messages=asking("Meanwhile?"), stream=True)
        wait_for(lambda: retriever.requests, "the search")
        assert gateway.metric("tailspan_gateway_queued") == 1
        release.set()
    assert waiting.result().status_code == 200
