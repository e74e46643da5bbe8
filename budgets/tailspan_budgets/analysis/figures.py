"""Weighted nearest-rank percentiles, and how far they can be trusted."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tailspan_core.records.report import Status

Floats = NDArray[np.float64]

MIN_REQUESTS = 100
_ONE_SIDED_RISK = 0.025
# Keeps 99% of 200 at rank 198 when the product comes out a hair above it.
_ROUNDING = 1e-12


@dataclass(frozen=True, slots=True)
class Figures:
    """One objective over every request that counts."""

    requests: int = 0
    weight: float = 0
    p50_ms: float | None = None
    p95_ms: float | None = None
    p99_ms: float | None = None
    value_ms: float | None = None
    low_ms: float | None = None
    high_ms: float | None = None
    share_over_target: float | None = None

    def status(self, target_ms: float | None) -> Status:
        if self.value_ms is None or self.p99_ms is None:
            return "no_data"
        if target_ms is None:
            return "no_target"
        if self.requests < MIN_REQUESTS:
            return "too_few"
        if self.p99_ms > 2 * target_ms:
            return "critical"
        return "over" if self.value_ms > target_ms else "ok"


def figures_of(values_ms: Floats, weights: Floats, percentile: float, target_ms: float | None) -> Figures:
    if not len(values_ms):
        return Figures()
    weight = float(weights.sum())
    low, high = interval_percentiles(effective_size(weights), percentile)
    wanted = (50, 95, 99, percentile, low or 50, high or 50)
    p50_ms, p95_ms, p99_ms, value_ms, low_ms, high_ms = percentiles(values_ms, weights, *wanted)
    return Figures(
        requests=len(values_ms),
        weight=weight,
        p50_ms=p50_ms,
        p95_ms=p95_ms,
        p99_ms=p99_ms,
        value_ms=value_ms,
        low_ms=min(low_ms, value_ms) if low else None,
        high_ms=max(high_ms, value_ms) if high else None,
        share_over_target=None if target_ms is None else float(weights[values_ms > target_ms].sum()) / weight,
    )


def percentiles(values: Floats, weights: Floats, *wanted: float) -> list[float]:
    """For each, the smallest value with at least that percentage of the weight at or below it."""
    if weights.min() == weights.max():
        ordered, reached = np.sort(values), np.arange(1.0, len(values) + 1)
    else:
        order = np.argsort(values)
        ordered, reached = values[order], np.cumsum(weights[order])
    ranks = np.searchsorted(reached, [needed_weight(reached[-1], percentile) for percentile in wanted])
    return [float(value) for value in ordered[ranks]]


def needed_weight(weight: float, percentile: float) -> float:
    return weight * (percentile / 100 - _ROUNDING)


def effective_size(weights: Floats) -> float:
    """The size of an unweighted sample that would be as precise (Kish)."""
    return float(weights.sum() ** 2 / (weights**2).sum())


def evidence(shares: tuple[float, float], sizes: tuple[float, float]) -> float:
    """The log-likelihood ratio for two shares being different. Chance gives x about once in e^x tries."""
    pooled = (shares[0] * sizes[0] + shares[1] * sizes[1]) / sum(sizes)
    return sum(
        size * seen * math.log(seen / expected)
        for share, size in zip(shares, sizes, strict=True)
        for seen, expected in ((share, pooled), (1 - share, 1 - pooled))
        if seen > 0 and expected > 0
    )


def interval_percentiles(size: float, percentile: float) -> tuple[float | None, float | None]:
    """The sample's percentiles that hold the true one 95 times in 100, whatever the distribution.

    A side that the sample is too small to bound is None: the upper side of p99 needs 299 requests.
    """
    count, share = max(1, round(size)), percentile / 100
    spread = 8 * math.sqrt(count * share * (1 - share)) + 10
    below = np.arange(max(0, int(count * share - spread)), min(count, int(count * share + spread)) + 1)
    steps = np.log((count - below[:-1]) / below[1:] * share / (1 - share))
    log_chances = np.concatenate(([0.0], np.cumsum(steps)))
    chances = np.exp(log_chances - log_chances.max())
    at_most = np.cumsum(chances) / chances.sum()
    low_rank = int(below[np.searchsorted(at_most, _ONE_SIDED_RISK)])
    high_rank = min(count, int(below[np.searchsorted(at_most, 1 - _ONE_SIDED_RISK)]) + 1)
    bounded_above = share**count <= 2 * _ONE_SIDED_RISK
    return 100 * low_rank / count if low_rank else None, 100 * high_rank / count if bounded_above else None
