"""How much one sample of times exceeds another, and how much of that chance cannot explain."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tailspan_budgets.analysis.figures import Floats, effective_size, percentiles

# Three, not two, since every percentile of every operation gets its chance.
_STANDARD_ERRORS = 3
_SHOWN_PERCENTILES = (50, 90, 95, 99, 100)


@dataclass(frozen=True, slots=True)
class Sample:
    times_ms: Floats
    weights: Floats

    @property
    def weight(self) -> float:
        return float(self.weights.sum())

    @property
    def mean_ms(self) -> float:
        return float(np.average(self.times_ms, weights=self.weights))

    def with_zeros(self, weight: float, count: int) -> "Sample":
        """Filled up to `count` requests of that total weight, by requests that took no time here."""
        missing = count - len(self.weights)
        if missing <= 0:
            return self
        each = max(weight - self.weight, 0) / missing
        return Sample(
            np.pad(self.times_ms, (0, missing)), np.pad(self.weights, (0, missing), constant_values=each)
        )


class Growth(NamedTuple):
    """Means over the current sample."""

    mean_ms: float
    sure_ms: float
    typical_ms: float  # the sure growth of the requests that make up most of it
    baseline: Sample
    current: Sample

    @property
    def sure_total_ms(self) -> float:
        return self.sure_ms * self.current.weight

    def shown(self) -> tuple[int, float, float]:
        """The lowest percentile that shows the growth, and its two values. A median hides a slower tail."""
        before, after = (
            percentiles(sample.times_ms, sample.weights, *_SHOWN_PERCENTILES)
            for sample in (self.baseline, self.current)
        )
        rows = list(zip(_SHOWN_PERCENTILES, before, after, strict=True))
        return next((row for row in rows if row[2] - row[1] >= self.typical_ms / 2 > 0), rows[0])


def growth(baseline: Sample, current: Sample) -> Growth:
    """Sets each current time against the baseline's at a rank that is higher by the sampling error.

    What is left over is sure. The few highest times have no such rank, so a stray stall counts for nothing.
    """
    before_ms, before_ranks, _ = _ranked(baseline)
    after_ms, after_ranks, shares = _ranked(current)
    # On the arcsine scale, a rank's standard error is the same in the tail as in the middle.
    error = np.sqrt(1 / effective_size(baseline.weights) + 1 / effective_size(current.weights)) / 2
    angles = np.arcsin(np.sqrt(np.clip(after_ranks - shares / 2, 0, 1))) + _STANDARD_ERRORS * error
    places = np.searchsorted(before_ranks, np.sin(angles) ** 2).clip(max=len(before_ms) - 1)
    excess_ms = np.where(angles < np.pi / 2, after_ms - before_ms[places], 0).clip(min=0)
    sure_ms = float(excess_ms @ shares)
    typical_ms = float(excess_ms**2 @ shares) / sure_ms if sure_ms else 0
    return Growth(current.mean_ms - baseline.mean_ms, sure_ms, typical_ms, baseline, current)


def _ranked(sample: Sample) -> tuple[Floats, Floats, Floats]:
    order = np.argsort(sample.times_ms)
    shares = sample.weights[order] / sample.weight
    return sample.times_ms[order], np.cumsum(shares), shares
