"""Prometheus series for requests, attempts and hedges. Every label value comes from the configuration."""

import os
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Metric

from tailspan_core import names
from tailspan_gateway.call import Call

_PREFIX = "tailspan_gateway_"
_BUCKETS_S = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 0.75, 1, 1.5, 2.5, 5, 10, 30, 60, 300)


class WorkerRegistry(CollectorRegistry):
    """For one of several workers. A scrape reaches any of them, so each labels its series as its own."""

    def collect(self) -> Iterator[Metric]:
        worker = {"worker": str(os.getpid())}
        for family in super().collect():
            family.samples = [sample._replace(labels=sample.labels | worker) for sample in family.samples]
            yield family


class Metrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(_PREFIX + name, meaning, labels, registry=registry)

        def histogram(name: str, meaning: str) -> Histogram:
            return Histogram(
                _PREFIX + name, meaning, ["interaction", "tier"], buckets=_BUCKETS_S, registry=registry
            )

        self.open_requests = 0
        gauge = Gauge(_PREFIX + "open_requests", "Requests being served.", registry=registry)
        gauge.set_function(lambda: self.open_requests)
        self._requests = counter("requests", "Requests ended.", "route", "status", "outcome", "cache")
        self._duration = histogram("request_duration_seconds", "Time to the reply's last byte.")
        self._ttft = histogram("time_to_first_token_seconds", "Time to the first output.")
        self.attempts = counter("attempts", "Upstream calls.", "upstream", "model", "kind", "result")
        self.hedges = counter("hedges", "Hedges that were due: won, lost or capped.", "model", "result")
        self.hedge_saved = counter("hedge_saved_seconds", "Estimated wait that hedges saved.", "model")
        self.paused = Gauge(
            _PREFIX + "target_paused",
            "1 while a failing target is paused.",
            ["upstream", "model"],
            registry=registry,
        )

    def observe(self, call: Call, status: int, outcome: str) -> None:
        attributes = call.span.attributes
        self._requests.labels(attributes[names.HTTP_ROUTE], status, outcome, call.cache_result).inc()
        if outcome == "refused" or not call.model:
            return
        interaction = call.stages.interaction.name if call.stages.interaction else ""
        tier = attributes.get(names.TIER, "")
        self._duration.labels(interaction, tier).observe(call.span.elapsed_s)
        ttft_s = attributes.get(names.FIRST_OUTPUT_S)
        if isinstance(ttft_s, float):
            self._ttft.labels(interaction, tier).observe(ttft_s)
