"""Turns what ClickHouse measured into the figures of a report."""

import math
from collections.abc import Iterable

import numpy as np

from tailspan_budgets.analysis import census
from tailspan_budgets.analysis.figures import Figures, interval_percentiles
from tailspan_core.budget import Interaction, Objective
from tailspan_core.records.report import Percentiles
from tailspan_core.store.requests.figures import USUAL_PERCENTILES, Distribution, Distributions

_STANDARD_ERRORS = (2, 3, 6, 20)


def wanted_percentiles(percentile: float, likely_requests: Iterable[int]) -> list[float]:
    """With some on either side of the budget's, since its interval depends on a count not yet known."""
    errors = [math.sqrt(percentile * (100 - percentile) / requests) for requests in likely_requests]
    around = (
        percentile + sign * steps * error
        for error in errors
        for steps in _STANDARD_ERRORS
        for sign in (-1, 1)
    )
    return sorted({*USUAL_PERCENTILES, percentile, *(min(100.0, max(0.0, each)) for each in around)})


def figures_from(distribution: Distribution, interaction: Interaction, objective: Objective) -> Figures:
    if not distribution.requests:
        return Figures()
    measured = distribution.percentiles_ms
    size = distribution.weight**2 / distribution.squared_weight
    low_ms, high_ms = (
        None if bound is None else float(np.interp(bound, list(measured), list(measured.values())))
        for bound in interval_percentiles(size, interaction.percentile)
    )
    has_target = interaction.target_ms(objective) is not None
    return Figures(
        **percentiles_from(distribution).model_dump(),
        weight=distribution.weight,
        value_ms=measured[interaction.percentile],
        low_ms=low_ms,
        high_ms=high_ms,
        share_over_target=distribution.over_weight / distribution.weight if has_target else None,
    )


def percentiles_from(distribution: Distribution) -> Percentiles:
    p50_ms, p95_ms, p99_ms = map(distribution.percentiles_ms.get, USUAL_PERCENTILES)
    return Percentiles(requests=distribution.requests, p50_ms=p50_ms, p95_ms=p95_ms, p99_ms=p99_ms)


def has_ttft(distributions: Distributions, interaction: Interaction) -> bool:
    counts = distributions.total.requests, distributions.ttft.requests
    return census.has_ttft(interaction, distributions.streamed, *counts)
