import random
from datetime import timedelta

import pytest

from benchmarks.hedging import Simulation
from tailspan_core.config.gateway import HedgePercentile, Pause
from tailspan_gateway.proxy.health import Health
from tailspan_gateway.proxy.latencies import hedged_percentile, percentile


def stalling(rng, share=0.04):
    return lambda: 5.0 if rng.random() < share else rng.lognormvariate(-1, 0.3)


def test_the_predicted_percentile_is_that_of_every_pair_of_samples():
    rng = random.Random(1)
    for _ in range(50):
        first, second = (sorted(rng.paretovariate(1) for _ in range(rng.randint(1, 40))) for _ in range(2))
        delay, rank = rng.uniform(0, 3), rng.choice([50, 90, 99])
        pairs = sorted(min(one, delay + other) for one in first for other in second)
        assert hedged_percentile(first, second, delay, rank) == pytest.approx(percentile(pairs, rank))


def test_auto_keeps_hedging_though_its_hedges_hide_the_tail():
    times, extra = Simulation("auto").run(stalling(random.Random(2)), 4000)
    assert percentile(sorted(times), 99) < 5 / 3
    assert 0.04 < extra < 0.15


def test_auto_leaves_a_short_tail_alone():
    assert Simulation("auto").run(stalling(random.Random(3), share=0), 4000)[1] == 0


def test_auto_stops_when_the_stalls_do():
    rng, simulation = random.Random(4), Simulation("auto")
    shares = [simulation.run(stalling(rng, share), 4000)[1] for share in (0.04, 0, 0)]
    assert shares[0] > 0.04
    assert shares[2] == 0


def test_p75_hedges_a_quarter_of_requests():
    assert Simulation(HedgePercentile(75)).run(stalling(random.Random(5)), 4000)[1] == pytest.approx(
        0.25, abs=0.02
    )


def test_an_outage_adds_only_the_allowed_share_of_calls():
    assert Simulation(timedelta(seconds=1)).run(lambda: 60.0, 4000)[1] == pytest.approx(0.3, abs=0.01)


def test_after_a_pause_one_request_tries_the_target():
    now = [0.0]
    health = Health(Pause(after_failures=2, duration="10s"), lambda: now[0])
    health.failed()
    assert not health.is_paused()
    health.failed()
    assert health.is_paused()
    now[0] = 11
    assert not health.is_paused()
    health.trying()
    assert health.is_paused()
    health.succeeded()
    assert not health.is_paused()
