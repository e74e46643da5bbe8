"""One trace, with its critical path."""

from datetime import datetime

from tailspan_core.records.base import Ms, Record


class PathPart(Record):
    service: str
    name: str
    ms: Ms


class WaterfallRow(Record):
    """Times are offsets from the trace's start."""

    span_id: str
    parent_id: str
    depth: int
    service: str
    name: str
    start_ms: Ms
    duration_ms: Ms
    on_path_ms: list[tuple[Ms, Ms]] = []  # the stretches where the span's own time is on the path
    on_path_stages: list[str] = []  # the stage of each stretch, within a request that has a budget
    stage: str | None = None
    error: bool = False
    first_token_ms: Ms | None = None
    note: str | None = None  # why nobody waited for it, or how its times were corrected
    attributes: dict[str, str] = {}


class StageTime(Record):
    name: str
    owner: str | None
    ms: Ms
    budget_ms: Ms | None
    excess_ms: Ms


class TraceView(Record):
    trace_id: str
    start: datetime | None = None
    spans: int
    duration_ms: Ms
    ttft_ms: Ms | None = None
    critical_path: list[PathPart]
    incomplete: bool = False
    interaction: str | None = None
    stages: list[StageTime] = []
    culprit_stage: str | None = None
    culprit_span_id: str | None = None
    waterfall: list[WaterfallRow] = []
    warnings: list[str] = []


class Traces(Record):
    traces: list[TraceView]
