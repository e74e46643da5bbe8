"""Requests whose spans came late or never, so that a stage's time looks like nobody's."""

import numpy as np
from numpy.typing import NDArray

from tailspan_budgets.analysis.figures import Floats
from tailspan_budgets.analysis.stage_times import StageTimes

_USUAL = 0.75


def lacking_spans(times: StageTimes) -> NDArray[np.bool_]:
    """The requests that have no span for a stage that most have, and too much time in no stage."""
    present = np.zeros(times.ms.shape, dtype=bool)
    rows = [row for row, request in enumerate(times.requests) for _ in request.staging.present]
    present[rows, [stage for request in times.requests for stage in request.staging.present]] = True
    usual = times.weights @ present >= _USUAL * times.weights.sum()
    succeeded = np.array([request.outcome == "ok" for request in times.requests], dtype=bool)
    lacking: NDArray[np.bool_] = succeeded & (times.excess_ms[:, -1] > 0) & (usual & ~present).any(axis=1)
    return lacking


def trusted_weights(times: StageTimes, lacking: NDArray[np.bool_], target_ms: float | None) -> Floats:
    """The complete requests speak for the others, as long as they are most of the slow ones."""
    slow_weights = times.weights * (times.values_ms > (target_ms or 0))
    if slow_weights[lacking].sum() >= slow_weights.sum() / 2:
        return times.weights
    return times.weights * ~lacking
