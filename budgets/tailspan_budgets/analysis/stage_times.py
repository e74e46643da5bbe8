"""Each request's time on the path, stage by stage, and how much of it is past the budget."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tailspan_budgets.analysis.critical_path import critical_path
from tailspan_budgets.analysis.figures import Floats
from tailspan_budgets.analysis.nodes import Node
from tailspan_budgets.analysis.requests import Request
from tailspan_core import names
from tailspan_core.budget import Interaction, Objective
from tailspan_core.spans import NS_PER_MS


class Part(NamedTuple):
    """The spans of one name within one stage."""

    stage: int
    service: str
    name: str


class PartTimes(NamedTuple):
    """A sparse table: request `rows[i]` spent `ms[i]` in `parts[columns[i]]`."""

    parts: list[Part]
    rows: NDArray[np.intp]
    columns: NDArray[np.intp]
    stages: NDArray[np.intp]
    ms: Floats


@dataclass(slots=True)
class StageTimes:
    """A row for each request that counts, and a column for each stage, with `other` last."""

    objective: Objective
    names: list[str]
    budgets_ms: list[float | None]
    requests: list[Request]
    values_ms: Floats
    weights: Floats
    ms: Floats
    excess_ms: Floats
    part_times: PartTimes


def stage_times(requests: Sequence[Request], interaction: Interaction, objective: Objective) -> StageTimes:
    counted = [request for request in requests if request.value_ms(objective) is not None]
    stage_names = [*(stage.name for stage in interaction.stages), names.OTHER_STAGE]
    part_times = _part_times(counted, objective)
    ms = np.zeros((len(counted), len(stage_names)))
    np.add.at(ms, (part_times.rows, part_times.stages), part_times.ms)
    budgets_ms = _budgets_ms(interaction, objective)
    limits_ms = np.tile([np.inf if each is None else each for each in budgets_ms], (len(counted), 1))
    _lend_first_token_budget(limits_ms, ms, counted, interaction)
    groups = [
        [stage_names.index(stage.name) for stage in group] for group in interaction.groups_of(objective)
    ]
    return StageTimes(
        objective=objective,
        names=stage_names,
        budgets_ms=budgets_ms,
        requests=counted,
        values_ms=np.array([request.value_ms(objective) for request in counted], dtype=float),
        weights=np.array([request.weight for request in counted], dtype=float),
        ms=ms,
        excess_ms=_excess_ms(ms, limits_ms, groups),
        part_times=part_times,
    )


def staged_path(request: Request, objective: Objective) -> Iterator[tuple[Node, int, float]]:
    """The critical path as nodes, stages and nanoseconds."""
    timelines = request.staging.timelines
    for node, start_ns, end_ns in critical_path(request.tree, request.cut_ns(objective)):
        for first, last, stage in timelines[node.index]:
            length_ns = (end_ns if end_ns < last else last) - (start_ns if start_ns > first else first)
            if length_ns > 0:
                yield node, stage, length_ns


def _part_times(requests: Sequence[Request], objective: Objective) -> PartTimes:
    column_of: dict[tuple[int, str, str], int] = {}
    rows: list[int] = []
    columns: list[int] = []
    times_ns: list[float] = []
    for row, request in enumerate(requests):
        spent_ns: dict[int, float] = {}
        for node, stage, length_ns in staged_path(request, objective):
            column = column_of.setdefault((stage, node.span.service, node.span.name), len(column_of))
            spent_ns[column] = spent_ns.get(column, 0) + length_ns
        rows += [row] * len(spent_ns)
        columns += spent_ns
        times_ns += spent_ns.values()
    parts = [Part(*key) for key in column_of]
    stages = np.array([part.stage for part in parts], dtype=np.intp)[columns]
    ms = np.array(times_ns, dtype=float) / NS_PER_MS
    return PartTimes(parts, np.array(rows, dtype=np.intp), np.array(columns, dtype=np.intp), stages, ms)


def _budgets_ms(interaction: Interaction, objective: Objective) -> list[float | None]:
    """A stage that belongs after the first token has no time to spend before it."""
    allowed = {stage.name for stage in interaction.stages_of(objective)}
    budgets_ms = [stage.budget_ms if stage.name in allowed else 0 for stage in interaction.stages]
    return [*budgets_ms, interaction.other_budget_ms(objective)]


def _lend_first_token_budget(
    limits_ms: Floats, ms: Floats, requests: Sequence[Request], interaction: Interaction
) -> None:
    """A reply that reports no first token is all generation, which may use the earlier phases' budget."""
    phases = [stage.phase for stage in interaction.stages]
    if "generation" in phases:
        silent = np.array([request.ttft_ms is None for request in requests], dtype=bool)
        waiting = [index for index, phase in enumerate(phases) if phase not in (None, "generation")]
        unused_ms = np.maximum(0, limits_ms[:, waiting] - ms[:, waiting]).sum(axis=1)
        limits_ms[silent, phases.index("generation")] += unused_ms[silent]


def _excess_ms(ms: Floats, limits_ms: Floats, groups: list[list[int]]) -> Floats:
    kept_ms = np.minimum(ms, limits_ms)
    for group in groups:
        if len(group) > 1:
            shared_ms = limits_ms[:, group].max(axis=1, keepdims=True)
            together_ms = kept_ms[:, group].sum(axis=1, keepdims=True)
            kept_ms[:, group] *= shared_ms / np.maximum(together_ms, shared_ms)
    excess_ms: Floats = ms - kept_ms
    return excess_ms
