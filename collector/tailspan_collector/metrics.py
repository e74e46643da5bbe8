"""What the collector reports on `/metrics`."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram


class Metrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        self.requests = Counter(
            "tailspan_collector_requests",
            "Export requests, by transport and by the HTTP status that stands for their outcome.",
            ["transport", "status"],
            registry=registry,
        )
        self.stored_spans = Counter(
            "tailspan_collector_stored_spans", "Spans acknowledged as on disk.", registry=registry
        )
        self.rejected_spans = Counter(
            "tailspan_collector_rejected_spans", "Spans refused in a partial success.", registry=registry
        )
        self.waiting_bytes = Gauge(
            "tailspan_collector_waiting_bytes", "Bytes received and not yet on disk.", registry=registry
        )
        self.commit_seconds = Histogram(
            "tailspan_collector_commit_seconds", "Time that one insert takes.", registry=registry
        )
        self.failed_commits = Counter(
            "tailspan_collector_failed_commits", "Inserts that the store failed.", registry=registry
        )
