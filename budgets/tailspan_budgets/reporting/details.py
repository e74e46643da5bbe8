"""An interaction over time, and request by request."""

from collections.abc import Mapping
from datetime import timedelta
from itertools import chain

import numpy as np

from tailspan_budgets.analysis.requests import Request
from tailspan_budgets.analysis.stage_times import stage_times
from tailspan_budgets.reporting.fetching import fetch_requests
from tailspan_budgets.reporting.limits import Limits
from tailspan_budgets.reporting.percentiles import has_ttft, percentiles_from
from tailspan_core.budget import OBJECTIVES, Interaction, Objective
from tailspan_core.dimensions import PROMPT_SIZE, SHORT_NAMES, value_of
from tailspan_core.records.report import Percentiles
from tailspan_core.records.series import Point, Series, SlowRequest, SlowRequests
from tailspan_core.spans import NS_PER_S
from tailspan_core.store import Store
from tailspan_core.store.requests import figures
from tailspan_core.store.requests.figures import USUAL_PERCENTILES, Distributions, RequestKey
from tailspan_core.store.requests.scope import Scope
from tailspan_core.store.requests.table import RequestTable
from tailspan_core.windows import Window, from_ns

MAX_POINTS = 60
MAX_SLOW_REQUESTS = 100
_SLOW_PERCENTILE = 95.0
_REQUESTS_A_POINT = 5
_STEPS_S = (1, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 10_800, 21_600, 43_200, 86_400, 604_800)


def series(store: Store, table: RequestTable, limits: Limits) -> Series:
    """A point for every step, so that a gap in the traffic shows as one."""
    interaction, window = table.scope.interaction, table.scope.window
    step_ns = _step_s(window) * NS_PER_S
    percentiles = sorted({*USUAL_PERCENTILES, interaction.percentile})
    steps = figures.by_step(table, step_ns, percentiles) if table.scope.matches else {}
    streams = any(has_ttft(step, interaction) for step in steps.values())
    points = {
        start_ns: Point(start=from_ns(start_ns), total=Percentiles(requests=0))
        for start_ns in range(window.start_ns // step_ns * step_ns, window.end_ns, step_ns)
    }
    for start_ns, step in steps.items():
        points[start_ns].total = percentiles_from(step.total)
        points[start_ns].ttft = percentiles_from(step.ttft) if streams and step.ttft.requests else None
    wanted_ms = {
        objective: values_ms
        for objective in (OBJECTIVES if streams else OBJECTIVES[:1])
        if (values_ms := _values_by_step(steps, objective, interaction.percentile))
    }
    nearest = figures.nearest_by_step(table, step_ns, wanted_ms, _REQUESTS_A_POINT) if wanted_ms else {}
    for objective, keys in nearest.items():
        stages = _stages_by_step(store, table.scope, limits, keys, wanted_ms[objective], objective)
        for start_ns, stages_ms in stages.items():
            setattr(points[start_ns], f"{objective}_stages_ms", stages_ms)
    return Series(interaction=interaction.name, step_s=step_ns / NS_PER_S, points=list(points.values()))


def _step_s(window: Window) -> int:
    return next(step for step in _STEPS_S if window.length <= timedelta(seconds=step * MAX_POINTS))


def _values_by_step(
    steps: Mapping[int, Distributions], objective: Objective, percentile: float
) -> dict[int, float]:
    return {
        start_ns: step.of(objective).percentiles_ms[percentile]
        for start_ns, step in steps.items()
        if step.of(objective).requests
    }


def _stages_by_step(
    store: Store,
    scope: Scope,
    limits: Limits,
    nearest: Mapping[int, list[RequestKey]],
    values_ms: Mapping[int, float],
    objective: Objective,
) -> dict[int, dict[str, float]]:
    """The mean stage times of the requests nearest each step's percentile, scaled to add up to it."""
    fetched = fetch_requests(store, scope, chain(*nearest.values()), limits.sampled_spans).requests
    stages_ms = {}
    for start_ns, keys in nearest.items():
        requests = [request for key in keys if (request := fetched.get(key))]
        if not requests:
            continue
        times = stage_times(requests, scope.interaction, objective)
        if times.ms.any():
            # In a quiet step the next nearest request may be far from the percentile, and unlike it.
            distances = np.abs(times.values_ms - values_ms[start_ns])
            sums_ms = times.ms[distances <= distances.min() + values_ms[start_ns] / 10].sum(axis=0)
            scaled = sums_ms * values_ms[start_ns] / (sums_ms.sum() or 1)
            stages_ms[start_ns] = dict(zip(times.names, scaled.round(6).tolist(), strict=True))
    return stages_ms


def slow_requests(store: Store, table: RequestTable, limits: Limits, objective: Objective) -> SlowRequests:
    """The slowest of the requests above p95."""
    if not table.scope.matches:
        return SlowRequests(above_ms=None, requests=[])
    above_ms, keys = figures.slowest(table, objective, _SLOW_PERCENTILE, MAX_SLOW_REQUESTS)
    fetched = fetch_requests(store, table.scope, keys, limits.sampled_spans).requests
    requests = [request for key in keys if (request := fetched.get(key))]
    return SlowRequests(above_ms=above_ms, requests=_logged(requests, table.scope.interaction, objective))


def _logged(requests: list[Request], interaction: Interaction, objective: Objective) -> list[SlowRequest]:
    times = stage_times(requests, interaction, objective)
    return [
        SlowRequest(
            trace_id=request.trace_id,
            start=from_ns(request.start_ns),
            total_ms=request.total_ms,
            ttft_ms=request.ttft_ms,
            outcome=request.outcome,
            stage=times.names[excess_ms.argmax()] if excess_ms.any() else None,
            context={
                key: value
                for key in (*SHORT_NAMES, PROMPT_SIZE)
                if (value := value_of(request.attributes, key))
            },
        )
        for request, excess_ms in zip(times.requests, times.excess_ms, strict=True)
    ]
