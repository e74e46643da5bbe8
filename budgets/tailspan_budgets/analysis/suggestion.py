"""A first budget, drafted from real traffic."""

import math
from collections.abc import Iterable
from datetime import timedelta

from tailspan_budgets.analysis.entries import MAX_ENTRIES, Entry, find_entries
from tailspan_budgets.analysis.figures import Floats, percentiles
from tailspan_budgets.analysis.outline import outline
from tailspan_budgets.analysis.requests import measure
from tailspan_budgets.analysis.sampling import sample_requests
from tailspan_budgets.analysis.stage_times import StageTimes, stage_times
from tailspan_budgets.analysis.traces import assemble
from tailspan_core.budget import Budget, Interaction, Stage
from tailspan_core.durations import milliseconds
from tailspan_core.errors import InputError
from tailspan_core.spans import Span

_HEADROOM = 1.1
_LONGEST_MS = 86_400_000  # a span of centuries, from a broken clock, must still give a valid draft


def suggest(spans: Iterable[Span]) -> Budget:
    """Today's p99s with a tenth to spare. Each owner is a service's name, for a team to replace."""
    drafts = [_draft(entry) for entry in find_entries(assemble(spans))[:MAX_ENTRIES]]
    interactions = tuple(draft for draft in drafts if draft is not None)
    if not interactions:
        raise InputError("There are no served requests to draft a budget from. Send some traffic first.")
    return Budget(interactions=interactions)


def _draft(entry: Entry) -> Interaction | None:
    sketch = outline(entry)
    requests = sample_requests(measure(entry.found, sketch))
    total = stage_times(requests, sketch, "total")
    if not total.requests:
        return None
    stages = tuple(_budgeted(stage, _p99(total, total.ms[:, i])) for i, stage in enumerate(sketch.stages))
    sketch = sketch.model_copy(update={"stages": stages})
    ttft = None
    if any(request.tree.token_ns is not None for request in total.requests):
        ttft = _target(sketch, stage_times(requests, sketch, "ttft"))
    return Interaction(
        name=sketch.name,
        owner=sketch.owner,
        match=sketch.match,
        total=max(_target(sketch, total), ttft or timedelta()),
        ttft=ttft,
        stages=stages,
    )


def _budgeted(stage: Stage, on_path_ms: float) -> Stage:
    """A stage that runs beside a longer one has no time on the path, so its spans' own length decides."""
    return stage.model_copy(
        update={"budget": _rounded_up(max(on_path_ms, min(stage.budget_ms, _LONGEST_MS)))}
    )


def _target(sketch: Interaction, times: StageTimes) -> timedelta:
    """The stages' budgets must fit in it, with room for the time that is in none."""
    needed_ms = milliseconds(sketch.allotted(times.objective)) + _p99(times, times.ms[:, -1])
    return _rounded_up(max(_p99(times, times.values_ms), needed_ms))


def _p99(times: StageTimes, values_ms: Floats) -> float:
    return min(_LONGEST_MS, _HEADROOM * percentiles(values_ms, times.weights, 99)[0])


def _rounded_up(ms: float) -> timedelta:
    """To two significant digits, and at least a millisecond."""
    whole = max(1, math.ceil(ms))
    step = 10 ** max(0, len(str(whole)) - 2)
    return timedelta(milliseconds=math.ceil(whole / step) * step)
