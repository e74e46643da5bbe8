"""An interaction over time, and request by request."""

from collections import defaultdict
from datetime import timedelta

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
from tailspan_core.store.requests.figures import USUAL_PERCENTILES, Distributions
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
    for objective in OBJECTIVES if streams else ("total",):
        for start_ns, stages_ms in _stages_by_step(store, table, limits, steps, step_ns, objective).items():
            setattr(points[start_ns], f"{objective}_stages_ms", stages_ms)
    return Series(interaction=interaction.name, step_s=step_ns / NS_PER_S, points=list(points.values()))


def _step_s(window: Window) -> int:
    return next(step for step in _STEPS_S if window.length <= timedelta(seconds=step * MAX_POINTS))


def _stages_by_step(
    store: Store,
    table: RequestTable,
    limits: Limits,
    steps: dict[int, Distributions],
    step_ns: int,
    objective: Objective,
) -> dict[int, dict[str, float]]:
    """The mean stage times of the requests nearest each step's percentile, scaled to add up to it."""
    interaction = table.scope.interaction
    values_ms = {
        start_ns: step.of(objective).percentiles_ms[interaction.percentile]
        for start_ns, step in steps.items()
        if step.of(objective).requests
    }
    if not values_ms:
        return {}
    nearest = figures.nearest_by_step(table, step_ns, objective, values_ms, _REQUESTS_A_POINT)
    fetched = fetch_requests(store, table.scope, (key for _, key in nearest), limits.sampled_spans).requests
    members: dict[int, list[Request]] = defaultdict(list)
    for start_ns, key in nearest:
        if request := fetched.get(key):
            members[start_ns].append(request)
    stages_ms = {}
    for start_ns, requests in members.items():
        times = stage_times(requests, interaction, objective)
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
    above_ms = (
        figures.whole_window(table, [_SLOW_PERCENTILE]).of(objective).percentiles_ms.get(_SLOW_PERCENTILE)
    )
    keys = [] if above_ms is None else figures.slowest(table, objective, above_ms, MAX_SLOW_REQUESTS)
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
