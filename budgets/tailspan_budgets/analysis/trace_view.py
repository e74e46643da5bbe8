"""One trace as a waterfall, with its critical path and, given a budget, its culprit."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from tailspan_budgets.analysis.attribute_kinds import MAX_SHOWN_CHARACTERS, is_private
from tailspan_budgets.analysis.critical_path import Stretch, critical_path
from tailspan_budgets.analysis.findings import data_warnings
from tailspan_budgets.analysis.nodes import Node, NotWaited
from tailspan_budgets.analysis.requests import Request, adopt_orphans, find_requests
from tailspan_budgets.analysis.stage_times import stage_times, staged_path
from tailspan_budgets.analysis.traces import Trace, assemble
from tailspan_budgets.analysis.tree import Tree, build_tree
from tailspan_core.budget import OBJECTIVES, Budget, Interaction
from tailspan_core.conventions import has_valid_times
from tailspan_core.records.trace import PathPart, StageTime, TraceView, WaterfallRow
from tailspan_core.spans import NS_PER_MS, Span
from tailspan_core.windows import from_ns
from tailspan_core.wording import format_ms

_NOT_WAITED: dict[NotWaited, str] = {
    "consumer": "a consumer, not waited for",
    "lost": "lost to another attempt",
    "outlives": "outlives its parent, not waited for",
    "listener": "only listens for a disconnect",
    "invalid": "invalid times",
}


def trace_views(
    spans: Iterable[Span], budget: Budget | None = None, interaction: str | None = None
) -> list[TraceView]:
    """In order of start. Stages are those of the named interaction, or else of the first that matches."""
    interactions = sorted(budget.interactions if budget else (), key=lambda each: each.name != interaction)
    return [_view(trace, interactions) for trace in assemble(spans)]


def _view(trace: Trace, interactions: Sequence[Interaction]) -> TraceView:
    matches = ((each, requests) for each in interactions if (requests := find_requests([trace], each)))
    interaction, requests = next(matches, (None, []))
    root = trace.root
    orphans = adopt_orphans(trace, [root]).get(root.span_id, [])
    tree = build_tree(trace, root, interaction, orphans)
    placed = {span.span_id for span in (root, *orphans)}
    trees = [tree, *(build_tree(trace, top) for top in trace.tops if top.span_id not in placed)]
    origin_ns = tree.root.start_ns
    path = sorted(critical_path(tree), key=lambda stretch: stretch.start_ns)
    own_ns: Counter[tuple[str, str]] = Counter()
    for node, start_ns, end_ns in path:
        own_ns[node.span.service, node.span.name] += end_ns - start_ns
    view = TraceView(
        trace_id=trace.trace_id,
        start=from_ns(origin_ns),
        spans=len(trace.spans),
        duration_ms=tree.root.duration_ns / NS_PER_MS,
        ttft_ms=None if tree.token_ns is None else (tree.token_ns - origin_ns) / NS_PER_MS,
        critical_path=[
            PathPart(service=key[0], name=key[1], ms=ns / NS_PER_MS) for key, ns in own_ns.items()
        ],
        incomplete=bool(trace.orphans),
        waterfall=_waterfall(trees, path),
        warnings=list(data_warnings([trace])),
    )
    served = [request for request in requests if request.outcome != "refused"]
    if interaction is not None and served:
        _judge(view, max(served, key=lambda request: request.total_ms), interaction)
    return view


def _waterfall(trees: Sequence[Tree], path: Sequence[Stretch]) -> list[WaterfallRow]:
    origin_ns = trees[0].root.start_ns

    def offset_ms(time_ns: int) -> float:
        return (time_ns - origin_ns) / NS_PER_MS

    on_path = defaultdict(list)
    for node, start_ns, end_ns in path:
        on_path[node].append((offset_ms(start_ns), offset_ms(end_ns)))
    keys = {key for tree in trees for node in tree.nodes for key in node.span.attributes}
    shown = {key for key in keys if not is_private(key)}
    rows = []
    for node, depth in _depth_first(trees):
        span, sound = node.span, has_valid_times(node.span)
        row = WaterfallRow(
            span_id=span.span_id,
            parent_id=span.parent_id,
            depth=depth,
            service=span.service,
            name=span.name,
            start_ms=offset_ms(node.start_ns),
            duration_ms=(span.end_ns - span.start_ns) / NS_PER_MS if sound else 0,
            on_path_ms=on_path.get(node, []),
            error=span.status == "Error",
            first_token_ms=offset_ms(node.token_ns) if node.reports_token and node.token_ns else None,
            note=_note(node) if sound else _NOT_WAITED["invalid"],
            attributes={
                key: value[:MAX_SHOWN_CHARACTERS] for key, value in span.attributes.items() if key in shown
            },
        )
        rows.append(row)
    return rows


def _depth_first(trees: Sequence[Tree]) -> Iterator[tuple[Node, int]]:
    pending = [(tree.root, 0) for tree in reversed(trees)]
    while pending:
        node, depth = pending.pop()
        yield node, depth
        pending += ((child, depth + 1) for child in reversed(node.children))


def _note(node: Node) -> str | None:
    if node.not_waited:
        return _NOT_WAITED[node.not_waited]
    if node.overtaken:
        return "waited for until the next attempt"
    if node.span.parent_id != (node.parent.span.span_id if node.parent else ""):
        return "its parent is missing"
    if node.parent and node.skew_ns and node.skew_ns != node.parent.skew_ns:
        return f"clock {format_ms(abs(node.skew_ns) / NS_PER_MS)} {'behind' if node.skew_ns > 0 else 'ahead'}, corrected"
    if node.end_ns > node.span.end_ns + node.skew_ns:
        return "counted until its model call ends"
    return None


def _judge(view: TraceView, request: Request, interaction: Interaction) -> None:
    """Adds the stages, and selects the span that took longest within the stage furthest past its budget."""
    by_objective = {objective: stage_times([request], interaction, objective) for objective in OBJECTIVES}
    total = by_objective["total"]
    owners = [*(stage.owner for stage in interaction.stages), interaction.owner]
    view.interaction = interaction.name
    view.stages = [
        StageTime(name=name, owner=owner, budget_ms=budget_ms, ms=ms, excess_ms=excess_ms)
        for name, owner, budget_ms, ms, excess_ms in zip(
            total.names, owners, total.budgets_ms, total.ms[0], total.excess_ms[0], strict=True
        )
    ]
    stage_of = {node.span.span_id: total.names[_main_stage(request, node)] for node in request.tree.nodes}
    for row in view.waterfall:
        row.stage = stage_of.get(row.span_id)
    worst = max(by_objective.values(), key=lambda times: times.excess_ms.max(initial=0))
    if worst.excess_ms.any():
        culprit = worst.excess_ms.argmax()
        spent_ns: dict[str, float] = defaultdict(float)
        for node, stage, length_ns in staged_path(request, worst.objective):
            spent_ns[node.span.span_id] += length_ns * (stage == culprit)
        view.culprit_span_id = max(spent_ns, key=spent_ns.__getitem__)
        view.culprit_stage = worst.names[culprit]
        for row in view.waterfall:
            if row.span_id == view.culprit_span_id:
                row.stage = view.culprit_stage


def _main_stage(request: Request, node: Node) -> int:
    timeline = request.staging.timelines[node.index]
    return max(timeline, key=lambda piece: min(piece[1], node.end_ns) - max(piece[0], node.start_ns))[2]
