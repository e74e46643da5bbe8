"""One interaction's report.

A few requests are analysed whole. Of more, ClickHouse measures all and the analysis explains a sample,
which also checks the SQL: where the two disagree on a request's times, a more thorough way is taken.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tailspan_budgets.analysis.census import Census, take_census
from tailspan_budgets.analysis.figures import Figures, Floats, figures_of
from tailspan_budgets.analysis.interaction_report import interaction_report
from tailspan_budgets.analysis.requests import Request, find_requests
from tailspan_budgets.analysis.sampling import sample_requests
from tailspan_budgets.analysis.traces import Trace, assemble
from tailspan_budgets.reporting.fetching import fetch_requests
from tailspan_budgets.reporting.limits import Limits
from tailspan_budgets.reporting.percentiles import (
    figures_from,
    has_ttft,
    percentiles_from,
    wanted_percentiles,
)
from tailspan_budgets.reporting.strata import draw
from tailspan_core.budget import OBJECTIVES, Objective
from tailspan_core.dimensions import value_of
from tailspan_core.records.report import Group, InteractionReport
from tailspan_core.spans import NS_PER_MS
from tailspan_core.store import Store
from tailspan_core.store.activity import sample_traces
from tailspan_core.store.requests import figures
from tailspan_core.store.requests.figures import Overall, RequestKey
from tailspan_core.store.requests.scope import Scope
from tailspan_core.store.requests.table import Plan, RequestTable
from tailspan_core.store.traces import read_traces

_TOLERANCE = 0.01
_SAME_MS = 0.001
# One query provides for a filter that passes one request in any of these, or thereabouts.
_NARROWINGS = (1, 4, 16, 64)


class Explained(NamedTuple):
    report: InteractionReport
    traces: list[Trace]  # those that were examined


class _Survey(NamedTuple):
    overall: Overall
    sample: list[Request]
    traces: list[Trace]
    errors: list[float]  # for each request on which ClickHouse and the analysis disagree

    @property
    def is_far_off(self) -> bool:
        """Whether more than one request in a hundred is off by more than a hundredth."""
        return sum(error > _TOLERANCE for error in self.errors) > _TOLERANCE * len(self.sample)


@dataclass(frozen=True, slots=True)
class Inquiry:
    store: Store
    limits: Limits
    scope: Scope
    where: Mapping[str, str]
    group_by: Sequence[str]

    def explain(self) -> Explained:
        few = self.scope.matches <= self.limits.sampled_requests
        if few and (whole := self._whole(self.limits.sampled_spans)):
            return whole
        small = self.scope.matches <= self.limits.climbed_requests
        survey = self._survey(Plan.BY_TRACE if small else Plan.BY_TIMES)
        if survey.errors and (small or survey.is_far_off):
            survey = self._survey(Plan.BY_ANCESTRY)
        if survey.errors and (whole := self._whole(self.limits.whole_spans)):
            return whole
        report = interaction_report(self.scope.interaction, survey.sample, self._census(survey.overall))
        if survey.is_far_off:
            report.warnings.append(
                f"The percentiles are approximate: for {len(survey.errors):,} of the requests examined, "
                "the whole trace gives other times, as missing spans or skewed clocks can. "
                "A shorter window is exact."
            )
        return Explained(report, survey.traces)

    def _whole(self, max_spans: int) -> Explained | None:
        """None where the requests' traces hold too many spans."""
        scope, interaction = self.scope, self.scope.interaction
        if scope.matches > max_spans:
            return None
        traces = []
        if scope.matches:
            keys, _ = sample_traces(self.store, scope.window, 2 * max_spans, interaction.request_selector)
            read = read_traces(self.store, keys, scope.arrivals, max_spans)
            if read is None:
                return None
            traces = assemble(read.spans)
        requests = [request for request in find_requests(traces, interaction) if self._is_wanted(request)]
        census = replace(take_census(requests, interaction, self.group_by), invalid=scope.invalid)
        return Explained(interaction_report(interaction, sample_requests(requests), census), traces)

    def _is_wanted(self, request: Request) -> bool:
        in_window = self.scope.window.start_ns <= request.start_ns < self.scope.window.end_ns
        return in_window and all(
            value_of(request.attributes, key) == value for key, value in self.where.items()
        )

    def _survey(self, plan: Plan) -> _Survey:
        overall = self._overall(RequestTable(self.store, self.scope, self.where, plan))
        pool = overall.pool
        values_ms = [_values_ms(overall, objective) for objective in OBJECTIVES]
        rows = draw(
            values_ms, np.array(pool.weights), self.scope.interaction.percentile, self.limits.sampled_requests
        )
        drawn = {RequestKey(pool.trace_keys[row], pool.span_keys[row]): row for row in rows}
        fetched = fetch_requests(
            self.store, self.scope, {*drawn, *overall.slowest}, self.limits.sampled_spans
        )
        sample, errors = [], []
        for key, request in fetched.requests.items():
            row = drawn.get(key)
            if row is not None and (error := _error(request, [column[row] for column in values_ms])):
                errors.append(error)
            if request is not None:
                request.weight *= 1 if row is None else overall.requests / len(pool.weights) / rows[row]
                sample.append(request)
        sample.sort(key=lambda request: (request.start_ns, request.trace_id))
        return _Survey(overall, sample, fetched.traces, errors)

    def _overall(self, table: RequestTable) -> Overall:
        def measure(likely_requests: Sequence[int]) -> Overall:
            percentiles = wanted_percentiles(self.scope.interaction.percentile, likely_requests)
            return figures.overall(table, percentiles, self.group_by, pooled / min(likely_requests), pooled)

        pooled = self.limits.pooled_requests
        narrowings = _NARROWINGS if self.where else (1,)
        overall = measure([math.ceil(self.scope.matches / narrowing) for narrowing in narrowings])
        # A narrow filter, or nested matches, can leave far fewer requests than were provided for.
        starved = len(overall.pool.weights) < (
            overall.requests if overall.requests <= pooled else pooled // 4
        )
        return measure([overall.requests]) if starved else overall

    def _census(self, overall: Overall) -> Census:
        streams = has_ttft(overall.distributions, self.scope.interaction)
        groups = [
            Group(
                attribute=dimension,
                value=value,
                total=percentiles_from(each.total),
                ttft=percentiles_from(each.ttft) if streams and each.ttft.requests else None,
            )
            for dimension, value, each in overall.groups
        ]
        total, ttft = (self._figures(overall, objective) for objective in OBJECTIVES)
        counts = overall.requests, overall.refused, overall.failed
        return Census(*counts, total, ttft if streams and ttft.requests else None, groups, self.scope.invalid)

    def _figures(self, overall: Overall, objective: Objective) -> Figures:
        interaction = self.scope.interaction
        measured = figures_from(overall.distributions.of(objective), interaction, objective)
        if len(overall.pool.weights) < overall.requests:
            return measured
        values_ms, weights = _values_ms(overall, objective), np.array(overall.pool.weights)
        exact = figures_of(values_ms[values_ms >= 0], weights[values_ms >= 0], interaction.percentile, None)
        return replace(measured, low_ms=exact.low_ms, high_ms=exact.high_ms)


def _values_ms(overall: Overall, objective: Objective) -> Floats:
    values_ns = overall.pool.total_ns if objective == "total" else overall.pool.ttft_ns
    return np.array(values_ns, dtype=np.float64) / float(NS_PER_MS)


def _error(request: Request | None, measured_ms: Sequence[float]) -> float:
    """How far ClickHouse's times for a request are from the analysis's, as a share of them."""
    if request is None:
        return math.inf
    worst = 0.0
    for analysed, measured in zip(map(request.value_ms, OBJECTIVES), measured_ms, strict=True):
        if (analysed is None) != (measured < 0):
            return math.inf
        if analysed is not None and abs(analysed - measured) > _SAME_MS:
            worst = max(worst, abs(analysed - measured) / max(analysed, measured))
    return worst
