"""What got slower between two sets of traces."""

from tailspan_core.records.base import Ms, Record


class Suspect(Record):
    service: str
    span: str
    baseline_ms: Ms
    current_ms: Ms


class Comparison(Record):
    suspects: list[Suspect]
