"""What got slower between two sets of traces."""

from pydantic import Field

from tailspan_core.records.base import Ms, Record


class Suspect(Record):
    """A service, and the span of it that grew most. The times are that span's, on the critical path."""

    service: str
    span: str
    baseline_ms: Ms
    current_ms: Ms
    percentile: int = 50  # of the two times: the lowest that shows the growth
    call: str | None = None  # `caller -> callee`, where the time is spent between two services
    growth_ms: Ms = 0  # the whole service's, as a mean over the requests that use it
    requests: int = 0  # the current requests that use the service
    confident: bool = False  # more than chance explains, and enough to matter


class Side(Record):
    requests: int
    p50_ms: Ms
    p99_ms: Ms


class Comparison(Record):
    suspects: list[Suspect]  # most suspect first
    verdict: str = ""
    baseline: Side | None = None
    current: Side | None = None
    notes: list[str] = Field(default_factory=list)
