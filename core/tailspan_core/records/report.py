"""Percentiles against budgets, and who overran."""

from datetime import datetime
from typing import Literal

from tailspan_core.records.base import Ms, Record

Status = Literal["ok", "over", "critical", "too_few", "no_data", "no_target"]


class SpanShare(Record):
    service: str
    name: str
    overrun_ms: Ms


class StageReport(Record):
    name: str
    owner: str | None
    budget_ms: Ms | None
    overrun_ms: Ms
    if_fixed_ms: Ms | None = None
    # Percentiles of the stage's own time on the path. They do not add up to the request's.
    p50_ms: Ms | None = None
    p95_ms: Ms | None = None
    p99_ms: Ms | None = None
    over_budget: bool = False
    hint: str | None = None
    spans: list[SpanShare] = []
    examples: list[str] = []


class Segment(Record):
    attribute: str
    value: str
    share_of_slow: float
    share_of_all: float


class Breakdown(Record):
    """Where the requests around one percentile spend their time. The stages add up to `value_ms`."""

    percentile: float
    value_ms: Ms
    stages_ms: dict[str, Ms]


class Percentiles(Record):
    requests: int
    p50_ms: Ms | None = None
    p95_ms: Ms | None = None
    p99_ms: Ms | None = None


class ObjectiveReport(Percentiles):
    status: Status
    percentile: float
    target_ms: Ms | None = None
    value_ms: Ms | None = None
    low_ms: Ms | None = None  # the 95% interval on `value_ms`; null where the sample cannot bound it
    high_ms: Ms | None = None
    overrun_ms: Ms = 0
    share_over_target: float | None = None
    verdict: str = ""
    stages: list[StageReport] = []
    segments: list[Segment] = []
    breakdown: list[Breakdown] = []


class Group(Record):
    attribute: str
    value: str
    total: Percentiles
    ttft: Percentiles | None = None


class InteractionReport(Record):
    name: str
    owner: str | None
    requests: int
    refused: int = 0
    failed: int = 0
    verdict: str = ""
    total: ObjectiveReport
    ttft: ObjectiveReport | None = None
    groups: list[Group] = []
    warnings: list[str] = []


class Report(Record):
    start: datetime | None = None
    end: datetime | None = None
    interactions: list[InteractionReport]
    warnings: list[str] = []
