import json

import httpx
import pytest
from prometheus_client import CollectorRegistry

from tailspan_core.config.gateway import GatewayConfig
from tailspan_core.errors import ConfigError
from tailspan_gateway.routing.embedder import Embedder
from tailspan_gateway.routing.head import BUILT_IN
from tailspan_gateway.routing.router import Router
from tests.support.encoder import real_encoder
from tests.support.gateway import run_gateway, settings_for
from tests.support.upstream import Upstream, answer, failure, json_reply

GREETING = "Hello, good morning to you!"
FACTUAL = "How many days do I have to send back a faulty kettle?"
HARD = "Prove that every finite integral domain is a field, and explain each step."
ROUTE = {"trivial": "small", "factual_rag": "medium", "complex_reasoning": "large"}


def user(content):
    return {"role": "user", "content": content}


def routed(upstream, **more):
    models = {name: {"targets": [{"upstream": "u0"}]} for name in ROUTE.values()}
    models |= {"chat": {"route": ROUTE}, "two": {"route": ROUTE | {"trivial": None}}}
    return settings_for(upstream, models=models, **more)


@pytest.fixture(scope="module")
def servers():
    with (
        Upstream() as upstream,
        Upstream(json_reply({"documents": ["Thirty days."]})) as retriever,
        run_gateway(routed(upstream, retrieval={"url": retriever.url, "timeout": "90s"})) as gateway,
    ):
        yield gateway, upstream


@pytest.fixture
def gateway(servers):
    return servers[0]


@pytest.fixture
def upstream(servers):
    servers[1].reset()
    return servers[1]


def called(upstream):
    return [request.body["model"] for request in upstream.requests]


@pytest.mark.parametrize(
    ("text", "tier"), [(GREETING, "trivial"), (FACTUAL, "factual_rag"), (HARD, "complex_reasoning")]
)
def test_each_tier_goes_to_its_model_and_only_a_factual_query_is_given_context(gateway, upstream, text, tier):
    reply = gateway.chat(messages=[user(text)])
    assert called(upstream) == [ROUTE[tier]]
    assert (b"Thirty days." in upstream.requests[0].raw) == (tier == "factual_rag")
    assert reply.headers["x-tailspan-tier"] == gateway.trace(reply)[0].attributes["tailspan.tier"] == tier
    assert gateway.metric("tailspan_gateway_routed_requests_total", model="chat", tier=tier) >= 1
    assert gateway.metric("tailspan_gateway_request_duration_seconds_count", tier=tier) >= 1


@pytest.mark.parametrize(
    ("body", "doubt"),
    [
        ({"messages": [user("What is 48213 * 99172?")]}, "low_confidence"),
        ({"messages": [user(FACTUAL + " " * 5000 + HARD)]}, "partly_read"),
        ({"messages": [user(HARD), {"role": "assistant", "content": "Shall I?"}, user("yes")]}, "history"),
        ({"messages": [user(GREETING)], "tools": [{"type": "function"}]}, "tools"),
        ({"messages": [user([{"type": "text", "text": GREETING}, {"type": "image_url"}])]}, "not_text"),
        ({"messages": []}, "unclassified"),
    ],
)
def test_any_doubt_goes_to_the_large_model(gateway, upstream, body, doubt):
    (step,) = [span for span in gateway.trace(gateway.chat(**body)) if span.name == "route"]
    assert (called(upstream), step.attributes["tailspan.tier.doubt"]) == (["large"], doubt)


@pytest.mark.parametrize("stream", [False, True])
def test_a_failing_small_model_escalates(gateway, upstream, stream):
    upstream.script = lambda request: failure(500) if request.body["model"] == "small" else answer(request)
    assert gateway.chat(messages=[user(GREETING)], stream=stream).status_code == 200
    assert called(upstream) == ["small", "medium"]


def test_a_tier_without_a_model_goes_to_the_next_larger(gateway, upstream):
    gateway.chat(model="two", messages=[user(GREETING)])
    assert called(upstream) == ["medium"]


def test_a_stored_conversation_stays_with_the_model_that_holds_it(gateway, upstream):
    first = gateway.http.post("/v1/responses", json={"model": "chat", "input": GREETING}).json()
    gateway.http.post(
        "/v1/responses", json={"model": "chat", "input": HARD, "previous_response_id": first["id"]}
    )
    assert called(upstream) == ["small", "small"]


@pytest.mark.parametrize(
    ("query", "intent"),
    [
        ("why do onions make you cry", "informational"),
        ("vimeo login page", "navigational"),
        ("best rated lawn mowers compared", "commercial"),
        ("buy a blue kettle now", "transactional"),
        ("", "unknown"),
    ],
)
def test_the_intent_comes_in_headers(gateway, query, intent):
    reply = gateway.http.get("/v1/intent", params={"q": query})
    assert reply.headers["x-edge-intent"] == reply.json()["intent"] == intent
    assert (float(reply.headers["x-intent-confidence"]) > 0.5) == bool(query)


def test_the_intent_needs_a_query_and_a_credential(gateway):
    assert gateway.http.get("/v1/intent").status_code == 400
    assert gateway.http.get("/v1/intent?q=%ff%00").status_code == 200
    assert httpx.get(f"{gateway.url}/v1/intent?q=hello").status_code == 401


def test_without_the_encoder_everything_goes_to_the_large_model(upstream, tmp_path):
    with run_gateway(routed(upstream, encoder={"folder": tmp_path})) as gateway:
        assert gateway.chat(messages=[user(GREETING)]).status_code == 200
        assert gateway.http.get("/v1/intent?q=buy").headers["x-edge-intent"] == "unknown"
    assert called(upstream) == ["large"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"encoder_sha256": "0" * 64, "encoder": "other/model"}, "trained on the encoder other/model"),
        ({"version": 2, "weights": "packed"}, "newer Tailspan"),
        ({"format": "pickle"}, "not a whole head file"),
        ({"bias": [0]}, "not a whole head file"),
        ({"labels": ["easy", "trivial", "factual_rag"]}, "has the label 'easy'"),
    ],
)
async def test_an_unusable_head_stops_start_up(tmp_path, changes, message):
    path = tmp_path / "head.json"
    path.write_text(json.dumps(json.loads((BUILT_IN / "tier.json").read_text()) | changes))
    config = GatewayConfig(classifier={"tier": path})
    with pytest.raises(ConfigError, match=message):
        await Router(config, Embedder(config.encoder, real_encoder()), CollectorRegistry()).start()
