"""The tuner on a real store. The test plays the gateway: it follows the policy, and sends evidence spans."""

import itertools
import random
from datetime import UTC, datetime

import httpx
import pytest

from tailspan_budgets.tuner.service import Tuner
from tailspan_collector.formats import to_otlp
from tailspan_core import names
from tailspan_core.config import Config
from tailspan_core.errors import ConflictError, InputError, NotFoundError
from tailspan_core.records.cache import CacheEdit, CacheRevert, MatchPolicy, TunerModeEdit
from tailspan_core.spans import Span
from tailspan_core.windows import to_ns
from tailspan_gateway.cache.semantic.ledger import Ledger
from tests.support.budgets import FakeClock, running_api
from tests.support.receiver import receiver
from tests.support.waiting import wait_for

ENCODER = "e" * 64


class World:
    """A match is right when its cosine is above `safe_from`."""

    def __init__(self, store, clock=None, **cache):
        self.config = Config.model_validate({"gateway": {"cache": {"shadow_rate": "10%", **cache}}})
        self.store, self.clock = store, clock or FakeClock()
        self.tuner = Tuner(self.config, store, self.clock)
        self.chance, self.ids = random.Random(1), itertools.count(1)
        self.ledger = Ledger(self.chance)
        self.safe_from = 0.85

    @property
    def policy(self):
        tuned = self.tuner.policies().get("chat")
        return MatchPolicy.in_effect(tuned and tuned.match, self.config.gateway.cache)

    @property
    def tuning(self):
        return self.tuner.tunings().interactions[0]

    def span(self, name, attributes):
        number, at_ns = next(self.ids), to_ns(self.clock())
        texts = {
            key: str(value).lower() if isinstance(value, bool) else str(value)
            for key, value in attributes.items()
        }
        texts = {names.CACHE_INTERACTION: "chat", names.ENCODER_SHA256: ENCODER, **texts}
        start_ns = at_ns - 10**6 + number
        return Span(
            f"{number:032x}", "0a" * 8, "", names.GATEWAY_SERVICE, name, start_ns, at_ns, attributes=texts
        )

    def send(self, requests):
        """The share of them that got a wrong answer."""
        policy, spans, wrong = self.policy, [], 0
        for _ in range(requests):
            cosine = round(self.chance.uniform(0.6, 1), 4)
            features = {"cosine": cosine, "passes_strict": 1, "passes_learned": 1}
            self.ledger.count(exact_hit=False)
            weight = self.ledger.shadow(0.1) if policy.serves(features) else 1
            wrong += not weight and cosine < self.safe_from
            if weight:
                check = self.ledger.check(features, same=cosine >= self.safe_from, weight=weight, answer_s=2)
                spans.append(self.span(names.CACHE_CHECK_SPAN, check.attributes()))
        self.store.insert_otlp(to_otlp(spans))
        return wrong / requests

    def play(self, requests=500):
        self.clock.advance(seconds=30)
        wrong_rate = self.send(requests)
        self.tuner.round(self.clock())
        return wrong_rate


def test_after_its_warm_up_it_loosens_to_the_budget_and_records_why(store):
    world = World(store, mode="learned")
    world.play(300)
    assert (world.tuning.revision, world.tuning.summary[:30]) == (0, "Gathering evidence: 300 of 400")
    world.play()
    assert max(world.play(1000) for _ in range(3)) <= 0.02
    tuning = world.tuning
    assert 0.28 < tuning.current.hit_rate < 0.38  # the best possible is 0.34, less chance
    assert tuning.current.saved_ms == pytest.approx(2000 * tuning.current.hit_rate)
    assert tuning.current.wrong_rate <= tuning.current.wrong_bound
    assert (tuning.history[-1].author, tuning.history[-1].evidence.requests) == ("tuner", 800)
    assert Tuner(world.config, store, world.clock).policies() == world.tuner.policies()


@pytest.mark.parametrize(
    ("floor", "lowest", "highest"), [(0.9, 0.9, 0.9), (0.7, 0.84, 0.89), (None, 0.95, 0.95)]
)
def test_strict_mode_never_goes_below_the_floor(store, floor, lowest, highest):
    world = World(store, mode="strict", tuner="auto", floor=floor)
    world.play(1000)
    assert world.policy.rule is None
    assert lowest <= world.policy.threshold <= highest


@pytest.mark.parametrize(("safe_from", "threshold"), [(0.94, 0.95), (2, 1.01)])
def test_a_shift_that_turns_the_policy_unsafe_is_rolled_back_and_raises_an_alarm(store, safe_from, threshold):
    world = World(store, mode="learned")
    world.play(1000), world.play(1000)
    assert world.policy.rule
    assert not world.tuner.alarms(world.clock())
    world.safe_from = safe_from
    assert world.play(1500) > 0.1
    assert (world.policy, world.tuning.history[0].kind) == (MatchPolicy(threshold=threshold), "rolled_back")
    (alarm,) = world.tuner.alarms(world.clock())
    assert "checked hits were wrong" in alarm.summary
    assert max(world.play(1000) for _ in range(3)) <= 0.025
    world.clock.advance(minutes=15)
    assert not world.tuner.alarms(world.clock())


def test_in_recommend_mode_people_apply_and_revert(store):
    world = World(store, mode="strict", floor=0.7)
    world.play(1000)
    recommended = world.tuning.recommendation.policy
    assert world.policy.threshold == 0.95 > recommended.threshold
    assert world.tuner.apply("chat", CacheEdit(revision=0), "ada").policy == world.policy == recommended
    with pytest.raises(ConflictError):
        world.tuner.set_mode("chat", TunerModeEdit(revision=0, tuner="auto"), "ada")
    world.tuner.set_mode("chat", TunerModeEdit(revision=1, tuner="auto"), "ada")
    assert world.tuner.revert("chat", CacheRevert(revision=2, to=0), "ada").tuner == "recommend"
    world.play(1000)
    assert world.policy.threshold == 0.95
    assert [each.kind for each in world.tuning.history] == ["reverted", "mode", "applied"]


def test_a_tuner_that_is_off_changes_nothing(store):
    world = World(store, mode="learned", tuner="off")
    world.play(1000)
    assert (world.tuning.revision, world.tuning.recommendation) == (0, None)


def test_reported_hits_are_withdrawn_counted_once_and_can_force_a_rollback(store):
    world = World(store, mode="strict", tuner="auto", floor=0.9)
    world.play()
    features = '{"cosine": 0.92, "passes_strict": 1, "passes_learned": 1}'
    hits = [
        world.span(names.CACHE_SPAN, {names.CACHE_KEYS: f"a{n} b{n}", names.CACHE_FEATURES: features})
        for n in range(11)
    ]
    miss = world.span(names.CACHE_SPAN, {})
    store.insert_otlp(to_otlp([*hits, miss]))
    for hit in (hits[0], *hits):
        assert world.tuner.report_wrong_hit(hit.trace_id).interaction == "chat"
    assert world.tuning.reported == 11
    assert {"a0", "b10"} <= world.tuner.policies()["chat"].reported.keys()
    world.play(10)
    assert (world.policy.threshold, world.tuning.history[0].kind) == (0.95, "rolled_back")
    with pytest.raises(InputError, match="no cache hit"):
        world.tuner.report_wrong_hit(miss.trace_id)
    with pytest.raises(NotFoundError):
        world.tuner.report_wrong_hit("f" * 32)


@pytest.mark.parametrize(
    "fault", [{names.CACHE_FEATURES: "[1]"}, {names.CACHE_WEIGHT: "nan"}, {names.CACHE_FEATURES: "{}"}]
)
def test_a_malformed_evidence_span_is_ignored(store, fault):
    world = World(store, mode="learned")
    world.ledger.count(exact_hit=False)
    features = {"cosine": 1, "passes_strict": 1, "passes_learned": 1}
    good = world.ledger.check(features, same=True, weight=1, answer_s=1).attributes()
    store.insert_otlp(to_otlp([world.span(names.CACHE_CHECK_SPAN, each) for each in (good, good | fault)]))
    assert world.tuning.current.requests == 1


def test_the_service_gives_gateways_the_policy_and_sends_the_alert(store):
    world = World(store, lambda: datetime.now(UTC), mode="learned")
    gateway = {"cache": {"mode": "learned", "shadow_rate": "10%", "tuning": {"every": "100ms"}}}
    with receiver() as hook:
        alerts = {"every": "100ms", "receivers": [{"type": "webhook", "url": hook.url}]}
        with (
            running_api(store, gateway=gateway, alerts=alerts) as url,
            httpx.Client(base_url=f"{url}/api/v1", timeout=90) as api,
        ):
            world.send(1000)
            assert wait_for(lambda: api.get("/policy").json()["cache"].get("chat"))["match"]["rule"]
            world.safe_from = 0.94
            world.send(500)
            (sent,) = wait_for(lambda: hook.bodies)
            assert (sent["rule"], sent["status"], sent["interaction"]) == ("cache_errors", "firing", "chat")
            history = api.get("/cache").json()["interactions"][0]["history"]
            assert "rolled_back" in [revision["kind"] for revision in history]
            assert api.post("/cache/wrong-hits", json={"trace_id": "' OR 1"}).status_code in (400, 422)
            assert api.post("/cache/apply?interaction=nobody", json={"revision": 0}).status_code == 404
