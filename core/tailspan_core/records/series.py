"""One interaction in detail: over time, request by request, and what the gateway saved."""

from datetime import datetime

from tailspan_core.records.base import Ms, Record
from tailspan_core.records.report import Percentiles


class Point(Record):
    start: datetime
    total: Percentiles
    ttft: Percentiles | None = None
    # Where the requests nearest the budget's percentile spend their time. The stages add up to it.
    total_stages_ms: dict[str, Ms] = {}
    ttft_stages_ms: dict[str, Ms] = {}


class Series(Record):
    interaction: str
    step_s: float
    points: list[Point]


class SlowRequest(Record):
    trace_id: str
    start: datetime
    total_ms: Ms
    ttft_ms: Ms | None = None
    outcome: str = "ok"
    stage: str | None = None  # the one furthest past its budget
    context: dict[str, str] = {}


class SlowRequests(Record):
    above_ms: Ms | None
    requests: list[SlowRequest]


class Savings(Record):
    requests: int
    cache_hits: int = 0
    cache_saved_ms: Ms = 0
    hedges: int = 0
    hedges_won: int = 0
    hedge_saved_ms: Ms = 0
    routed: int = 0  # answered by a tier below the largest
    routing_saved_ms: Ms = 0
    input_tokens: int = 0
    cached_input_tokens: int = 0
