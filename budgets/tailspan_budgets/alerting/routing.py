"""Who is told what. Messages are queued on the alert itself, so that one write records both."""

from collections.abc import Sequence
from datetime import datetime

from tailspan_budgets.alerting.machine import covers
from tailspan_core.config.alerts import Receiver
from tailspan_core.records.alerts import Alert, Delivery, Event, Silence


def queue_messages(
    alerts: Sequence[Alert], receivers: Sequence[Receiver], silences: Sequence[Silence], now: datetime
) -> list[Alert]:
    """`alerts` come most urgent first, and `silences` are those in force."""
    queued = [alert.model_copy(deep=True) for alert in alerts]
    audible = [a for a in queued if a.status == "firing" and not any(s.matches(a) for s in silences)]
    for receiver in receivers:
        wanted = [alert for alert in audible if _is_for(receiver, alert, receivers)]
        for alert in queued:
            if alert.status == "resolved" and is_open_at(receiver.name, alert):
                # A page stays open while another page of its incident fires; the tickets then follow it.
                goes_on = any(covers(alert, other) and covers(other, alert) for other in wanted)
                if not (receiver.groups_incidents and goes_on):
                    _queue(alert, receiver, "resolved", now)
        told = [alert for alert in queued if is_open_at(receiver.name, alert)]
        for alert in wanted:
            known = receiver.groups_incidents and any(covers(other, alert) for other in told)
            if not known and all(delivery.receiver != receiver.name for delivery in alert.deliveries):
                _queue(alert, receiver, "firing", now)
                told.append(alert)
    _give_up_on_removed(queued, {receiver.name for receiver in receivers})
    return queued


def is_open_at(receiver: str, alert: Alert) -> bool:
    """The receiver has been or will be told that the alert fires, and not that it resolved."""
    return [(d.event, d.state != "failed") for d in alert.deliveries if d.receiver == receiver] == [
        ("firing", True)
    ]


def is_finished(alert: Alert, receivers: Sequence[Receiver]) -> bool:
    return (
        alert.status == "resolved"
        and all(delivery.state != "pending" for delivery in alert.deliveries)
        and not any(is_open_at(receiver.name, alert) for receiver in receivers)
    )


def _is_for(receiver: Receiver, alert: Alert, receivers: Sequence[Receiver]) -> bool:
    if not receiver.takes(alert.severity):
        return False
    if receiver.fallback:
        return not any(other.owners and _is_for(other, alert, receivers) for other in receivers)
    return not receiver.owners or (alert.owner or alert.interaction_owner) in receiver.owners


def _queue(alert: Alert, receiver: Receiver, event: Event, now: datetime) -> None:
    alert.deliveries.append(Delivery(receiver=receiver.name, event=event, queued_at=now))


def _give_up_on_removed(alerts: Sequence[Alert], names: set[str]) -> None:
    for alert in alerts:
        for delivery in alert.deliveries:
            if delivery.state == "pending" and delivery.receiver not in names:
                delivery.state, delivery.error = "failed", "the receiver is no longer configured"
