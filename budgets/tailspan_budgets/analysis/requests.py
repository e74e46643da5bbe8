"""The requests of an interaction."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import cached_property

from tailspan_budgets.analysis.stage_map import StageMap, Staging
from tailspan_budgets.analysis.traces import Trace
from tailspan_budgets.analysis.tree import Tree, build_tree
from tailspan_core.budget import Interaction, Objective, Selector
from tailspan_core.conventions import has_valid_times, sampling_weight
from tailspan_core.spans import NS_PER_MS, Span


class Request:
    def __init__(self, tree: Tree, stage_map: StageMap, incomplete: bool) -> None:
        root = tree.root
        self.tree = tree
        self.trace_id = root.span.trace_id
        self.span_id = root.span.span_id
        self.start_ns = root.start_ns
        self.outcome = tree.outcome
        self.total_ms = root.duration_ns / NS_PER_MS
        self.ttft_ms = None if tree.waited_ns is None else (tree.waited_ns - root.start_ns) / NS_PER_MS
        self.weight = sampling_weight(root.span)
        self.incomplete = incomplete
        self._stage_map = stage_map

    def value_ms(self, objective: Objective) -> float | None:
        """None where the request does not count towards the objective."""
        if self.outcome == "refused":
            return None
        return self.total_ms if objective == "total" else self.ttft_ms

    def cut_ns(self, objective: Objective) -> int | None:
        """The first token, where the objective's path ends there and not at the request's end."""
        return self.tree.token_ns if objective == "ttft" else None

    @cached_property
    def staging(self) -> Staging:
        return self._stage_map.apply(self.tree)

    @cached_property
    def attributes(self) -> dict[str, str]:
        """For each key, the value on the request span, else on its answer, else on its earliest span."""
        tree = self.tree
        others = sorted(tree.nodes[1:], key=lambda node: node.start_ns)
        merged: dict[str, str] = {}
        for node in (*reversed(others), tree.answer or tree.root, tree.root):
            merged |= node.span.resource
            merged |= node.span.attributes
        return merged


def find_requests(traces: Iterable[Trace], interaction: Interaction) -> list[Request]:
    """Refused ones included. A span with impossible times is no request."""
    selector = interaction.request_selector
    return measure(((trace, outermost(trace, selector)) for trace in traces), interaction)


def measure(found: Iterable[tuple[Trace, Sequence[Span]]], interaction: Interaction | None) -> list[Request]:
    """Takes each trace with its request spans."""
    stage_map = StageMap(interaction.stages if interaction else ())
    requests = []
    for trace, spans in found:
        tops = [span for span in spans if has_valid_times(span)]
        adopted = adopt_orphans(trace, tops) if tops and len(trace.tops) > 1 else {}
        taken = {orphan.span_id for orphans in adopted.values() for orphan in orphans}
        for top in tops:
            if top.span_id not in taken:
                orphans = adopted.get(top.span_id, ())
                requests.append(
                    Request(build_tree(trace, top, interaction, orphans), stage_map, bool(orphans))
                )
    return requests


def outermost(trace: Trace, selector: Selector) -> list[Span]:
    found = []
    pending = list(trace.tops)
    for span in pending:
        if selector.selects(span):
            found.append(span)
        else:
            pending.extend(trace.children.get(span.span_id, ()))
    return found


def adopt_orphans(trace: Trace, requests: Sequence[Span]) -> dict[str, list[Span]]:
    """For each request's span id, the spans that began during it and whose parent never arrived."""
    request_ids = {request.span_id for request in requests}
    rooted = len(trace.orphans) < len(trace.tops)
    root = trace.root

    def is_fragment(top: Span) -> bool:
        # Calls that a client without tracing made side by side share a trace and a missing parent.
        if top is root or (top.kind == "Server" and not rooted and top.parent_id == root.parent_id):
            return False
        if top.span_id in request_ids:
            return top.kind != "Server" and top.name != root.name
        return request_ids.isdisjoint(span.span_id for span in trace.subtree(top))

    fragments = [top for top in trace.orphans if is_fragment(top)]
    fragment_ids = {fragment.span_id for fragment in fragments}
    hosts = sorted((span for span in requests if span.span_id not in fragment_ids), key=_start_ns)
    adopted: dict[str, list[Span]] = {}
    for fragment in fragments:
        position = bisect_right(hosts, fragment.start_ns, key=_start_ns)
        if position and fragment.start_ns < hosts[position - 1].end_ns:
            adopted.setdefault(hosts[position - 1].span_id, []).append(fragment)
    return adopted


def _start_ns(span: Span) -> int:
    return span.start_ns
