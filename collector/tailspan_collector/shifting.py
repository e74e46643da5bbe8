"""Moves traces in time, so that a saved file shows up in a dashboard's last hour."""

import contextlib
from dataclasses import replace
from datetime import timedelta
from typing import Final

from tailspan_collector.formats.values import MAX_TIME_NS
from tailspan_core.conventions import FIRST_TOKEN_INSTANT, has_valid_times
from tailspan_core.errors import InputError
from tailspan_core.spans import Span
from tailspan_core.windows import format_instant, parse_instant

ORIGINAL_TRACE_ID: Final = "tailspan.original_trace_id"


def shifted(span: Span, by_ns: int) -> Span:
    """A copy under a new trace id, or the store would take it for a repeat of the original."""
    attributes = {**span.attributes, ORIGINAL_TRACE_ID: span.trace_id}
    if instant := attributes.get(FIRST_TOKEN_INSTANT):
        with contextlib.suppress(InputError, OverflowError):
            moved = parse_instant(instant.strip('"\\')) + timedelta(microseconds=by_ns // 1000)
            attributes[FIRST_TOKEN_INSTANT] = format_instant(moved)
    return replace(
        span,
        trace_id=_new_id(span.trace_id, by_ns),
        start_ns=_moved(span.start_ns, by_ns),
        end_ns=_moved(span.end_ns, by_ns) if has_valid_times(span) else 0,
        attributes=attributes,
        events=[event._replace(time_ns=_moved(event.time_ns, by_ns)) for event in span.events],
        links=[link._replace(trace_id=_new_id(link.trace_id, by_ns)) for link in span.links],
    )


def _moved(time_ns: int, by_ns: int) -> int:
    return min(max(time_ns + by_ns, 0), MAX_TIME_NS)


def _new_id(trace_id: str, by_ns: int) -> str:
    """Only the upper half changes, since samplers take their randomness from the lower."""
    return trace_id and f"{int(trace_id[:16], 16) ^ by_ns % 2**64:016x}{trace_id[16:]}"
