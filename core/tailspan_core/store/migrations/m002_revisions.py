"""Budgets, cache policy, silences and alerts.

SELECT ... FROM revisions WHERE Series = ... ORDER BY Number DESC        a history, kept for ever
SELECT ... FROM checkpoints WHERE Series = ... ORDER BY Number DESC      a state, whose older rows merge away
SELECT ... FROM resolved_alerts WHERE ResolvedAt BETWEEN ...             past alerts
"""

from tailspan_core.store.layout import Layout

_ENTRY = """
    Series String, Number UInt64, At DateTime64(6, 'UTC'), Author String, Reason String, Source String,
    Body String CODEC(ZSTD), Writer String
"""
_RESOLVED = """
    ResolvedAt DateTime64(6, 'UTC'), Id String, Body String CODEC(ZSTD), Stored DateTime DEFAULT now()
"""
# A replicated table remembers recent inserts without being asked.
_REMEMBER_INSERTS = {"non_replicated_deduplication_window": 1000}


def statements(layout: Layout) -> list[str]:
    return [
        *layout.create_table("revisions", _ENTRY, order_by="Series, Number", settings=_REMEMBER_INSERTS),
        *layout.create_table(
            "checkpoints",
            _ENTRY,
            engine="ReplacingMergeTree",
            version="Number",
            order_by="Series",
            settings=_REMEMBER_INSERTS,
        ),
        *layout.create_table(
            "resolved_alerts",
            _RESOLVED,
            engine="ReplacingMergeTree",
            order_by="ResolvedAt, Id",
            ttl="Stored + INTERVAL 400 DAY",
        ),
    ]
