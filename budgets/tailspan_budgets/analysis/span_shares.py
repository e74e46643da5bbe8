"""The spans within a stage that make it run over."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tailspan_budgets.analysis.figures import Floats
from tailspan_budgets.analysis.stage_times import Part, StageTimes

MAX_SPANS = 5


class SpanCost(NamedTuple):
    part: Part
    share: float  # of the stage's excess
    mean_ms: float


def costliest_spans(
    times: StageTimes, stage: int, excess_ms: Floats, slow_weights: Floats, cap_ms: float
) -> list[SpanCost]:
    """Excess goes first to the spans that took longer than they do when the stage keeps its budget.

    No request counts for more than `cap_ms`, so that one long stall does not speak for all of them.
    """
    table = times.part_times
    own = np.flatnonzero(table.stages == stage)
    rows, columns, ms = table.rows[own], table.columns[own], table.ms[own]

    def by_part(values: Floats) -> Floats:
        return _sums(columns, values, len(table.parts))

    def by_request(values: Floats) -> Floats:
        return _sums(rows, values, len(times.requests))[rows]

    usual = times.weights * ((excess_ms == 0) & (times.ms[:, stage] > 0))
    growth_ms = np.maximum(0, ms - _ratio(by_part(ms * usual[rows]), usual.sum())[columns])
    grown = np.minimum(1, _ratio(by_request(growth_ms), excess_ms[rows]))
    split = grown * _ratio(growth_ms, by_request(growth_ms)) + (1 - grown) * _ratio(ms, by_request(ms))
    blame = by_part(split * (slow_weights * np.minimum(excess_ms, cap_ms))[rows])
    shares = _ratio(blame, blame.sum())
    means_ms = _ratio(by_part(ms * slow_weights[rows]), slow_weights.sum())
    worst = np.lexsort((-means_ms, -shares))[:MAX_SPANS]
    return [SpanCost(table.parts[i], float(shares[i]), float(means_ms[i])) for i in worst if means_ms[i] > 0]


def _sums(bins: NDArray[np.intp], values: Floats, size: int) -> Floats:
    sums: Floats = np.bincount(bins, values, size).astype(float)
    return sums


def _ratio(top: Floats, bottom: Floats | float) -> Floats:
    ratio: Floats = np.divide(top, bottom, out=np.zeros(len(top)), where=np.asarray(bottom) > 0)
    return ratio
