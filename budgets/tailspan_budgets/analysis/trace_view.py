"""One trace as a waterfall, with its critical path and, given a budget, its culprit."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from tailspan_budgets.analysis.attribute_kinds import MAX_SHOWN_CHARACTERS, is_private
from tailspan_budgets.analysis.critical_path import Stretch, critical_path
from tailspan_budgets.analysis.findings import data_warnings
from tailspan_budgets.analysis.nodes import Node, NotWaited
from tailspan_budgets.analysis.requests import adopt_orphans, find_requests
from tailspan_budgets.analysis.trace_stages import add_stages
from tailspan_budgets.analysis.traces import Trace, assemble
from tailspan_budgets.analysis.tree import Tree, build_tree
from tailspan_core.budget import Budget, Interaction
from tailspan_core.conventions import has_valid_times
from tailspan_core.records.trace import PathPart, TraceView, WaterfallRow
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
    spans: Iterable[Span],
    budget: Budget | None = None,
    interaction: str | None = None,
    stage: str | None = None,
) -> list[TraceView]:
    """In order of start. Stages are those of the named interaction, or else of the first that matches.

    The culprit is in the named stage, or else in the one furthest past its budget.
    """
    interactions = sorted(budget.interactions if budget else (), key=lambda each: each.name != interaction)
    return [_view(trace, interactions, stage) for trace in assemble(spans)]


def _view(trace: Trace, interactions: Sequence[Interaction], stage: str | None) -> TraceView:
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
        add_stages(view, max(served, key=lambda request: request.total_ms), interaction, stage)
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
        direction = "behind" if node.skew_ns > 0 else "ahead"
        return f"clock {format_ms(abs(node.skew_ns) / NS_PER_MS)} {direction}, corrected"
    if node.end_ns > node.span.end_ns + node.skew_ns:
        return "counted until its model call ends"
    return None
