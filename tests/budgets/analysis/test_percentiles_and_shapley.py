import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tailspan_budgets.analysis import shapley
from tailspan_budgets.analysis.figures import figures_of, percentiles
from tailspan_core.conventions import sampling_weight
from tests.support.traces import span, trace


def nearest_rank(values, weights, percentile):
    expanded = sorted(
        value for value, weight in zip(values, weights, strict=True) for _ in range(int(weight))
    )
    return expanded[math.ceil(percentile * len(expanded) / 100) - 1]


@given(
    st.lists(st.tuples(st.integers(0, 59_999), st.sampled_from([1, 1, 2, 25])), min_size=1, max_size=200),
    st.integers(2, 99),
)
def test_a_weighted_percentile_is_the_nearest_rank_and_so_never_above_the_maximum(pairs, percentile):
    values, weights = np.array(pairs, dtype=float).T

    assert percentiles(values, weights, percentile) == [nearest_rank(values, weights, percentile)]


def test_p99_has_an_upper_bound_from_299_requests():
    assert figures_of(np.arange(298.0), np.ones(298), 99, None).high_ms is None
    assert figures_of(np.arange(299.0), np.ones(299), 99, None).high_ms == 298


def test_the_interval_holds_the_true_percentile_about_95_times_in_100():
    rng = np.random.default_rng(0)
    runs = [figures_of(rng.exponential(size=2000), np.ones(2000), 99, None) for _ in range(400)]

    assert 0.94 <= np.mean([run.low_ms <= math.log(100) <= run.high_ms for run in runs]) <= 0.99


@pytest.mark.parametrize(
    ("state", "weight"),
    [("", 1), ("ot=th:0", 1), ("ot=th:8", 2), ("a=b, ot=th:c;rv:1", 4), ("not=th:8", 1), ("ot=th:xyz", 1)],
)
def test_a_sampling_threshold_gives_the_weight(state, weight):
    assert sampling_weight(trace(span("a", 0, 1, trace_state=state))[0]) == weight


@settings(max_examples=30)
@given(st.integers(0, 10**6), st.booleans())
def test_shares_are_the_average_gain_over_every_order_of_fixing(seed, weighted):
    rng = np.random.default_rng(seed)
    excess = rng.exponential(500, (60, 4)) * (rng.random((60, 4)) < 0.3)
    values = rng.uniform(500, 1000, 60) + excess.sum(axis=1)
    weights = rng.integers(1, 5, 60).astype(float) if weighted else np.ones(60)

    def level(fixed):
        return max(1000, nearest_rank(values - excess[:, list(fixed)].sum(axis=1), weights, 90))

    gains = np.zeros(4)
    for order in itertools.permutations(range(4)):
        for position, stage in enumerate(order):
            gains[stage] += level(order[:position]) - level(order[: position + 1])

    assert shapley.shares_of_overrun(values, weights, excess, 90, 1000) == pytest.approx(gains / gains.sum())


def test_sampled_orders_come_close_to_the_exact_shares(monkeypatch):
    rng = np.random.default_rng(1)
    excess = rng.exponential(np.arange(1, 12) * 100, (1000, 11)) * (rng.random((1000, 11)) < 0.03)
    arguments = (900 + excess.sum(axis=1), np.ones(1000), excess, 99, 1000)
    sampled = shapley.shares_of_overrun(*arguments)
    monkeypatch.setattr(shapley, "MAX_EXACT_STAGES", 11)

    assert sampled == pytest.approx(shapley.shares_of_overrun(*arguments), abs=0.03)
