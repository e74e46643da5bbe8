"""What `/metrics` shows: the last round's figures, and the service's own health."""

from collections.abc import Callable, Iterator

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from tailspan_budgets.alerting.evaluator import Round
from tailspan_core.durations import format_duration

_OBJECTIVE = ("interaction", "objective")


class Metrics:
    def __init__(self, fresh_round: Callable[[], Round | None]) -> None:
        self.registry = registry = CollectorRegistry()
        registry.register(_RoundFigures(fresh_round))
        self.leader = Gauge(
            "tailspan_evaluator_leader", "1 in the process that evaluates.", registry=registry
        )
        self.evaluated_at = Gauge(
            "tailspan_evaluator_last_round_timestamp_seconds",
            "When a round last succeeded.",
            registry=registry,
        )
        self.round_seconds = Histogram(
            "tailspan_evaluator_round_seconds", "A round's length.", registry=registry
        )
        self.failures = Counter(
            "tailspan_budgets_job_failures", "Failed runs of a background job.", ["job"], registry=registry
        )
        self.revision = Gauge("tailspan_budgets_revision", "The revision last evaluated.", registry=registry)
        self.deliveries = Counter(
            "tailspan_alert_deliveries",
            "Attempts to reach a receiver.",
            ["receiver", "result"],
            registry=registry,
        )
        self.api_seconds = Histogram(
            "tailspan_api_request_seconds", "Time to answer.", ["route", "status"], registry=registry
        )

    def count_delivery(self, receiver: str, result: str) -> None:
        self.deliveries.labels(receiver, result).inc()


class _RoundFigures(Collector):
    """Gives nothing once the round is stale, so that old figures cannot pass for health."""

    def __init__(self, fresh_round: Callable[[], Round | None]) -> None:
        self._fresh_round = fresh_round

    def collect(self) -> Iterator[GaugeMetricFamily]:
        if last := self._fresh_round():
            yield from _latencies(last)
            yield from _alerts(last)


def _latencies(last: Round) -> list[GaugeMetricFamily]:
    requests = _gauge("window_requests", "Requests measured in the alert window.", *_OBJECTIVE)
    latency = _gauge("latency_seconds", "A percentile over the alert window.", *_OBJECTIVE, "percentile")
    target = _gauge("target_seconds", "The budget's target.", *_OBJECTIVE)
    overrun = _gauge("overrun_seconds", "How far the budget's percentile is over its target.", *_OBJECTIVE)
    shares = _gauge("stage_overrun_seconds", "A stage's share of the overrun.", *_OBJECTIVE, "stage", "owner")
    for report in last.reports:
        for objective, figures in report.objectives.items():
            labels = [report.name, objective]
            requests.add_metric(labels, figures.requests)
            values_ms = {
                figures.percentile: figures.value_ms,
                50: figures.p50_ms,
                95: figures.p95_ms,
                99: figures.p99_ms,
            }
            for percentile, value_ms in values_ms.items():
                if value_ms is not None:
                    latency.add_metric([*labels, f"{percentile:g}"], value_ms / 1000)
            if figures.target_ms is None:
                continue
            target.add_metric(labels, figures.target_ms / 1000)
            if figures.requests:
                overrun.add_metric(labels, figures.overrun_ms / 1000)
                for stage in figures.stages:
                    shares.add_metric([*labels, stage.name, stage.owner or ""], stage.overrun_ms / 1000)
    return [requests, latency, target, overrun, shares]


def _alerts(last: Round) -> list[GaugeMetricFamily]:
    burn = _gauge("burn_rate", "The share over target, divided by the share allowed.", *_OBJECTIVE, "window")
    for (interaction, objective, length), rate in last.burn_rates.items():
        burn.add_metric([interaction, objective, format_duration(length)], rate)
    alerts = _gauge("alert", "1 for each pending or firing alert.", *_OBJECTIVE, "rule", "severity", "status")
    for alert in last.alerts:
        if alert.status != "resolved":
            alerts.add_metric(
                [alert.interaction, alert.objective or "", alert.rule, alert.severity, alert.status], 1
            )
    return [burn, alerts]


def _gauge(name: str, description: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"tailspan_{name}", description, labels=labels)
