"""Alerts, their deliveries and silences."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from tailspan_core.budget import Name, Objective
from tailspan_core.durations import Duration
from tailspan_core.records.base import Ms, Record
from tailspan_core.records.budgets import Change
from tailspan_core.records.report import Segment

# Where several fire for one incident, the first listed announces it.
Rule = Literal["p99", "burn_1h", "burn_6h", "burn_1d", "burn_3d", "no_data", "cache_errors"]
Severity = Literal["page", "ticket"]
Event = Literal["firing", "resolved"]


class Delivery(Record):
    """One message to one receiver. While `pending` with an `error`, it is being retried."""

    receiver: str
    event: Event
    state: Literal["pending", "delivered", "failed"] = "pending"
    queued_at: datetime
    attempts: int = 0
    last_attempt_at: datetime | None = None
    error: str | None = None


class Finding(Record):
    """What was seen and who is to blame, as it stood when the alert fired."""

    summary: str
    value_ms: Ms | None = None
    target_ms: Ms | None = None
    requests: int = 0
    burn_rate: float | None = None
    stage: str | None = None
    owner: str | None = None
    segment: Segment | None = None
    interaction_owner: str | None = None
    window_start: datetime
    window_end: datetime
    url: str


class Alert(Finding):
    id: str
    status: Literal["pending", "firing", "resolved"]
    severity: Severity
    interaction: str
    objective: Objective | None
    rule: Rule
    since: datetime
    fired_at: datetime | None = None
    clear_since: datetime | None = None
    resolved_at: datetime | None = None
    resolution: str | None = None
    covered_by: str | None = Field(default=None, description="The alert that announced the same incident.")
    silenced_until: datetime | None = None
    deliveries: list[Delivery] = []


class NewSilence(Change):
    """A key that is left out matches every alert."""

    interaction: Name | None = None
    rule: Rule | None = None
    duration: Duration


class Silence(Record):
    id: str
    interaction: str | None = None
    rule: Rule | None = None
    until: datetime
    author: str
    reason: str

    def matches(self, alert: Alert) -> bool:
        return self.interaction in (None, alert.interaction) and self.rule in (None, alert.rule)


class Alerts(Record):
    alerts: list[Alert] = Field(description="Firing, then pending; pages first.")
    resolved: list[Alert] = Field(default=[], description="Newest first.")
    silences: list[Silence] = []
