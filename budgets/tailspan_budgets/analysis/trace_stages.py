"""A budget's stages, laid over one trace's waterfall."""

from collections import defaultdict

from tailspan_budgets.analysis.nodes import Node
from tailspan_budgets.analysis.requests import Request
from tailspan_budgets.analysis.stage_map import Timeline
from tailspan_budgets.analysis.stage_times import StageTimes, stage_times, staged_path
from tailspan_core.budget import Interaction
from tailspan_core.records.trace import StageTime, TraceView, WaterfallRow
from tailspan_core.spans import NS_PER_MS


def add_stages(view: TraceView, request: Request, interaction: Interaction, blamed: str | None) -> None:
    total = stage_times([request], interaction, "total")
    owners = [*(stage.owner for stage in interaction.stages), interaction.owner]
    view.interaction = interaction.name
    view.stages = [
        StageTime(name=name, owner=owner, budget_ms=budget_ms, ms=ms, excess_ms=excess_ms)
        for name, owner, budget_ms, ms, excess_ms in zip(
            total.names, owners, total.budgets_ms, total.ms[0], total.excess_ms[0], strict=True
        )
    ]
    rows = {row.span_id: row for row in view.waterfall}
    for node in request.tree.nodes:
        _label(rows[node.span.span_id], node, request.staging.timelines[node.index], total.names)
    if culprit := _culprit(total, stage_times([request], interaction, "ttft"), blamed):
        view.culprit_stage, view.culprit_span_id = culprit
        rows[culprit[1]].stage = culprit[0]


def _label(row: WaterfallRow, node: Node, timeline: Timeline, names: list[str]) -> None:
    """Names the row's main stage, and splits its stretches on the path where the stage changes."""

    def offset_ms(time_ns: float) -> float:
        return round(row.start_ms + (time_ns - node.start_ns) / NS_PER_MS, 6)

    pieces = [(offset_ms(first), offset_ms(last), names[stage]) for first, last, stage in timeline]
    end_ms = row.start_ms + row.duration_ms
    row.stage = max(pieces, key=lambda piece: min(piece[1], end_ms) - max(piece[0], row.start_ms))[2]
    stretches = [
        (max(start_ms, first_ms), min(stop_ms, last_ms), name)
        for start_ms, stop_ms in row.on_path_ms
        for first_ms, last_ms, name in pieces
        if max(start_ms, first_ms) < min(stop_ms, last_ms)
    ]
    row.on_path_ms = [(start_ms, stop_ms) for start_ms, stop_ms, _ in stretches]
    row.on_path_stages = [name for _, _, name in stretches]


def _culprit(total: StageTimes, ttft: StageTimes, blamed: str | None) -> tuple[str, str] | None:
    """A stage, and the id of the span that took longest within it."""
    if blamed in total.names and total.ms[0, total.names.index(blamed)]:
        times, column = total, total.names.index(blamed)
    else:
        judged = ttft.budgets_ms[-1] is not None and ttft.excess_ms.max(initial=0) > total.excess_ms.max()
        times = ttft if judged else total
        column = int(times.excess_ms.argmax())
        if not times.excess_ms.any():
            return None
    spent_ns: dict[str, float] = defaultdict(float)
    for node, stage, length_ns in staged_path(times.requests[0], times.objective):
        if stage == column:
            spent_ns[node.span.span_id] += length_ns
    return times.names[column], max(spent_ns, key=spent_ns.__getitem__)
