"""One interaction in detail: over time, by stage, by attribute and request by request."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from tailspan_core.budget import Objective
from tailspan_core.records.report import InteractionReport
from tailspan_core.records.series import Series, SlowRequests
from tailspan_core.windows import format_instant
from tailspan_dashboard import markup, states
from tailspan_dashboard.charts import figures, latency
from tailspan_dashboard.screens.changes import changes_to
from tailspan_dashboard.screens.selection import select_interaction
from tailspan_dashboard.spreadsheet import to_csv
from tailspan_dashboard.visit import Visit

_SPLITS = {
    "region": "Region",
    "model": "Model",
    "version": "Version",
    "cache": "Cache result",
    "tier": "Tier",
    "tenant": "Tenant",
    "prompt_size": "Prompt size",
}


def draw(visit: Visit) -> None:
    view = visit.view
    by = view.get("by") or next(iter(_SPLITS))
    interaction = select_interaction(visit, "Interaction", "Latency over time, by stage and by segment", [by])
    if interaction is None:
        return
    visit.show("interaction", interaction=interaction)
    if not interaction.total.requests:
        return
    series = visit.api.series(view.window, interaction.name, visit.where)
    changes = changes_to(visit, interaction.name)
    objective = view.choice("objective", list(reversed(interaction.objectives)))
    _percentiles(visit, interaction, series, changes)
    _breakdown(visit, interaction, objective, series, changes)
    savings = visit.api.savings(view.window, interaction.name)
    visit.show("segments", interaction=interaction, splits=_SPLITS | {by: _SPLITS.get(by, by)}, by=by)
    visit.show("savings", savings=savings, changes=changes)
    slow_log(visit, interaction, objective)


def slow_log(visit: Visit, interaction: InteractionReport, objective: Objective) -> None:
    slow = visit.api.slow_requests(visit.view.window, interaction.name, objective, visit.where)
    with markup.card("slow"):
        visit.show("slow_requests", interaction=interaction, objective=objective, slow=slow)
        if slow.requests:
            st.download_button(
                "Download CSV",
                partial(_as_csv, slow),
                "slow-requests.csv",
                "text/csv",
                on_click="ignore",
                icon=":material/download:",
            )


def _percentiles(
    visit: Visit, interaction: InteractionReport, series: Series, changes: Sequence[figures.Change]
) -> None:
    objectives = list(reversed(interaction.objectives.items()))
    for column, (objective, report) in zip(st.columns(len(objectives)), objectives, strict=True):
        title = states.OBJECTIVE_LABELS[objective]
        with column, markup.card(objective, title, "Drag across the chart to zoom in. Times are UTC."):
            figure = latency.percentiles_over_time(series, objective, report.target_ms, visit.view.window)
            figures.mark_changes(figure, changes, visit.view.window)
            figures.plot(figure, objective, f"{title} percentiles against the target")


def _breakdown(
    visit: Visit,
    interaction: InteractionReport,
    objective: Objective,
    series: Series,
    changes: Sequence[figures.Change],
) -> None:
    report = interaction.objectives[objective]
    with markup.card("breakdown"):
        visit.show("breakdown", interaction=interaction, objective=objective)
        at_percentiles, over_time = st.columns(2, gap="medium")
        with at_percentiles:
            figure = latency.stages_at_percentiles(report.breakdown, report.target_ms, visit.colours)
            figures.plot(figure, "at-percentiles", "Time in each stage at each percentile")
        with over_time:
            window = visit.view.window
            figure = latency.stages_over_time(series, objective, report.target_ms, window, visit.colours)
            figures.mark_changes(figure, changes, visit.view.window)
            figures.plot(figure, "over-time", "Time in each stage at the budget's percentile, over time")


def _as_csv(slow: SlowRequests) -> bytes:
    keys = sorted({key for request in slow.requests for key in request.context})
    rows = [
        [
            *(
                request.trace_id,
                format_instant(request.start),
                request.total_ms,
                request.ttft_ms,
                request.stage,
            ),
            *(request.context.get(key) for key in keys),
        ]
        for request in slow.requests
    ]
    return to_csv([["trace_id", "start", "total_ms", "ttft_ms", "stage", *keys], *rows])
