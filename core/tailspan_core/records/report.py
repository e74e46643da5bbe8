"""Percentiles against budgets, and who overran."""

from datetime import datetime
from typing import Literal

from tailspan_core.budget import Objective
from tailspan_core.records.base import Ms, Record
from tailspan_core.sections import Percentile

Status = Literal["ok", "over", "critical", "too_few", "no_data", "no_target"]
_BY_URGENCY: tuple[Status, ...] = ("no_target", "ok", "no_data", "too_few", "over", "critical")


class SpanShare(Record):
    service: str
    name: str
    overrun_ms: Ms
    tail_ms: Ms = 0
    mean_ms: Ms = 0  # its time on the path of a slow request


class StageReport(Record):
    name: str
    owner: str | None
    budget_ms: Ms | None
    overrun_ms: Ms
    if_fixed_ms: Ms | None = None
    tail_ms: Ms = 0  # where nothing is overrun: the stage's share of the rise from `p50_ms`
    value_ms: Ms | None = None  # its time in the requests around the budget's percentile
    # Percentiles of the stage's own time on the path. They do not add up to the request's.
    p50_ms: Ms | None = None
    p95_ms: Ms | None = None
    p99_ms: Ms | None = None
    over_budget: bool = False
    hint: str | None = None
    spans: list[SpanShare] = []
    examples: list[str] = []  # trace ids: the typical ones, then the worst
    worst_example: str | None = None


class Segment(Record):
    attribute: str
    value: str
    share_of_slow: float
    share_of_all: float
    service: str | None = None  # set where the value is that of a service that the request called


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
    percentile: Percentile
    estimated_requests: float | None = None  # before sampling, by the weights in the traces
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

    @property
    def urgency(self) -> tuple[int, float]:
        """Sorts from the healthiest to the worst."""
        return _BY_URGENCY.index(self.status), (self.value_ms or 0) / self.target_ms if self.target_ms else 0

    @property
    def culprit(self) -> StageReport | None:
        return self.stages[0] if self.stages and self.stages[0].overrun_ms > 0 else None


class Group(Record):
    attribute: str
    value: str
    total: Percentiles
    ttft: Percentiles | None = None


class InteractionReport(Record):
    name: str
    owner: str | None
    requests: int  # with the refused ones, which the objectives leave out
    refused: int = 0
    failed: int = 0
    verdict: str = ""
    total: ObjectiveReport
    ttft: ObjectiveReport | None = None
    groups: list[Group] = []
    warnings: list[str] = []

    @property
    def objectives(self) -> dict[Objective, ObjectiveReport]:
        return {"total": self.total} if self.ttft is None else {"total": self.total, "ttft": self.ttft}

    @property
    def worst(self) -> ObjectiveReport:
        """The objective that most needs attention."""
        return max(self.objectives.values(), key=lambda objective: objective.urgency)


class Report(Record):
    start: datetime | None = None
    end: datetime | None = None
    interactions: list[InteractionReport]
    warnings: list[str] = []
