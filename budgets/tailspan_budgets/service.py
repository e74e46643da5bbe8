"""The service's parts, wired together, and what it knows of its own state."""

import logging
from datetime import timedelta

from tailspan_budgets.alerting.book import AlertBook
from tailspan_budgets.alerting.evaluator import Evaluator, Round
from tailspan_budgets.alerting.silences import Silences
from tailspan_budgets.clock import Clock
from tailspan_budgets.lease import Lease
from tailspan_budgets.metrics import Metrics
from tailspan_budgets.reporting import Reports
from tailspan_budgets.revisions.configured_file import ConfiguredFile
from tailspan_budgets.revisions.history import BudgetHistory
from tailspan_budgets.tuner.service import Tuner
from tailspan_core.config import Config
from tailspan_core.errors import TailspanError
from tailspan_core.records.status import ServiceStatus
from tailspan_core.store import Store
from tailspan_core.windows import Window

_STALE_AFTER_ROUNDS = 3
_NEVER_STALE_BEFORE = timedelta(seconds=30)
_FAILURES_SHOWN_FOR = timedelta(hours=1)

_log = logging.getLogger(__name__)


class Service:
    """Every method blocks."""

    def __init__(self, config: Config, store: Store, clock: Clock) -> None:
        self.config = config
        self.clock = clock
        self.reports = Reports(store)
        self.history = BudgetHistory(store, clock)
        self.budget_file = (
            ConfiguredFile(config.budgets, self.history, store, clock) if config.budgets else None
        )
        self.book = AlertBook(store, clock)
        self.silences = Silences(store, clock)
        self.tuner = Tuner(config, store, clock)
        self.lease = Lease(store, clock)
        self.metrics = Metrics(lambda: None if self._is_stale() or not self.lease.held else self._last_round)
        self.metrics.leader.set_function(lambda: self.lease.held)
        self._evaluator = Evaluator(config, self.reports, self.book, self.silences, self.tuner.alarms)
        self._started_at = clock()
        self._last_round: Round | None = None

    def evaluate(self) -> Round:
        budgets = self.history.current()
        with self.metrics.round_seconds.time():
            # To the millisecond, so that a link names exactly the window that was judged.
            now = self.clock()
            result = self._evaluator.round(
                budgets.budget, now.replace(microsecond=now.microsecond // 1000 * 1000)
            )
        for problem, error in result.problems.items():
            if self._last_round is None or problem not in self._last_round.problems:
                _log.warning("%s", problem, exc_info=None if isinstance(error, TailspanError) else error)
        self._last_round = result
        self.metrics.revision.set(budgets.revision)
        if result.problems:
            self.metrics.failures.labels("alerts").inc()
        else:
            self.lease.evaluated_at = finished = self.clock()
            self.metrics.evaluated_at.set(finished.timestamp())
        return result

    def owner_of(self, name: str) -> str | None:
        interaction = self.history.current().budget.interaction(name)
        return interaction.owner if interaction else None

    def status(self) -> ServiceStatus:
        warnings = list(self._last_round.problems) if self._last_round and self.lease.held else []
        if self.budget_file and self.budget_file.warning:
            warnings.append(self.budget_file.warning)
        return ServiceStatus(
            now=self.clock(),
            newest_span_at=self.reports.newest_span_at(),
            evaluated_at=self.lease.evaluated_at,
            evaluator_stale=self._is_stale(),
            warnings=warnings + self._delivery_warnings(),
        )

    def _is_stale(self) -> bool:
        limit = max(_STALE_AFTER_ROUNDS * self.config.alerts.every, _NEVER_STALE_BEFORE)
        return self.clock() - (self.lease.evaluated_at or self._started_at) > limit

    def _delivery_warnings(self) -> list[str]:
        now = self.clock()
        alerts = self.book.open_alerts() + self.book.resolved_alerts(Window(now - _FAILURES_SHOWN_FOR, now))
        errors = {d.receiver: d.error for alert in reversed(alerts) for d in alert.deliveries if d.error}
        return [f"An alert has not reached the receiver {name!r}: {error}." for name, error in errors.items()]
