"""One alert round: read the figures, step the state machine, and queue the messages."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple, get_args

from tailspan_budgets.alerting.book import AlertBook
from tailspan_budgets.alerting.findings import Findings
from tailspan_budgets.alerting.machine import advance
from tailspan_budgets.alerting.readings import Breach, CacheAlarm, Clear, Key, Reading, key_of
from tailspan_budgets.alerting.routing import is_finished, queue_messages
from tailspan_budgets.alerting.rules import Rules, targeted
from tailspan_budgets.alerting.silences import Silences
from tailspan_budgets.alerting.tallies import Tallies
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
    problems: dict[str, Exception] = field(default_factory=dict)

    @contextmanager
    def despite_failure(self, what: str) -> Iterator[None]:
        """Whatever breaks one part of a round, the others must still page."""
        try:
            yield
        except TailspanError as error:
            self.problems[f"{what}: {error}"] = error
        except Exception as error:
            self.problems[f"{what}, because of a fault in Tailspan. The log has the details."] = error


class _Watch(NamedTuple):
    tallies: Tallies
    since: datetime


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
        self._watches: dict[str, _Watch] = {}
        self._read_at: datetime | None = None

    def round(self, budget: Budget, now: datetime) -> Round:
        result = Round(now)
        readings = self._latency_readings(budget, result) | self._cache_readings(budget, result)
        readings = {key: reading for key, reading in readings.items() if key.rule in self._config.rules}
        silences, receivers = self._silences.in_force(), self._config.receivers

        def step(alerts: list[Alert]) -> list[Alert]:
            unfinished = [alert for alert in alerts if not is_finished(alert, receivers)]
            return queue_messages(advance(unfinished, readings, now, self._config), receivers, silences, now)

        result.alerts = self._book.update(step)
        return result

    def _latency_readings(self, budget: Budget, result: Round) -> dict[Key, Reading]:
        now, before = result.at, self._watches
        changed = self._reports.changed_minutes(self._read_at - _ARRIVAL_SLACK) if self._read_at else []
        self._watches = {
            each.name: self._watch(each, before.get(each.name), now) for each in budget.interactions
        }
        readings: dict[Key, Reading] = {}
        for name, (tallies, since) in self._watches.items():
            for objective in targeted(tallies.interaction):
                readings |= {Key(name, objective, rule): "unread" for rule in get_args(Rule)}
            with result.despite_failure(f"The burn rates of {name!r} could not be read"):
                tallies.refresh(now, changed)
            with result.despite_failure(f"{name!r} could not be evaluated"):
                rules = Rules(tallies, self._reports, now, self._config, self._findings)
                readings.update(rules.readings(since))
                result.reports.append(rules.report)
                result.burn_rates |= rules.burn_rates
        self._read_at = now
        return readings

    def _watch(self, interaction: Interaction, before: _Watch | None, now: datetime) -> _Watch:
        if before and before.tallies.interaction == interaction:
            return before
        return _Watch(Tallies(interaction, self._reports), before.since if before else now)

    def _cache_readings(self, budget: Budget, result: Round) -> dict[Key, Reading]:
        raised = [key_of(alert) for alert in self._book.open_alerts() if alert.rule == "cache_errors"]
        readings: dict[Key, Reading] = dict.fromkeys(raised, "unread")
        window = Window(result.at - self._config.window, result.at)
        with result.despite_failure("The cache's errors could not be read"):
            alarms = self._cache_alarms(result.at)
            readings = dict.fromkeys(raised, Clear("The tuner reports no more errors."))
            for alarm in alarms:
                owner = interaction.owner if (interaction := budget.interaction(alarm.interaction)) else None
                explain = partial(self._findings.cache_errors, alarm, owner, window)
                readings[Key(alarm.interaction, None, "cache_errors")] = Breach(
                    "ticket", explain, at_once=True
                )
        return readings
