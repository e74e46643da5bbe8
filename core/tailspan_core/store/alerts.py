"""Alerts that are over."""

from collections.abc import Sequence

from tailspan_core.records.alerts import Alert
from tailspan_core.store.connection import Store
from tailspan_core.windows import Window


def archive_alerts(store: Store, alerts: Sequence[Alert]) -> None:
    """Archiving an alert twice keeps it once."""
    rows = [(alert.resolved_at, alert.id, alert.model_dump_json()) for alert in alerts]
    store.insert("resolved_alerts", rows, ("ResolvedAt", "Id", "Body"))


def archived_alerts(store: Store, window: Window, limit: int) -> list[Alert]:
    """Those that resolved in the window, newest first."""
    rows = store.query(
        """
        SELECT Body FROM resolved_alerts FINAL
        WHERE ResolvedAt >= fromUnixTimestamp64Nano({start:Int64})
            AND ResolvedAt <= fromUnixTimestamp64Nano({end:Int64})
        ORDER BY ResolvedAt DESC LIMIT {limit:UInt32}
        """,
        {"start": window.start_ns, "end": window.end_ns, "limit": limit},
    )
    return [Alert.model_validate_json(body) for (body,) in rows]
