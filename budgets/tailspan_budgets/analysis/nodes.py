"""The spans of one request as a tree, on one clock."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from tailspan_budgets.analysis.traces import Trace
from tailspan_core import names
from tailspan_core.conventions import SERVING_SHARE, delay_ns, first_token_ns, has_valid_times, is_model_call
from tailspan_core.spans import Span

NotWaited = Literal["consumer", "lost", "outlives", "listener", "invalid"]

_WRAPPER_SHARE = 0.9
_NO_KIND = ("Unspecified", "Internal")


@dataclass(slots=True, eq=False)
class Node:
    """`start_ns` and `end_ns` are the span's, corrected for skew and for how long it was waited for."""

    span: Span
    parent: "Node | None"
    index: int
    start_ns: int
    end_ns: int
    skew_ns: int = 0
    children: list["Node"] = field(default_factory=list)
    not_waited: NotWaited | None = None
    is_model: bool = False
    reports_token: bool = False
    token_ns: int | None = None  # its own first token, or that of a call beneath it
    server_phases_ns: tuple[int, int, int] | None = None  # queue's start, prefill's start, prefill's end
    overtaken: bool = False  # an attempt that was waited for only until the next one started
    holds_model: bool = False
    holds_answer: bool = False

    @property
    def duration_ns(self) -> int:
        return self.end_ns - self.start_ns


def grow(trace: Trace, top: Span, orphans: Sequence[Span] = ()) -> list[Node]:
    """The nodes beneath `top`, parents first, with `orphans` hung where their time suggests."""
    adopted = _place(trace, top, orphans) if orphans else {}
    nodes = [_node(top, None, 0)]
    for parent in nodes:
        spans = trace.children.get(parent.span.span_id, ())
        if parent.span.span_id in adopted:
            spans = [*spans, *adopted[parent.span.span_id]]
        for span in spans:
            child = _node(span, parent, len(nodes))
            parent.children.append(child)
            nodes.append(child)
        if len(spans) > 1:
            parent.children.sort(key=lambda child: child.start_ns)
    return nodes


def _node(span: Span, parent: Node | None, index: int) -> Node:
    if not has_valid_times(span):
        # Its children may be sound, so it stands in for its parent and takes no time of its own.
        start_ns, end_ns = (parent.start_ns, parent.end_ns) if parent else (span.start_ns, span.start_ns)
        return Node(span, parent, index, start_ns, end_ns, not_waited="invalid")
    skew_ns = _skew_ns(span, parent) if parent else 0
    node = Node(span, parent, index, span.start_ns + skew_ns, span.end_ns + skew_ns, skew_ns)
    if parent and span.kind == "Consumer":
        node.not_waited = "consumer"
    token_ns = first_token_ns(span)
    if token_ns is not None:
        node.reports_token, node.token_ns = True, token_ns + skew_ns
    if (token_ns is not None and names.FIRST_OUTPUT_S not in span.attributes) or is_model_call(span):
        node.is_model = True
        queue_ns, prefill_ns = delay_ns(span, names.SERVER_QUEUE_S), delay_ns(span, names.SERVER_PREFILL_S)
        if queue_ns or prefill_ns:
            queued_ns = node.start_ns + (queue_ns or 0)
            node.server_phases_ns = node.start_ns, queued_ns, queued_ns + (prefill_ns or 0)
    return node


def _skew_ns(span: Span, parent: Node) -> int:
    """What to add to the span's times. A correction carries on to the spans beneath."""
    remote = span.service != parent.span.service
    if span.kind == "Server":
        calling = parent.span.kind == "Client"
        serving = calling or remote
    else:
        serving = calling = remote and _is_displaced_server(span, parent)
    if not serving or parent.not_waited == "invalid":
        return parent.skew_ns
    for skew_ns in (0, parent.skew_ns):
        if parent.start_ns <= span.start_ns + skew_ns and span.end_ns + skew_ns <= parent.end_ns:
            return skew_ns
    early_ns = parent.start_ns - span.start_ns
    slack_ns = parent.duration_ns - (span.end_ns - span.start_ns)
    if slack_ns >= 0 and (calling or early_ns > 0):
        return early_ns + slack_ns // 2
    # Too long to fit, as when a client span ends with the headers. It still began during the call.
    began_outside = early_ns > 0 or (calling and span.start_ns > parent.end_ns)
    return early_ns if began_outside else 0


def _is_displaced_server(span: Span, parent: Node) -> bool:
    """Without kinds: as long as a server beneath its client, but begun outside it. A late end is no proof."""
    return (
        span.kind in _NO_KIND
        and parent.span.kind in (*_NO_KIND, "Client")
        and not parent.start_ns <= span.start_ns + parent.skew_ns <= parent.end_ns
        and SERVING_SHARE * parent.duration_ns <= span.end_ns - span.start_ns <= parent.duration_ns
    )


def _place(trace: Trace, top: Span, orphans: Sequence[Span]) -> dict[str, list[Span]]:
    """An orphan goes beneath the innermost span that wraps nearly all of the request."""
    least_ns = _WRAPPER_SHARE * (top.end_ns - top.start_ns)
    inner = top
    while wrappers := [
        child
        for child in trace.children.get(inner.span_id, ())
        if child.span_id in trace.children
        and child.end_ns - child.start_ns >= least_ns
        and not is_model_call(child)
    ]:
        inner = wrappers[0]
    placed: dict[str, list[Span]] = {}
    for orphan in orphans:
        inside = inner.start_ns <= orphan.start_ns and orphan.end_ns <= inner.end_ns
        placed.setdefault((inner if inside else top).span_id, []).append(orphan)
    return placed
