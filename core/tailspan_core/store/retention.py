"""How long spans are kept. It counts from their arrival, so that old traces can be imported."""

from datetime import timedelta

from tailspan_core.store.connection import Store
from tailspan_core.store.layout import Layout

_TABLES = ("spans", "span_times")


def retention_statements(layout: Layout, retention: timedelta) -> list[str]:
    return [
        f"ALTER TABLE {layout.local(table)}{layout.on_cluster} MODIFY TTL {_expiry(retention)}"
        for table in _TABLES
    ]


def apply_retention(store: Store, retention: timedelta) -> None:
    [(up_to_date,)] = store.query(
        """SELECT count() FROM system.tables
        WHERE database = currentDatabase() AND position(engine_full, {ttl:String})""",
        {"ttl": f"TTL {_expiry(retention)}"},
    )
    if up_to_date < len(_TABLES):
        for statement in retention_statements(store.layout, retention):
            store.command(statement)


def _expiry(retention: timedelta) -> str:
    return f"Received + toIntervalSecond({retention // timedelta(seconds=1)})"
