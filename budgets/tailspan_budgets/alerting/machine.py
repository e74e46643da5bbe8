"""Pending, firing, resolved. It is handed the time and the readings, and does no I/O of its own."""

import uuid
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import get_args

from tailspan_budgets.alerting.readings import Breach, Clear, Key, Reading, key_of
from tailspan_core.config.alerts import AlertsConfig
from tailspan_core.records.alerts import Alert, Rule

_SEPARATE_MATTERS = ("no_data", "cache_errors")


def advance(
    alerts: Sequence[Alert], readings: Mapping[Key, Reading], now: datetime, config: AlertsConfig
) -> list[Alert]:
    """The alerts after one round, most urgent first. A resolved one stays until it is archived."""
    watched = {key_of(alert): alert for alert in alerts if alert.status != "resolved"}
    after = [alert for alert in alerts if alert.status == "resolved"]
    for key in watched.keys() | readings.keys():
        if alert := _step(key, watched.get(key), readings.get(key), now, config):
            after.append(alert)
    after.sort(key=urgency)
    return _with_covers(after, {alert.id for alert in alerts if alert.status == "firing"})


def urgency(alert: Alert) -> tuple[bool, bool, int, str, bool, datetime]:
    return (
        alert.status != "firing",
        alert.severity != "page",
        get_args(Rule).index(alert.rule),
        alert.interaction,
        alert.objective != "total",
        alert.since,
    )


def covers(first: Alert, second: Alert) -> bool:
    """Whether someone who was told of `first` already knows of the incident behind `second`."""
    same_matter = first.rule == second.rule or not {first.rule, second.rule} & set(_SEPARATE_MATTERS)
    loud_enough = first.severity in ("page", second.severity)
    return first.id != second.id and first.interaction == second.interaction and same_matter and loud_enough


def _step(
    key: Key, alert: Alert | None, reading: Reading | None, now: datetime, config: AlertsConfig
) -> Alert | None:
    if reading == "unread":
        return alert
    if alert is not None and alert.status == "firing":
        return _while_firing(alert, reading, now, config)
    if not isinstance(reading, Breach):
        return None
    since = now if alert is None else alert.since
    due = reading.at_once or now - since >= config.pending_for
    if alert is not None and not due:
        return alert
    return Alert(
        **dict(reading.explain()),
        **key._asdict(),
        id=uuid.uuid4().hex if alert is None else alert.id,
        status="firing" if due else "pending",
        severity=reading.severity,
        since=since,
        fired_at=now if due else None,
    )


def _while_firing(alert: Alert, reading: Reading | None, now: datetime, config: AlertsConfig) -> Alert:
    if reading is None:
        return _resolved(alert, "Its budget or its rule was removed.", now)
    if not isinstance(reading, Clear):
        return alert.model_copy(update={"clear_since": None})
    clear_since = alert.clear_since or now
    if now - clear_since >= config.clear_for:
        return _resolved(alert, reading.resolution, now)
    return alert.model_copy(update={"clear_since": clear_since})


def _resolved(alert: Alert, resolution: str, now: datetime) -> Alert:
    return alert.model_copy(update={"status": "resolved", "resolved_at": now, "resolution": resolution})


def _with_covers(alerts: list[Alert], fired_before: set[str]) -> list[Alert]:
    """Points each firing alert at the one that stands for its incident: the first page, if there is one."""
    firing = [alert for alert in alerts if alert.status == "firing"]
    firing.sort(
        key=lambda alert: (alert.severity != "page", alert.id not in fired_before, bool(alert.covered_by))
    )
    leads: list[Alert] = []
    covered: dict[str, Alert] = {}
    for alert in firing:
        lead_id = next((lead.id for lead in leads if covers(lead, alert)), None)
        if lead_id is None:
            leads.append(alert)
        covered[alert.id] = alert.model_copy(update={"covered_by": lead_id})
    return [covered.get(alert.id, alert) for alert in alerts]
