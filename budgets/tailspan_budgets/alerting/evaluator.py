"""One alert round: read the figures, step the state machine, and queue the messages."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from typing import get_args

from tailspan_budgets.alerting.book import AlertBook
from tailspan_budgets.alerting.findings import Findings
from tailspan_budgets.alerting.machine import advance
from tailspan_budgets.alerting.readings import Breach, CacheAlarm, Clear, Key, Reading, key_of
from tailspan_budgets.alerting.routing import is_finished, queue_messages
from tailspan_budgets.alerting.rules import Rules, targeted
from tailspan_budgets.alerting.silences import Silences
from tailspan_budgets.alerting.tallies import Tallies
from tailspan_budgets.analysis.burn import BURN_RULES
from tailspan_budgets.reporting import Reports
from tailspan_core.budget import Budget, Interaction, Objective
from tailspan_core.config import Config
from tailspan_core.errors import TailspanError
from tailspan_core.records.alerts import Alert, Rule
from tailspan_core.records.report import InteractionReport
from tailspan_core.windows import Window

# Spans are stamped by ClickHouse's clock when their insert starts, and can be read only when it ends.
_ARRIVAL_SLACK = timedelta(minutes=1)


@dataclass
class Round:
    at: datetime
    reports: list[InteractionReport] = field(default_factory=list)
    burn_rates: dict[tuple[str, Objective, timedelta], float] = field(default_factory=dict)
    alerts: list[Alert] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


class Evaluator:
    """Blocking. It keeps nothing that a restart would need: that is all in the alert book."""

    def __init__(
        self,
        config: Config,
        reports: Reports,
        book: AlertBook,
        silences: Silences,
        cache_alarms: Callable[[datetime], Sequence[CacheAlarm]],
    ) -> None:
        self._config = config.alerts
        self._findings = Findings(config.dashboard.base_url)
        self._reports = reports
        self._book = book
        self._silences = silences
        self._cache_alarms = cache_alarms
        self._tallies: dict[str, Tallies] = {}
        self._watched_since: dict[str, datetime] = {}
        self._tallied_at: datetime | None = None

    def round(self, budget: Budget, now: datetime) -> Round:
        result = Round(now)
        readings = self._latency_readings(budget, result) | self._cache_readings(budget, now)
        readings = {key: reading for key, reading in readings.items() if key.rule in self._config.rules}
        silences, receivers = self._silences.in_force(), self._config.receivers

        def step(alerts: list[Alert]) -> list[Alert]:
            unfinished = [alert for alert in alerts if not is_finished(alert, receivers)]
            return queue_messages(advance(unfinished, readings, now, self._config), receivers, silences, now)

        result.alerts = self._book.update(step)
        return result

    def _latency_readings(self, budget: Budget, result: Round) -> dict[Key, Reading]:
        now = result.at
        changed = self._reports.changed_minutes(self._tallied_at - _ARRIVAL_SLACK) if self._tallied_at else []
        self._watched_since = {i.name: self._watched_since.get(i.name, now) for i in budget.interactions}
        kept, self._tallies = self._tallies, {}
        readings: dict[Key, Reading] = {}
        for interaction in budget.interactions:
            tallies = kept.get(interaction.name)
            if tallies is None or tallies.interaction != interaction:
                tallies = Tallies(interaction, self._reports)
            readings |= self._read(tallies, changed, result)
        self._tallied_at = now
        return readings

    def _read(self, tallies: Tallies, changed: list[datetime], result: Round) -> dict[Key, Reading]:
        """A failed query leaves the alerts that depend on it as they are, and the others go on."""
        interaction, name = tallies.interaction, tallies.interaction.name
        unread: dict[Key, Reading] = {
            Key(name, objective, rule): "unread"
            for objective in targeted(interaction)
            for rule in get_args(Rule)
        }
        try:
            tallies.refresh(result.at, changed)
            self._tallies[name] = tallies
        except TailspanError as error:
            result.problems.append(f"The burn rates of {name!r} could not be read: {error}")
        try:
            rules = Rules(
                tallies, partial(self._report, interaction), result.at, self._config, self._findings
            )
        except TailspanError as error:
            result.problems.append(f"{name!r} could not be evaluated: {error}")
            return unread
        result.reports.append(rules.report)
        readings = dict(rules.readings(self._watched_since[name]))
        if name not in self._tallies:
            return unread | {
                key: reading for key, reading in readings.items() if key.rule in ("p99", "no_data")
            }
        for objective in targeted(interaction):
            for rule in BURN_RULES:
                result.burn_rates[name, objective, rule.long] = rules.burn_rate(objective, rule.long)
        return readings

    def _report(self, interaction: Interaction, window: Window) -> InteractionReport:
        return self._reports.report(Budget(interactions=(interaction,)), window).interactions[0]

    def _cache_readings(self, budget: Budget, now: datetime) -> dict[Key, Reading]:
        recovered = Clear("The tuner reports no more errors.")
        readings: dict[Key, Reading] = {
            key_of(alert): recovered for alert in self._book.open_alerts() if alert.rule == "cache_errors"
        }
        window = Window(now - self._config.window, now)
        for alarm in self._cache_alarms(now):
            interaction = budget.interaction(alarm.interaction)
            explain = partial(
                self._findings.cache_errors, alarm, interaction.owner if interaction else None, window
            )
            readings[Key(alarm.interaction, None, "cache_errors")] = Breach("ticket", explain, at_once=True)
        return readings
