"""Fetches traces for the analysis, within a number of spans."""

import random
from collections.abc import Collection, Iterable
from typing import NamedTuple

from tailspan_budgets.analysis.requests import Request, find_requests
from tailspan_budgets.analysis.traces import Trace, assemble
from tailspan_core.spans import Span
from tailspan_core.store import Store
from tailspan_core.store.activity import sample_traces
from tailspan_core.store.requests.figures import RequestKey
from tailspan_core.store.requests.scope import Scope
from tailspan_core.store.traces import MAX_TRACE_SPANS, Arrivals, KeyedSpans, read_traces, trace_sizes
from tailspan_core.windows import Window


class Fetched(NamedTuple):
    traces: list[Trace]
    requests: dict[RequestKey, Request | None]  # None where the analysis does not take the span for a request


def fetch_requests(store: Store, scope: Scope, keys: Iterable[RequestKey], max_spans: int) -> Fetched:
    """Where the traces hold too many spans, a random part of them."""
    wanted = set(keys)
    span_keys, fetched_spans = _fetch_spans(
        store, {key.trace_key for key in wanted}, scope.arrivals, max_spans
    )
    traces, spans = assemble(fetched_spans), dict(zip(span_keys, fetched_spans, strict=True))
    found = {(each.trace_id, each.span_id): each for each in find_requests(traces, scope.interaction)}
    fetched = ((key, spans[key.span_key]) for key in sorted(wanted) if key.span_key in spans)
    return Fetched(traces, {key: found.get((span.trace_id, span.span_id)) for key, span in fetched})


def fetch_traffic(store: Store, window: Window, max_spans: int) -> list[Span]:
    """A uniform sample of the window's traces."""
    keys, arrivals = sample_traces(store, window, max_spans // 2)
    return _fetch_spans(store, keys, arrivals, max_spans).spans


def _fetch_spans(store: Store, trace_keys: Collection[int], arrivals: Arrivals, max_spans: int) -> KeyedSpans:
    if not trace_keys:
        return KeyedSpans([], [])
    spans = read_traces(store, trace_keys, arrivals, max_spans)
    if spans is None:
        kept = _thinned(trace_sizes(store, trace_keys, arrivals), max_spans)
        spans = read_traces(store, kept, arrivals, max_spans + MAX_TRACE_SPANS) if kept else None
    return spans or KeyedSpans([], [])


def _thinned(sizes: dict[int, int], max_spans: int) -> list[int]:
    keys = sorted(key for key, size in sizes.items() if size <= MAX_TRACE_SPANS)
    random.Random(0).shuffle(keys)
    spans = 0
    for count, key in enumerate(keys, 1):
        spans += sizes[key]
        if spans >= max_spans:
            return keys[:count]
    return keys
