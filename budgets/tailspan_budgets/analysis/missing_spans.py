"""Requests whose spans came late or never, so that a stage's time looks like nobody's."""

import numpy as np
from numpy.typing import NDArray

from tailspan_budgets.analysis.figures import Floats, effective_size, evidence, percentiles
from tailspan_budgets.analysis.stage_times import StageTimes

_USUAL = 0.75
_NOTICEABLE = 0.01
_LEAST_EVIDENCE = 5  # chance gives more about once in 1,000 tries


def lacking_spans(times: StageTimes) -> NDArray[np.bool_]:
    """The requests that have no span for a stage that most have, and spend its time in no stage instead.

    A cache hit has no model span either, but neither does it take the model's time.
    """
    present = np.zeros(times.ms.shape, dtype=bool)
    rows = [row for row, request in enumerate(times.requests) for _ in request.staging.present]
    present[rows, [stage for request in times.requests for stage in request.staging.present]] = True
    usual = times.weights @ present >= _USUAL * times.weights.sum()
    typical_ms = np.array([percentiles(column, times.weights, 50)[0] for column in times.ms.T])
    absent_ms = (usual & ~present) @ typical_ms
    unexplained = (times.ms[:, -1] - typical_ms[-1] > absent_ms / 2) & (
        absent_ms > _NOTICEABLE * typical_ms.sum()
    )
    lacking: NDArray[np.bool_] = unexplained & [request.outcome == "ok" for request in times.requests]
    return lacking


def trusted_weights(
    times: StageTimes, lacking: NDArray[np.bool_], target_ms: float | None, percentile: float
) -> Floats:
    """The complete requests speak for the others, unless to lack a span is a mark of the slow ones."""
    (value_ms,) = percentiles(times.values_ms, times.weights, percentile)
    over = times.values_ms > (target_ms or 0)
    are_most = times.weights[over & lacking].sum() >= times.weights[over].sum() / 2
    if are_most or any(_marks(lacking, slow, times.weights) for slow in (over, times.values_ms >= value_ms)):
        return times.weights
    return times.weights * ~lacking


def _marks(lacking: NDArray[np.bool_], slow: NDArray[np.bool_], weights: Floats) -> bool:
    if slow.all():
        return False
    of_slow, of_others = (float(np.average(lacking[side], weights=weights[side])) for side in (slow, ~slow))
    sizes = effective_size(weights[slow]), effective_size(weights[~slow])
    return of_slow > of_others and evidence((of_slow, of_others), sizes) > _LEAST_EVIDENCE
