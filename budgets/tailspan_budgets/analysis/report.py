"""A report on spans that are all at hand."""

from collections.abc import Iterable, Mapping, Sequence

from tailspan_budgets.analysis.census import take_census
from tailspan_budgets.analysis.entries import MAX_ENTRIES, find_entries
from tailspan_budgets.analysis.findings import data_warnings, match_warning
from tailspan_budgets.analysis.interaction_report import interaction_report, with_verdicts
from tailspan_budgets.analysis.outline import outline
from tailspan_budgets.analysis.requests import Request, find_requests, measure
from tailspan_budgets.analysis.sampling import sample_requests
from tailspan_budgets.analysis.traces import Trace, assemble
from tailspan_core.budget import Budget, Interaction
from tailspan_core.conventions import has_valid_times
from tailspan_core.dimensions import value_of
from tailspan_core.records.report import InteractionReport, Report
from tailspan_core.spans import Span
from tailspan_core.windows import Window, from_ns


def build_report(
    spans: Iterable[Span],
    budget: Budget | None,
    *,
    window: Window | None = None,
    where: Mapping[str, str] | None = None,
    group_by: Sequence[str] = (),
) -> Report:
    """Without a budget, each kind of entry span is an interaction, with the stages that its spans suggest."""
    traces = assemble(spans)

    def report_on(interaction: Interaction, found: list[Request]) -> InteractionReport:
        requests = [request for request in found if _is_wanted(request, window, where or {})]
        census = take_census(requests, interaction, group_by)
        report = interaction_report(interaction, sample_requests(requests), census)
        if traces and not found and budget:
            report.warnings.append(match_warning(interaction, traces))
        return report

    if budget is not None and budget.interactions:
        reports = [report_on(each, find_requests(traces, each)) for each in budget.interactions]
        return finish_report(reports, traces, window)
    entries = find_entries(traces)
    reports = []
    for entry in entries[:MAX_ENTRIES]:
        sketch = outline(entry)
        reports.append(without_budgets(report_on(sketch, measure(entry.found, sketch))))
    report = finish_report([each for each in reports if each.requests], traces, window)
    if len(entries) > MAX_ENTRIES:
        report.warnings.append(
            f"Only the {MAX_ENTRIES} most common of {len(entries):,} entry spans are shown."
        )
    return report


def finish_report(
    reports: Sequence[InteractionReport], traces: Sequence[Trace], window: Window | None
) -> Report:
    """Puts the worst interaction first, and says what was wrong with the spans."""
    report = Report(
        interactions=sorted(reports, key=lambda each: each.worst.urgency, reverse=True),
        warnings=list(data_warnings(traces)),
    )
    if window is not None:
        report.start, report.end = window.start, window.end
    elif sound := [span for trace in traces for span in trace.spans if has_valid_times(span)]:
        report.start = from_ns(min(span.start_ns for span in sound))
        report.end = from_ns(max(span.end_ns for span in sound))
    return report


def without_budgets(report: InteractionReport) -> InteractionReport:
    """The owners and budgets of an outline are guesses, which a report must not present as facts."""
    report.owner, report.warnings = None, []
    for objective in report.objectives.values():
        objective.stages = [stage for stage in objective.stages if stage.p99_ms or stage.tail_ms]
        for stage in objective.stages:
            stage.owner = stage.budget_ms = stage.if_fixed_ms = None
            stage.over_budget = False
    return with_verdicts(report)


def _is_wanted(request: Request, window: Window | None, where: Mapping[str, str]) -> bool:
    if window is not None and not window.start_ns <= request.start_ns < window.end_ns:
        return False
    return all(value_of(request.attributes, key) == value for key, value in where.items())
