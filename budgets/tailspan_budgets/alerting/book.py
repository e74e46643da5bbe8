"""The open alerts and their queued messages, as one checkpoint. Nothing is sent before it is on disk."""

import threading
from collections.abc import Callable

from tailspan_budgets.clock import Clock
from tailspan_core.records.alerts import Alert
from tailspan_core.records.base import Record
from tailspan_core.store import Store
from tailspan_core.store.alerts import archive_alerts, archived_alerts
from tailspan_core.store.revisions import Checkpoints
from tailspan_core.windows import Window

MAX_RESOLVED_LISTED = 500


class _State(Record):
    alerts: list[Alert]


class AlertBook:
    def __init__(self, store: Store, clock: Clock) -> None:
        self._store = store
        self._clock = clock
        self._checkpoints = Checkpoints(store, "alerts")
        self._writing = threading.Lock()

    def open_alerts(self) -> list[Alert]:
        """With the resolved ones that some receiver has yet to hear of."""
        return self._read()[1]

    def resolved_alerts(self, window: Window) -> list[Alert]:
        held = [
            a for a in self.open_alerts() if a.resolved_at and window.start <= a.resolved_at <= window.end
        ]
        by_id = {a.id: a for a in held + archived_alerts(self._store, window, MAX_RESOLVED_LISTED)}
        return sorted(by_id.values(), key=lambda a: a.resolved_at or a.since, reverse=True)[
            :MAX_RESOLVED_LISTED
        ]

    def update(self, change: Callable[[list[Alert]], list[Alert]]) -> list[Alert]:
        """Raises `ConflictError` if another process wrote first. Resolved alerts left out are archived."""
        with self._writing:
            number, before = self._read()
            after = change(before)
            if after != before:
                kept = {alert.id for alert in after}
                if finished := [a for a in before if a.status == "resolved" and a.id not in kept]:
                    archive_alerts(self._store, finished)
                self._checkpoints.append(
                    _State(alerts=after).model_dump_json(), base=number, at=self._clock()
                )
            return after

    def _read(self) -> tuple[int, list[Alert]]:
        entry = self._checkpoints.latest()
        return (0, []) if entry is None else (entry.number, _State.model_validate_json(entry.body).alerts)
