"""One interaction's report, from exact figures and a weighted sample of its requests."""

from collections.abc import Sequence

import numpy as np

from tailspan_budgets.analysis.attribution import Attribution
from tailspan_budgets.analysis.census import Census
from tailspan_budgets.analysis.figures import Figures
from tailspan_budgets.analysis.findings import budget_warnings, lacking_warning, selection_warnings
from tailspan_budgets.analysis.missing_spans import lacking_spans, trusted_weights
from tailspan_budgets.analysis.requests import Request
from tailspan_budgets.analysis.segments import Column, find_segments, segment_columns
from tailspan_budgets.analysis.stage_times import stage_times
from tailspan_budgets.analysis.verdicts import verdict
from tailspan_core.budget import Interaction, Objective
from tailspan_core.records.report import InteractionReport, ObjectiveReport


def interaction_report(
    interaction: Interaction, sample: Sequence[Request], census: Census
) -> InteractionReport:
    served = [request for request in sample if request.outcome != "refused"]
    columns = segment_columns(served)
    warnings = list(selection_warnings(interaction, served, census))
    total, notes = _objective_report(interaction, "total", census.total, served, columns)
    ttft = None
    if census.ttft is not None:
        ttft, ttft_notes = _objective_report(interaction, "ttft", census.ttft, served, columns)
        notes = notes or ttft_notes
    report = InteractionReport(
        name=interaction.name,
        owner=interaction.owner,
        requests=census.requests,
        refused=census.refused,
        failed=census.failed,
        total=total,
        ttft=ttft,
        groups=census.groups,
    )
    report.warnings = [*budget_warnings(report), *warnings, *notes]
    return with_verdicts(report)


def with_verdicts(report: InteractionReport) -> InteractionReport:
    for objective, part in report.objectives.items():
        part.verdict = verdict(report.name, objective, part)
    report.verdict = report.worst.verdict
    return report


def _objective_report(
    interaction: Interaction,
    objective: Objective,
    figures: Figures,
    served: list[Request],
    columns: list[Column],
) -> tuple[ObjectiveReport, list[str]]:
    target_ms = interaction.target_ms(objective)
    report = ObjectiveReport(
        status=figures.status(target_ms),
        requests=figures.requests,
        estimated_requests=round(figures.weight or figures.requests, 1),
        percentile=interaction.percentile,
        target_ms=target_ms,
        value_ms=figures.value_ms,
        low_ms=figures.low_ms,
        high_ms=figures.high_ms,
        p50_ms=figures.p50_ms,
        p95_ms=figures.p95_ms,
        p99_ms=figures.p99_ms,
        overrun_ms=0 if target_ms is None else max(0, (figures.value_ms or 0) - target_ms),
        share_over_target=figures.share_over_target,
    )
    times = stage_times(served, interaction, objective)
    if not times.requests or figures.value_ms is None:
        return report, []
    lacking = lacking_spans(times)
    weights = trusted_weights(times, lacking, target_ms, interaction.percentile)
    attribution = Attribution(times, weights, figures, interaction)
    report.stages = attribution.stages()
    report.breakdown = attribution.breakdown()
    counts = np.array([request.value_ms(objective) is not None for request in served])
    counted_columns = [column._replace(codes=column.codes[counts]) for column in columns]
    report.segments = find_segments(counted_columns, attribution.weights, attribution.slow())
    notes = [lacking_warning(int(lacking.sum()), times.requests, not weights.all())] if lacking.any() else []
    return report, notes
