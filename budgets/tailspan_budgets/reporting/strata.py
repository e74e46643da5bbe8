"""Draws the requests to explain: mostly slow ones, each weighted by how many it stands for."""

import numpy as np

from tailspan_budgets.analysis.figures import Floats

# Where each stratum ends, in multiples of the share above the percentile, and its part of the sample.
_STRATA = ((3.0, 0.5), (15.0, 0.25), (np.inf, 0.25))


def draw(values: list[Floats], weights: Floats, percentile: float, size: int) -> dict[int, float]:
    """The rows drawn, with their chances. `values` has each objective's column, negative where absent."""
    if len(weights) <= size:
        return dict.fromkeys(range(len(weights)), 1.0)
    tail = 1 - percentile / 100
    chances = np.max([_chances(column, weights, tail, size) for column in values], axis=0)
    chances = np.minimum(1, chances * size / (chances.sum() or 1))
    # Even steps through each stratum keep the sample's percentiles next to the true ones.
    order = np.lexsort((*values[::-1], chances))
    taken = order[np.diff(np.floor(np.cumsum(chances[order]) + 0.5), prepend=0) > 0]
    return {int(row): float(chances[row]) for row in taken}


def _chances(column: Floats, weights: Floats, tail: float, size: int) -> Floats:
    chances = np.zeros(len(column))
    rows = np.argsort(-column, kind="stable")[: np.count_nonzero(column >= 0)]
    if len(rows):
        slower_share = (np.cumsum(weights[rows]) - weights[rows]) / weights[rows].sum()
        ends, parts = np.array(_STRATA).T
        strata = np.searchsorted(ends * tail, slower_share, side="right")
        chances[rows] = np.minimum(1, parts[strata] * size / np.bincount(strata)[strata])
    return chances
