"""The rules for one interaction: p99 above twice the target, burn rates, and no data."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cache, partial

from tailspan_budgets.alerting.findings import Findings
from tailspan_budgets.alerting.readings import Breach, Clear, Key, Reading
from tailspan_budgets.alerting.tallies import Tallies
from tailspan_budgets.analysis.burn import BURN_RULES, BurnRule, burn_rate
from tailspan_budgets.reporting import Reports
from tailspan_core.budget import OBJECTIVES, Budget, Interaction, Objective
from tailspan_core.config.alerts import AlertsConfig
from tailspan_core.durations import format_duration
from tailspan_core.errors import TooLargeError
from tailspan_core.records.alerts import Finding
from tailspan_core.records.report import InteractionReport, ObjectiveReport
from tailspan_core.windows import Window
from tailspan_core.wording import format_ms

_CRITICAL_FACTOR = 2
# A figure that hovers at its threshold would otherwise fire and resolve by turns.
_CLEAR_BELOW = 0.9


def targeted(interaction: Interaction) -> list[Objective]:
    return [objective for objective in OBJECTIVES if interaction.target_ms(objective) is not None]


class Rules:
    """Serves one round, so that its rules share their reports."""

    def __init__(
        self, tallies: Tallies, reports: Reports, now: datetime, config: AlertsConfig, findings: Findings
    ) -> None:
        self._interaction = tallies.interaction
        self._tallies = tallies
        self._report_on = cache(partial(_report, reports, self._interaction))
        self._now = now
        self._config = config
        self._findings = findings
        self._window = self._last(config.window)
        self.report = self._report_on(self._window, self._interaction.percentile)
        self.burn_rates: dict[tuple[str, Objective, timedelta], float] = {}

    def readings(self, watched_since: datetime) -> Iterator[tuple[Key, Reading]]:
        name = self._interaction.name
        for objective in targeted(self._interaction):
            yield Key(name, objective, "p99"), self._p99(objective)
            yield Key(name, objective, "no_data"), self._no_data(objective, watched_since)
            for rule in BURN_RULES:
                yield Key(name, objective, rule.name), self._burn(objective, rule)

    def _p99(self, objective: Objective) -> Reading:
        figures, target_ms = self._figures(objective, self._window), self._interaction.target_ms(objective)
        if figures.p99_ms is None or target_ms is None:
            return Clear(f"No requests were measured in the last {format_duration(self._config.window)}.")
        level = figures.p99_ms / (_CRITICAL_FACTOR * target_ms)
        clear = Clear(f"p99 is {format_ms(figures.p99_ms)} against a target of {format_ms(target_ms)}.")
        return self._judged(
            level, figures.requests, Breach("page", partial(self._explain_p99, objective)), clear
        )

    def _burn(self, objective: Objective, rule: BurnRule) -> Reading:
        long, short = (self._tallies.over(objective, length) for length in (rule.long, rule.short))
        if long is None or short is None:
            return "unread"
        long_rate, short_rate = (burn_rate(tally, self._interaction.percentile) for tally in (long, short))
        self.burn_rates[self._interaction.name, objective, rule.long] = long_rate
        rate, length = min((long_rate, rule.long), (short_rate, rule.short))
        clear = Clear(f"The burn rate over the last {format_duration(length)} is {rate:.1f}×.")
        breach = Breach(rule.severity, partial(self._explain_burn, objective, rule, long_rate))
        return self._judged(rate / rule.rate, long.requests, breach, clear)

    def _no_data(self, objective: Objective, watched_since: datetime) -> Reading:
        served = self.report.total.requests
        if self._figures(objective, self._window).requests:
            return Clear("Requests are measured again.")
        if not served and objective != targeted(self._interaction)[0]:
            return "doubtful"  # the other objective's alert says it all
        if watched_since > self._window.start:
            return "unread"
        explain = partial(self._findings.no_data, self._interaction, objective, self._window, served)
        return Breach(self._config.no_data_severity, explain)

    def _judged(self, level: float, requests: int, breach: Breach, clear: Clear) -> Reading:
        """`level` is the figure divided by its threshold."""
        if level > 1 and requests >= self._config.min_requests:
            return breach
        return "doubtful" if level > _CLEAR_BELOW else clear

    def _explain_p99(self, objective: Objective) -> Finding:
        """Blames at p99, where the rule looks: the budget's own percentile may still be within its target."""
        figures = self._figures(objective, self._window, percentile=99)
        return self._findings.slow(self._interaction, objective, figures, self._window)

    def _explain_burn(self, objective: Objective, rule: BurnRule, rate: float) -> Finding:
        """Blames by the shortest window that holds enough requests and shows the overrun."""
        window, figures = self._window, self._figures(objective, self._window)
        for length in (rule.short, rule.long):
            if figures.requests >= self._config.min_requests and figures.culprit:
                break
            if length > window.length:
                try:
                    window, figures = self._last(length), self._figures(objective, self._last(length))
                except TooLargeError:
                    break
        burn = (rate, format_duration(rule.long))
        return self._findings.slow(self._interaction, objective, figures, window, burn)

    def _figures(self, objective: Objective, window: Window, percentile: float = 0) -> ObjectiveReport:
        percentile = percentile or self._interaction.percentile
        nothing = ObjectiveReport(status="no_data", requests=0, percentile=percentile)
        return self._report_on(window, percentile).objectives.get(objective, nothing)

    def _last(self, length: timedelta) -> Window:
        return Window(self._now - length, self._now)


def _report(
    reports: Reports, interaction: Interaction, window: Window, percentile: float
) -> InteractionReport:
    budget = Budget(interactions=(interaction.model_copy(update={"percentile": percentile}),))
    return reports.report(budget, window).interactions[0]
