"""A percentile's distance from its target, split over stages by Shapley value.

The worth of a set of stages is how far the percentile falls when their excess is taken out of every
request, down to the target at most. A stage's share is what it adds, on average, in any order of fixing.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from tailspan_budgets.analysis.figures import Floats, needed_weight

MAX_EXACT_STAGES = 8
_SAMPLED_ORDERS = 64
_CELLS_AT_ONCE = 1 << 20

_Sets = NDArray[np.bool_]


def shares_of_overrun(
    values_ms: Floats, weights: Floats, excess_ms: Floats, percentile: float, target_ms: float
) -> Floats:
    """One share for each column of `excess_ms`. They add up to 1, unless no fixing helps."""
    slow = values_ms > target_ms
    spare_weight = weights.sum() - needed_weight(weights.sum(), percentile)
    shares = np.zeros(excess_ms.shape[1])
    players = np.flatnonzero(excess_ms[slow].any(axis=0))
    if weights[slow].sum() <= spare_weight or not len(players):
        return shares
    slow_ms, slow_weights, slow_excess_ms = values_ms[slow], weights[slow], excess_ms[slow][:, players]

    def percentile_if_fixed(sets: _Sets) -> Floats:
        batches = np.array_split(sets, min(len(sets), math.ceil(len(sets) * len(slow_ms) / _CELLS_AT_ONCE)))
        levels = [
            _from_top(slow_ms - batch @ slow_excess_ms.T, slow_weights, spare_weight) for batch in batches
        ]
        return np.maximum(np.concatenate(levels), target_ms)

    split = _exact if len(players) <= MAX_EXACT_STAGES else _sampled
    shares[players] = np.maximum(split(len(players), percentile_if_fixed), 0)
    return shares / shares.sum() if shares.any() else shares


def _from_top(rows_ms: Floats, weights: Floats, spare_weight: float) -> Floats:
    """In each row, the value that has no more than `spare_weight` above it."""
    if weights.min() == weights.max():
        rank = max(0, len(weights) - 1 - int(spare_weight / weights[0]))
        return np.partition(rows_ms, rank, axis=1)[:, rank]
    order = np.argsort(-rows_ms, axis=1)
    position = np.minimum((np.cumsum(weights[order], axis=1) <= spare_weight).sum(axis=1), len(weights) - 1)
    every_row = np.arange(len(rows_ms))
    levels_ms: Floats = rows_ms[every_row, order[every_row, position]]
    return levels_ms


def _exact(count: int, percentile_if_fixed: Callable[[_Sets], Floats]) -> Floats:
    numbers = np.arange(1 << count)
    sets = (numbers[:, None] >> np.arange(count) & 1).astype(bool)
    levels_ms = percentile_if_fixed(sets)
    chance_by_size = np.array([1 / (count * math.comb(count - 1, size)) for size in range(count)])
    values = []
    for player in range(count):
        without = numbers[~sets[:, player]]
        falls_ms = levels_ms[without] - levels_ms[without | 1 << player]
        values.append(chance_by_size[sets[without].sum(axis=1)] @ falls_ms)
    return np.array(values)


def _sampled(count: int, percentile_if_fixed: Callable[[_Sets], Floats]) -> Floats:
    # Each order is also taken backwards, so that of any two stages each comes first equally often.
    turns = np.random.default_rng(0).permuted(np.tile(np.arange(count), (_SAMPLED_ORDERS // 2, 1)), axis=1)
    turns = np.concatenate((turns, count - 1 - turns))
    sets = turns[:, None, :] < np.arange(count + 1)[None, :, None]
    levels_ms = percentile_if_fixed(sets.reshape(-1, count)).reshape(len(turns), count + 1)
    values: Floats = np.take_along_axis(-np.diff(levels_ms, axis=1), turns, axis=1).mean(axis=0)
    return values
