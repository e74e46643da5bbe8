"""A weighted sample of requests that is densest where the slow ones are."""

from collections.abc import Sequence
from copy import copy

import numpy as np

from tailspan_budgets.analysis.requests import Request
from tailspan_core.budget import OBJECTIVES

MAX_REQUESTS = 20_000


def sample_requests(requests: Sequence[Request], limit: int = MAX_REQUESTS) -> list[Request]:
    """All of them up to the limit. Past it, about that many, each with the weight of those it stands for."""
    if len(requests) <= limit:
        return list(requests)
    values_ms = np.array([[request.value_ms(each) or 0 for request in requests] for each in OBJECTIVES])
    order = np.argsort(-values_ms, axis=1, kind="stable")
    ranks = np.where(values_ms > 0, np.argsort(order, axis=1), len(requests)).min(axis=0) + 1
    density = ranks**-0.5
    chances = np.minimum(1, limit * density / density.sum())[order[0]]
    # Even steps down the ranking keep every percentile of the sample next to the true one.
    taken = np.diff(np.floor(np.cumsum(chances) + 0.5), prepend=0) > 0
    sample = []
    for row, chance in sorted(zip(order[0][taken], chances[taken], strict=True)):
        sample.append(copy(requests[row]))
        sample[-1].weight /= float(chance)
    return sample
