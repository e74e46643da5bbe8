import time

import pytest

from tailspan_core import names
from tailspan_core.evidence import read_check
from tests.support import wire
from tests.support.cache import QUESTION, REWORDED, ask, numbered_answers, result, said
from tests.support.encoder import real_encoder
from tests.support.gateway import run_gateway, settings_for
from tests.support.upstream import Upstream, answer, json_reply
from tests.support.waiting import wait_for

LOOSER = "I forgot my password, how do I reset it?"


@pytest.fixture(scope="module")
def running():
    interactions = {
        "checked": {"cache": {"shadow_rate": "50%"}},
        "learned": {"cache": {"mode": "learned", "ttl": "1h"}},
    }
    with Upstream() as upstream:
        config = settings_for(upstream, cache={"mode": "strict"}, interactions=interactions)
        config["keys"][0]["role"] = "admin"
        with run_gateway(config) as gateway:
            yield gateway, upstream


@pytest.fixture
def upstream(running):
    running[1].reset(numbered_answers())
    return running[1]


@pytest.fixture
def gateway(running, upstream):
    running[0].http.delete("/v1/cache").raise_for_status()
    return running[0]


def cache_spans(gateway, reply):
    return [span.attributes for span in gateway.trace(reply) if span.name == names.CACHE_SPAN]


def tell(gateway, **policies):
    """Gives the gateway cache policies, and waits until it has them."""
    revision = time.monotonic_ns() % 10**9
    cache = {
        name: {"revision": 1, "tuner": None, "match": None, "encoder": real_encoder().sha256, **policy}
        for name, policy in policies.items()
    }
    gateway.backend.policy = {"revision": revision, "budget": {"interactions": []}, "cache": cache}
    wait_for(lambda: gateway.metric("tailspan_gateway_budget_revision") == revision, "the policy")


def test_a_rewording_is_a_hit_whose_span_names_the_encoder(gateway):
    first, second = ask(gateway), ask(gateway, REWORDED)
    assert (result(second), said(second)) == ("hit", said(first))
    attributes = cache_spans(gateway, second)[-1]
    assert attributes[names.CACHE_MATCH] == "semantic"
    assert attributes[names.ENCODER] == "Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9"
    assert attributes[names.ENCODER_SHA256] == real_encoder().sha256


def test_an_exact_hit_skips_the_encoder(gateway):
    ask(gateway)
    (attributes,) = cache_spans(gateway, ask(gateway))
    assert attributes[names.CACHE_MATCH] == "exact"
    assert names.ENCODER not in attributes


def test_a_near_miss_is_a_miss(gateway):
    ask(gateway, "Show flights from London to New York")
    assert result(ask(gateway, "Show flights from New York to London")) == "miss"


def test_a_prompt_longer_than_the_encoder_reads_matches_only_exactly(gateway):
    long = "Here is some background. " * 40
    replies = [ask(gateway, long + text) for text in (QUESTION, REWORDED, QUESTION)]
    assert list(map(result, replies)) == ["miss", "miss", "hit"]


def test_a_tool_call_matches_only_exactly(gateway, upstream):
    message = wire.Chat.message("Let me see.")
    call = {"id": "1", "type": "function", "function": {"name": "search", "arguments": '{"q": "do"}'}}
    message["choices"][0]["message"]["tool_calls"] = [call]
    upstream.reset(json_reply(message))
    assert [result(ask(gateway, text)) for text in (QUESTION, REWORDED, QUESTION)] == ["miss", "miss", "hit"]


def test_a_purge_and_no_cache_hold_for_rewordings_too(gateway):
    ask(gateway)
    assert result(ask(gateway, REWORDED, {"cache-control": "no-cache"})) == "bypass"
    gateway.http.delete("/v1/cache")
    assert gateway.metric("tailspan_gateway_cache_questions") == 0
    assert result(ask(gateway, REWORDED)) == "miss"


@pytest.mark.parametrize(
    ("second", "same"),
    [
        ("Choose Forgot password when you sign in, and we will email you a link.", True),
        ("Our shop is shut.", False),
    ],
)
def test_a_shadow_check_becomes_a_span_with_a_verdict_and_no_text(gateway, upstream, second, same):
    checked, seen = {"x-tailspan-interaction": "checked"}, len(gateway.spans())
    upstream.reset(
        lambda request: answer(request, "Click Forgot password on the sign-in page to get a link.")
    )
    ask(gateway, headers=checked)
    upstream.reset(lambda request: answer(request, second))
    wait_for(lambda: result(ask(gateway, REWORDED, checked)) == "miss", "a shadow check")
    (span,) = wait_for(
        lambda: [s for s in gateway.spans()[seen:] if s.attributes.get(names.CACHE_SOURCE) == "shadow"]
    )
    check = read_check(span.attributes)
    assert (check.same, check.weight) == (same, 2)
    assert check.features["cosine"] > 0.95
    assert "password" not in repr(gateway.spans())


def test_a_policy_takes_hold_without_a_restart_within_the_configurations_limits(gateway):
    lenient = {"threshold": 0.5, "rule": {"intercept": -9, "weights": {}, "cutoff": 0.1}}
    tell(
        gateway,
        learned={"match": lenient},
        tightened={"match": {"threshold": 1.01}},
        strict_with_a_rule={"match": lenient},
        other_encoder={"match": {"threshold": 1.01}, "encoder": "0" * 64},
    )

    def outcome(interaction, text):
        ask(gateway, headers={"x-tailspan-interaction": interaction})
        return result(ask(gateway, text, {"x-tailspan-interaction": interaction}))

    assert outcome("learned", LOOSER) == "hit"
    assert outcome("learned", "How do I reset my password for account 7?") == "miss"
    assert outcome("tightened", REWORDED) == "miss"
    assert outcome("strict_with_a_rule", LOOSER) == "miss"
    assert outcome("other_encoder", REWORDED) == "hit"


def test_a_reported_hit_is_withdrawn(gateway):
    ask(gateway)
    keys = cache_spans(gateway, ask(gateway, REWORDED))[-1][names.CACHE_KEYS].split()
    tell(gateway, default={"reported": dict.fromkeys(keys, time.time())})
    outcomes = [result(ask(gateway, text)) for text in (QUESTION, REWORDED, QUESTION, REWORDED)]
    assert outcomes == ["miss", "miss", "hit", "hit"]
    tell(gateway)


def test_without_the_model_the_gateway_says_so_and_matches_exactly(tmp_path, upstream):
    with run_gateway(
        settings_for(upstream, cache={"mode": "strict"}, encoder={"folder": tmp_path})
    ) as gateway:
        replies = [ask(gateway, text) for text in (QUESTION, REWORDED, QUESTION)]
        assert list(map(result, replies)) == ["miss", "miss", "hit"]
        assert cache_spans(gateway, replies[1])[-1][names.CACHE_SKIPPED] == "encoder_unavailable"
        ready = gateway.http.get("/readyz")
        assert (ready.status_code, "unavailable: matching exactly" in ready.text) == (200, True)
