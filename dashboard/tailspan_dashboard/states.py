"""How each state looks. It always has a word and an icon, and only a measured pass is green."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Literal, NamedTuple

from tailspan_core.budget import Objective
from tailspan_core.records.cache import CacheTuning
from tailspan_core.records.report import InteractionReport, Status
from tailspan_core.records.status import ServiceStatus
from tailspan_dashboard import units

Tone = Literal["good", "warn", "bad", "unknown", "info"]

OBJECTIVE_LABELS: Mapping[Objective, str] = {"ttft": "First token", "total": "Total time"}
_FRESH_FOR = timedelta(minutes=5)


class Look(NamedTuple):
    label: str
    tone: Tone
    icon: str


STATUSES: Mapping[Status, Look] = {
    "critical": Look("Critical", "bad", "error"),
    "over": Look("Over budget", "warn", "warning"),
    "no_data": Look("No data", "unknown", "block"),
    "too_few": Look("Too few requests", "unknown", "help"),
    "ok": Look("Within budget", "good", "check_circle"),
    "no_target": Look("No target", "unknown", "remove"),
}
ALERTS: Mapping[str, Look] = {
    "page": Look("Paging", "bad", "notifications_active"),
    "ticket": Look("Ticket", "warn", "notifications"),
    "pending": Look("Pending", "unknown", "schedule"),
    "resolved": Look("Resolved", "unknown", "check"),
}
API_DOWN = Look("API down", "bad", "cloud_off")
CULPRIT = Look("Culprit", "bad", "my_location")
FAILED = Look("Error", "warn", "warning")


def freshness(status: ServiceStatus) -> Look:
    if status.newest_span_at is None:
        return Look("No spans yet", "unknown", "block")
    age = status.now - status.newest_span_at
    if age > _FRESH_FOR:
        return Look(f"No spans for {units.age(age)}", "warn", "warning")
    return Look(f"Last span {units.age(age)} ago", "info", "sensors")


def worst_objective(interaction: InteractionReport) -> Objective:
    return next(name for name, objective in interaction.objectives.items() if objective is interaction.worst)


def worst_first(interactions: list[InteractionReport]) -> list[InteractionReport]:
    return sorted(interactions, key=lambda interaction: interaction.worst.urgency, reverse=True)


def error_budget_left(interaction: InteractionReport) -> float | None:
    """A p99 target lets 1% of requests run over. This is the part of that allowance still unspent."""
    left = [
        1 - objective.share_over_target / (1 - objective.percentile / 100)
        for objective in interaction.objectives.values()
        if objective.share_over_target is not None and objective.percentile < 100
    ]
    return min(left, default=None)


def of_cache(tuning: CacheTuning) -> Look:
    if tuning.current is None:
        return STATUSES["no_data"]
    if tuning.current.wrong_rate > tuning.max_wrong:
        return Look("Too many wrong", "bad", "error")
    if tuning.current.wrong_bound > tuning.max_wrong:
        return Look("Not yet proven", "unknown", "help")
    return Look("Within allowance", "good", "check_circle")


def of_allotment(allotted_ms: float, target_ms: float) -> Look:
    if allotted_ms > target_ms:
        return Look(f"{units.ms(allotted_ms - target_ms)} too much", "bad", "error")
    return Look(f"Fits, {units.ms(target_ms - allotted_ms)} left", "good", "check_circle")
