"""Works through one receiver's queued messages, so that a receiver that is down holds up no other."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import partial

import aiohttp

from tailspan_budgets.alerting.book import AlertBook
from tailspan_budgets.alerting.routing import is_open_at
from tailspan_budgets.clock import Clock
from tailspan_budgets.notifiers.messages import for_alertmanager, message
from tailspan_budgets.notifiers.posting import post
from tailspan_core.config.alerts import Receiver
from tailspan_core.records.alerts import Alert, Delivery

_LONGEST_BACKOFF_S = 60
_SLACK_PACE_S = 1
_REMIND_ALERTMANAGER_EVERY = timedelta(minutes=1)
_IDLE_S = 30

_log = logging.getLogger(__name__)


class Courier:
    def __init__(
        self,
        receiver: Receiver,
        book: AlertBook,
        retry_for: timedelta,
        clock: Clock,
        count: Callable[[str, str], None],
    ) -> None:
        self.receiver = receiver
        self._book = book
        self._retry_for = retry_for
        self._clock = clock
        self._count = count
        self._paused_until = self._remind_at = clock()
        self._unrecorded: tuple[str, Delivery] | None = None

    async def step(self, session: aiohttp.ClientSession) -> float:
        """Makes at most one attempt, and returns the seconds until there may be more to do."""
        # A message that went out while the store was down is recorded before any other, and not sent again.
        await self._record()
        alerts = await asyncio.to_thread(self._book.open_alerts)
        now = self._clock()
        heads = self._heads(alerts)
        if not heads:
            await self._remind(session, alerts, now)
            return _IDLE_S
        alert, delivery = min(heads, key=lambda head: _due_at(head[1]))
        wait_s = (max(_due_at(delivery), self._paused_until) - now).total_seconds()
        if wait_s > 0:
            return wait_s
        self._unrecorded = alert.id, await self._attempt(session, alert, delivery, now)
        await self._record()
        return 0

    def _heads(self, alerts: Sequence[Alert]) -> list[tuple[Alert, Delivery]]:
        """The next message about each interaction: these must arrive in the order of their events."""
        waiting = []
        for alert in alerts:
            mine = [d for d in alert.deliveries if d.receiver == self.receiver.name and d.state == "pending"]
            waiting += [(alert, delivery) for delivery in mine[:1]]
        heads: dict[str, tuple[Alert, Delivery]] = {}
        for alert, delivery in sorted(
            waiting, key=lambda item: (item[1].queued_at, item[1].event == "firing")
        ):
            heads.setdefault(alert.interaction, (alert, delivery))
        return list(heads.values())

    async def _attempt(
        self, session: aiohttp.ClientSession, alert: Alert, delivery: Delivery, now: datetime
    ) -> Delivery:
        body = message(self.receiver, alert, delivery.event, now)
        attempt = await post(session, self.receiver, body, key=f"{alert.id}-{delivery.event}")
        ended = self._clock()
        pace_s = _SLACK_PACE_S if self.receiver.type == "slack" else 0
        self._paused_until = ended + timedelta(seconds=max(attempt.pause_s, pace_s))
        state = "delivered"
        if attempt.error:
            state = (
                "pending" if attempt.retryable and now - delivery.queued_at < self._retry_for else "failed"
            )
            outlook = "It will be retried" if state == "pending" else "It is given up"
            _log.warning("An alert did not reach %r: %s. %s.", self.receiver.name, attempt.error, outlook)
        self._count(self.receiver.name, "retried" if state == "pending" else state)
        outcome = {
            "state": state,
            "attempts": delivery.attempts + 1,
            "last_attempt_at": ended,
            "error": attempt.error,
        }
        return delivery.model_copy(update=outcome)

    async def _record(self) -> None:
        if self._unrecorded:
            await asyncio.to_thread(self._book.update, partial(_with_delivery, *self._unrecorded))
            self._unrecorded = None

    async def _remind(self, session: aiohttp.ClientSession, alerts: Sequence[Alert], now: datetime) -> None:
        """Alertmanager forgets an alert that is not repeated, and all of them when it restarts."""
        if self.receiver.type != "alertmanager" or now < self._remind_at:
            return
        self._remind_at = now + _REMIND_ALERTMANAGER_EVERY
        told = [alert for alert in alerts if is_open_at(self.receiver.name, alert)]
        if body := [for_alertmanager(alert.model_copy(update={"resolved_at": None}), now) for alert in told]:
            attempt = await post(session, self.receiver, body)
            if attempt.error:
                _log.warning(
                    "Firing alerts could not be repeated to %r: %s.", self.receiver.name, attempt.error
                )
                self._count(self.receiver.name, "retried")


def _due_at(delivery: Delivery) -> datetime:
    if delivery.last_attempt_at is None:
        return delivery.queued_at
    return delivery.last_attempt_at + timedelta(seconds=min(2 ** (delivery.attempts - 1), _LONGEST_BACKOFF_S))


def _with_delivery(alert_id: str, made: Delivery, alerts: list[Alert]) -> list[Alert]:
    def updated(alert: Alert) -> Alert:
        same = (made.receiver, made.event)
        deliveries = [made if (old.receiver, old.event) == same else old for old in alert.deliveries]
        return alert.model_copy(update={"deliveries": deliveries})

    return [updated(alert) if alert.id == alert_id else alert for alert in alerts]
