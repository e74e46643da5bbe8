"""An alert in each receiver's format."""

import html
import re
from datetime import datetime, timedelta
from typing import Any

from yarl import URL

from tailspan_core.config.alerts import Receiver
from tailspan_core.records.alerts import Alert, Event
from tailspan_core.windows import format_instant

Json = dict[str, Any]

_PAGERDUTY_URL = "https://events.pagerduty.com/v2/enqueue"
_PAGERDUTY_SUMMARY_BYTES = 1024
_SLACK_SECTION_CHARACTERS = 3000
_ALERTMANAGER_PATH = "/api/v2/alerts"
# Alertmanager resolves an alert by itself at this age. It is long, so that our restart does not page again.
_ALERTMANAGER_KEEPS = timedelta(hours=1)
_ALERT_NAMES = {"no_data": "TailspanNoData", "cache_errors": "TailspanCacheErrors"}
_INTERNAL = {"deliveries", "clear_since", "silenced_until"}


def address(receiver: Receiver) -> URL:
    url = URL(receiver.url.get_secret_value() if receiver.url else _PAGERDUTY_URL)
    if receiver.type != "alertmanager":
        return url
    base = url.path.rstrip("/").removesuffix(_ALERTMANAGER_PATH)
    return url.with_path(base + _ALERTMANAGER_PATH, keep_query=True)


def message(receiver: Receiver, alert: Alert, event: Event, now: datetime) -> Json | list[Json]:
    if event == "firing":  # a retry may come after the alert has resolved
        alert = alert.model_copy(update={"status": "firing", "resolved_at": None, "resolution": None})
    match receiver.type:
        case "webhook":
            return _webhook(alert)
        case "slack":
            return _slack(alert)
        case "pagerduty":
            return _pagerduty(alert, receiver.routing_key.get_secret_value() if receiver.routing_key else "")
        case "alertmanager":
            return [for_alertmanager(alert, now)]


def for_alertmanager(alert: Alert, now: datetime) -> Json:
    labels = {
        "alertname": _ALERT_NAMES.get(alert.rule, "TailspanLatency"),
        "interaction": alert.interaction,
        "objective": alert.objective,
        "rule": alert.rule,
        "severity": alert.severity,
        "owner": alert.owner or alert.interaction_owner,
    }
    annotations = alert.model_dump(include={"id", "summary", "value_ms", "target_ms", "requests", "stage"})
    if alert.segment:
        annotations["segment"] = f"{alert.segment.attribute}={alert.segment.value}"
    return {
        "labels": {key: value for key, value in labels.items() if value},
        "annotations": {key: str(value) for key, value in annotations.items() if value is not None},
        "startsAt": format_instant(alert.fired_at or alert.since),
        "endsAt": format_instant(alert.resolved_at or now + _ALERTMANAGER_KEEPS),
        "generatorURL": alert.url,
    }


def _webhook(alert: Alert) -> Json:
    return alert.model_dump(mode="json", exclude=_INTERNAL)


def _slack(alert: Alert) -> Json:
    if alert.status == "firing":
        text = f"FIRING ({alert.severity}, {alert.rule}) {alert.summary}"
    else:
        text = f"RESOLVED ({alert.rule}) {alert.interaction}: {alert.resolution}\nIt was: {alert.summary}"
    # The cut must not leave half of an escape behind.
    text = re.sub(r"&\w*$", "", html.escape(text, quote=False)[:_SLACK_SECTION_CHARACTERS])
    link = f"<{html.escape(alert.url, quote=False)}|Open this window in Tailspan>"
    return {
        "text": text,
        "mrkdwn": False,
        "unfurl_links": False,
        "blocks": [
            {"type": "section", "text": {"type": "plain_text", "text": text, "emoji": False}},
            {"type": "section", "text": {"type": "mrkdwn", "text": link, "verbatim": True}},
        ],
    }


def _pagerduty(alert: Alert, routing_key: str) -> Json:
    event = {"routing_key": routing_key, "dedup_key": alert.id}
    if alert.status == "resolved":
        return {**event, "event_action": "resolve"}
    return {
        **event,
        "event_action": "trigger",
        "payload": {
            "summary": alert.summary.encode()[:_PAGERDUTY_SUMMARY_BYTES].decode(errors="ignore"),
            "source": alert.interaction,
            "severity": "critical" if alert.severity == "page" else "warning",
            "timestamp": format_instant(alert.fired_at or alert.since),
            "class": alert.rule,
            "custom_details": _webhook(alert),
        },
        "links": [{"href": alert.url, "text": "Open this window in Tailspan"}],
    }
