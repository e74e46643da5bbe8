"""The cache tuner's reads: its evidence, which arrives as spans, and its policies."""

from typing import NamedTuple

from tailspan_core import names
from tailspan_core.store.connection import Store


class EvidenceSpan(NamedTuple):
    start_ns: int
    id: str
    attributes: dict[str, str]


def read_evidence(store: Store, start_ns: int, end_ns: int, *, each: int, most: int) -> list[EvidenceSpan]:
    """Oldest first: the newest `each` spans of every interaction and source, and `most` in all."""
    rows = store.scan(
        """
        SELECT StartNs, toString(SpanKey), SpanAttributes FROM span_times
        WHERE Generates = false AND ServiceName = {service:String} AND SpanName = {span:String}
            AND StartNs >= {start:UInt64} AND StartNs < {end:UInt64}
        ORDER BY StartNs DESC
        LIMIT {each:UInt32} BY SpanAttributes[{interaction:String}], SpanAttributes[{source:String}]
        LIMIT {most:UInt32}
        """,
        {
            "service": names.GATEWAY_SERVICE,
            "span": names.CACHE_CHECK_SPAN,
            "interaction": names.CACHE_INTERACTION,
            "source": names.CACHE_SOURCE,
            "start": start_ns,
            "end": end_ns,
            "each": each,
            "most": most,
        },
    )
    return [EvidenceSpan(*row) for row in reversed(rows)]


def newest_revisions(store: Store, prefix: str) -> dict[str, int]:
    """The newest number of each series whose name starts with `prefix`, by the rest of its name."""
    rows = store.query(
        "SELECT Series, max(Number) FROM revisions WHERE startsWith(Series, {prefix:String}) GROUP BY Series",
        {"prefix": prefix},
    )
    return {series.removeprefix(prefix): int(number) for series, number in rows}
