"""Each request's critical path as time by operation, with a client's waiting told apart from its work."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from tailspan_budgets.analysis.critical_path import critical_path
from tailspan_budgets.analysis.entries import without_ids
from tailspan_budgets.analysis.nodes import Node
from tailspan_budgets.analysis.traces import Trace
from tailspan_budgets.analysis.tree import Tree, build_tree
from tailspan_core.conventions import has_valid_times, sampling_weight
from tailspan_core.spans import NS_PER_MS, Span


class Operation(NamedTuple):
    """With a callee, the time is spent outside the callee's own span: in the network, or in a queue."""

    service: str
    span: str
    callee: str = ""
    callee_span: str = ""


@dataclass(slots=True)
class Request:
    entry: Operation
    weight: float
    duration_ms: float
    times_ms: dict[Operation, float]  # 0 for an operation that ran off the path
    calls: dict[Operation, int]


class Charger:
    """Learns whom each client span calls, so that a call whose server span is missing is charged alike."""

    def __init__(self, traces: Iterable[Trace]) -> None:
        self._name = cache(without_ids)
        seen: dict[Operation, set[Operation]] = defaultdict(set)
        for trace in traces:
            by_id = {span.span_id: span for span in trace.spans}
            for span_id, children in trace.children.items():
                span = by_id[span_id]
                if children and _is_call(span, by_id.get(span.parent_id), children):
                    seen[self._own(span)].add(self._call(span, children[-1]))
        self._usual_calls = {own: calls.pop() for own, calls in seen.items() if len(calls) == 1}

    def requests(self, traces: Iterable[Trace]) -> list[Request]:
        """One for each trace whose root has sound times."""
        return [
            self._request(build_tree(trace, root)) for trace in traces if has_valid_times(root := trace.root)
        ]

    def _request(self, tree: Tree) -> Request:
        operations = [self._operation(node) for node in tree.nodes]
        times_ms, calls = dict.fromkeys(operations, 0.0), dict.fromkeys(operations, 0)
        for operation in operations:
            calls[operation] += 1
        for node, start_ns, end_ns in critical_path(tree):
            times_ms[operations[node.index]] += (end_ns - start_ns) / NS_PER_MS
        root = tree.root
        return Request(
            self._own(root.span), sampling_weight(root.span), root.duration_ns / NS_PER_MS, times_ms, calls
        )

    def _operation(self, node: Node) -> Operation:
        own = self._own(node.span)
        if not node.children:
            return self._usual_calls.get(own, own)
        children = [child.span for child in node.children]
        calling = _is_call(node.span, node.parent.span if node.parent else None, children)
        return self._call(node.span, children[-1]) if calling else own

    def _own(self, span: Span) -> Operation:
        return Operation(span.service, self._name(span.name))

    def _call(self, client: Span, server: Span) -> Operation:
        return Operation(client.service, self._name(client.name), server.service, self._name(server.name))


def _is_call(span: Span, parent: Span | None, children: Sequence[Span]) -> bool:
    callee = children[0].service
    if callee == span.service or any(
        child.service != callee or child.kind == "Consumer" for child in children
    ):
        return False
    if span.kind != "Unspecified":
        return span.kind == "Client"
    # With no kind to go by: the span at which a request enters a service is doing that service's work.
    return len(children) == 1 and parent is not None and parent.service == span.service
