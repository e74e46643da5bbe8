"""Loose spans, put together into traces."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from tailspan_core.conventions import has_valid_times
from tailspan_core.spans import Span


@dataclass(slots=True)
class Trace:
    """Each span once. Every list is in order of start, whatever order the spans came in."""

    trace_id: str
    spans: list[Span]
    tops: list[Span]  # roots, spans whose parent never arrived, and one span of each cycle
    children: dict[str, list[Span]]
    repeated: int

    @property
    def root(self) -> Span:
        """The longest true root, or failing that the longest span without a parent here."""
        return max(
            self.tops, key=lambda top: (has_valid_times(top), not top.parent_id, top.end_ns - top.start_ns)
        )

    @property
    def orphans(self) -> list[Span]:
        return [top for top in self.tops if top.parent_id]

    def subtree(self, top: Span) -> Iterator[Span]:
        pending = [top]
        while pending:
            span = pending.pop()
            yield span
            pending.extend(self.children.get(span.span_id, ()))


def assemble(spans: Iterable[Span]) -> list[Trace]:
    """In order of start."""
    by_trace: dict[str, list[Span]] = defaultdict(list)
    for span in spans:
        by_trace[span.trace_id].append(span)
    traces = [_assemble_one(trace_id, members) for trace_id, members in by_trace.items()]
    return sorted(traces, key=lambda trace: (trace.spans[0].start_ns, trace.trace_id))


def _assemble_one(trace_id: str, members: list[Span]) -> Trace:
    by_id = {span.span_id: span for span in members}
    if len(by_id) < len(members):
        by_id = {span.span_id: span for span in sorted(members, key=_completeness)}
    spans = sorted(by_id.values(), key=_start_order)
    trace = Trace(trace_id, spans, [], {}, len(members) - len(spans))
    parents_first = True
    for span in spans:
        if span.parent_id in by_id:
            trace.children.setdefault(span.parent_id, []).append(span)
            parents_first = parents_first and span.span_id not in trace.children
        else:
            trace.tops.append(span)
    if not parents_first:
        _break_cycles(trace, by_id)
    return trace


def _break_cycles(trace: Trace, by_id: dict[str, Span]) -> None:
    reached = _ids_below(trace, trace.tops)
    for span in trace.spans:
        if span.span_id in reached:
            continue
        climbed: dict[str, int] = {}
        span_id = span.span_id
        while span_id not in climbed:
            climbed[span_id] = len(climbed)
            span_id = by_id[span_id].parent_id
        top = min((by_id[member] for member in list(climbed)[climbed[span_id] :]), key=_start_order)
        trace.children[top.parent_id] = [child for child in trace.children[top.parent_id] if child is not top]
        trace.tops.append(top)
        reached |= _ids_below(trace, [top])
    trace.tops.sort(key=_start_order)


def _ids_below(trace: Trace, tops: Sequence[Span]) -> set[str]:
    return {span.span_id for top in tops for span in trace.subtree(top)}


def _start_order(span: Span) -> tuple[int, int, str]:
    return span.start_ns, -span.end_ns, span.span_id


def _completeness(span: Span) -> tuple[int, int, int, str, str, str]:
    """Of two copies that differ, the one that ends later is kept."""
    return span.end_ns, -span.start_ns, len(span.attributes), span.parent_id, span.service, span.name
