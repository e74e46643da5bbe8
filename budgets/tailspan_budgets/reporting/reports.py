"""Everything that the API and the alert rules ask about stored spans."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cache
from typing import NamedTuple

from tailspan_budgets.analysis.comparison import compare
from tailspan_budgets.analysis.entries import MAX_ENTRIES, find_entries
from tailspan_budgets.analysis.findings import match_warning
from tailspan_budgets.analysis.outline import outline
from tailspan_budgets.analysis.report import finish_report, without_budgets
from tailspan_budgets.analysis.suggestion import suggest
from tailspan_budgets.analysis.trace_view import trace_views
from tailspan_budgets.analysis.traces import Trace, assemble
from tailspan_budgets.reporting import details
from tailspan_budgets.reporting.fetching import fetch_traffic
from tailspan_budgets.reporting.interactions import Inquiry
from tailspan_budgets.reporting.limits import Limits
from tailspan_core.budget import OBJECTIVES, Budget, Interaction, Objective
from tailspan_core.dimensions import MAX_FILTERS
from tailspan_core.errors import InputError, NotFoundError, TooLargeError
from tailspan_core.records.comparison import Comparison
from tailspan_core.records.report import Report
from tailspan_core.records.series import Savings, Series, SlowRequests
from tailspan_core.records.trace import TraceView
from tailspan_core.sections import did_you_mean
from tailspan_core.spans import NS_PER_S
from tailspan_core.store import Store, activity
from tailspan_core.store.requests import figures, savings
from tailspan_core.store.requests.scope import find_scope
from tailspan_core.store.requests.table import RequestTable
from tailspan_core.store.traces import read_trace
from tailspan_core.windows import Window, from_ns

Filters = Mapping[str, str] | None

# Where an interaction matches nothing, the nearest names are sought among this many spans.
_NAMING_SPANS = 2000


class MinuteCount(NamedTuple):
    minute: datetime
    objective: Objective
    requests: int
    weight: float
    over_weight: float


class Reports:
    """Blocking and thread-safe."""

    def __init__(self, store: Store, limits: Limits | None = None) -> None:
        self._store = store
        self._limits = limits or Limits()

    def report(
        self,
        budget: Budget | None,
        window: Window,
        *,
        interaction: str | None = None,
        where: Filters = None,
        group_by: Sequence[str] = (),
    ) -> Report:
        """Without a budget, each common kind of entry span is an interaction."""
        budgeted = budget is not None and bool(budget.interactions)
        known = self._interactions(budget, window)
        where, group_by = where or {}, list(dict.fromkeys(group_by))
        dimensions = _dimensions([*where, *group_by])
        traffic = cache(lambda: assemble(fetch_traffic(self._store, window, _NAMING_SPANS)))
        reports = []
        examined: dict[str, Trace] = {}
        for each in known if interaction is None else [_named(known, interaction)]:
            scope = find_scope(self._store, each, window, dimensions)
            report, traces = Inquiry(self._store, self._limits, scope, where, group_by).explain()
            if not scope.matches and traffic():
                report.warnings.append(match_warning(each, traffic()))
            if sum(len(trace.spans) for trace in examined.values()) < self._limits.whole_spans:
                examined |= {trace.trace_id: trace for trace in traces}
            if budgeted or report.requests:
                reports.append(report if budgeted else without_budgets(report))
        return finish_report(reports, list(examined.values()), window)

    def resolve(self, budget: Budget | None, name: str, window: Window) -> Interaction:
        return _named(self._interactions(budget, window), name)

    def series(self, interaction: Interaction, window: Window, where: Filters = None) -> Series:
        return details.series(self._store, self._table(interaction, window, where), self._limits)

    def slow_requests(
        self, interaction: Interaction, window: Window, objective: Objective, where: Filters = None
    ) -> SlowRequests:
        return details.slow_requests(
            self._store, self._table(interaction, window, where), self._limits, objective
        )

    def savings(self, interaction: Interaction, window: Window) -> Savings:
        scope = find_scope(self._store, interaction, window, savings.DIMENSIONS)
        return (
            savings.read_savings(RequestTable(self._store, scope)) if scope.matches else Savings(requests=0)
        )

    def over_target(self, interaction: Interaction, window: Window) -> list[MinuteCount]:
        """For each minute and objective that has requests."""
        table = self._table(interaction, window)
        minutes = figures.by_step(table, 60 * NS_PER_S) if table.scope.matches else {}
        return [
            MinuteCount(from_ns(start_ns), objective, counted.requests, counted.weight, counted.over_weight)
            for start_ns, minute in minutes.items()
            for objective in OBJECTIVES
            if (counted := minute.of(objective)).requests
        ]

    def trace(
        self, trace_id: str, budget: Budget | None, interaction: str | None = None, stage: str | None = None
    ) -> TraceView:
        if not re.fullmatch(r"[0-9a-fA-F]{1,32}", trace_id := trace_id.strip()):
            raise InputError(f"{trace_id[:64]!r} is not a trace id, which is 32 hexadecimal digits.")
        spans = read_trace(self._store, trace_id.lower().zfill(32))
        if not spans:
            raise NotFoundError(
                f"No trace has the id {trace_id}. It may be on its way, or past the retention."
            )
        return trace_views(spans, budget, interaction, stage)[0]

    def compare(self, baseline: Window, current: Window) -> Comparison:
        sides = [
            fetch_traffic(self._store, window, self._limits.whole_spans // 2)
            for window in (baseline, current)
        ]
        for side, spans in zip(("baseline", "current"), sides, strict=True):
            if not spans:
                raise InputError(f"The {side} window holds no spans. Choose a time when there was traffic.")
        return compare(*sides)

    def suggest(self, window: Window) -> Budget:
        return suggest(fetch_traffic(self._store, window, self._limits.whole_spans // 2))

    def newest_span_at(self) -> datetime | None:
        """When a span last arrived."""
        return activity.newest_arrival(self._store)

    def changed_minutes(self, received_since: datetime) -> list[datetime]:
        return activity.changed_minutes(self._store, received_since)

    def _interactions(self, budget: Budget | None, window: Window) -> Sequence[Interaction]:
        if budget is not None and budget.interactions:
            return budget.interactions
        traces = assemble(fetch_traffic(self._store, window, self._limits.sampled_spans))
        return [outline(entry) for entry in find_entries(traces)[:MAX_ENTRIES]]

    def _table(self, interaction: Interaction, window: Window, where: Filters = None) -> RequestTable:
        scope = find_scope(self._store, interaction, window, _dimensions(list(where or ())))
        return RequestTable(self._store, scope, where)


def _named(interactions: Sequence[Interaction], name: str) -> Interaction:
    by_name = {interaction.name: interaction for interaction in interactions}
    if name not in by_name:
        raise NotFoundError(f"There is no interaction {name[:200]!r}{did_you_mean(name, by_name) or '.'}")
    return by_name[name]


def _dimensions(keys: Sequence[str]) -> list[str]:
    dimensions = list(dict.fromkeys(keys))
    if len(dimensions) > MAX_FILTERS:
        raise TooLargeError(f"A report filters and groups by at most {MAX_FILTERS} attributes.")
    return dimensions
