"""Whether the figures can be trusted right now."""

from datetime import datetime

from tailspan_core.records.base import Record


class ServiceStatus(Record):
    now: datetime
    newest_span_at: datetime | None = None
    evaluated_at: datetime | None = None
    evaluator_stale: bool = False
    warnings: list[str] = []
