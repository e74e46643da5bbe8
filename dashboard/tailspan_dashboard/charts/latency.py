"""Percentiles and stages, over time and side by side."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

import plotly.graph_objects as go

from tailspan_core.budget import Objective
from tailspan_core.records.report import Breakdown
from tailspan_core.records.series import Series
from tailspan_core.windows import Window
from tailspan_core.wording import format_percentile
from tailspan_dashboard import colours, units
from tailspan_dashboard.charts.figures import LIMIT_LINE, axis_time, label, limit_line, new_figure, timeline
from tailspan_dashboard.colours import StageColours

_LINES = {
    "p50": {"color": colours.NEUTRAL, "width": 1.5},
    "p95": {"color": colours.ACCENT, "width": 1.5, "dash": "dot"},
    "p99": {"color": colours.ACCENT, "width": 2.5},
}


def percentiles_over_time(
    series: Series, objective: Objective, target_ms: float | None, window: Window
) -> go.Figure:
    figure = timeline(window)
    times = _middles(series, window)
    figures = [getattr(point, objective) for point in series.points]
    for name, line in _LINES.items():
        figure.add_scatter(
            x=times,
            y=[step and getattr(step, f"{name}_ms") for step in figures],
            customdata=[step and step.requests for step in figures],
            name=name,
            mode="lines+markers",
            line=line,
            marker={"size": 3},
            hovertemplate="%{y:,.0f} ms" + (" (%{customdata:,} requests)" if name == "p99" else ""),
        )
    _add_target(figure, target_ms, window)
    return figure


def stages_over_time(
    series: Series, objective: Objective, target_ms: float | None, window: Window, colour: StageColours
) -> go.Figure:
    figure = timeline(window).update_layout(barmode="stack")
    steps = [getattr(point, f"{objective}_stages_ms") for point in series.points]
    for stage in _stages_in(steps):
        figure.add_bar(
            x=_middles(series, window),
            y=[step.get(stage) for step in steps],
            width=series.step_s * 900,
            name=label(stage),
            marker_color=colour(stage),
            hovertemplate="%{y:,.0f} ms",
        )
    _add_target(figure, target_ms, window)
    return figure


def stages_at_percentiles(
    breakdown: Sequence[Breakdown], target_ms: float | None, colour: StageColours
) -> go.Figure:
    figure = new_figure().update_layout(
        barmode="stack",
        bargap=0.4,
        xaxis={"ticksuffix": " ms", "tickformat": ",~f", "showgrid": True, "fixedrange": True},
        yaxis={"autorange": "reversed", "fixedrange": True},
    )
    rows = [f"<b>{format_percentile(part.percentile)}</b><br>{units.ms(part.value_ms)}" for part in breakdown]
    for stage in _stages_in([part.stages_ms for part in breakdown]):
        figure.add_bar(
            y=rows,
            x=[part.stages_ms.get(stage) for part in breakdown],
            orientation="h",
            name=label(stage),
            marker_color=colour(stage),
            hovertemplate="%{x:,.0f} ms",
        )
    if target_ms is not None:
        figure.add_vline(target_ms, line=LIMIT_LINE, annotation_text="target", annotation_position="top")
    return figure


def _add_target(figure: go.Figure, target_ms: float | None, window: Window) -> None:
    if target_ms is not None:
        ends = [axis_time(window.start), axis_time(window.end)]
        figure.add_trace(limit_line(f"target {units.ms(target_ms)}", ends, [target_ms] * 2))


def _stages_in(parts: Sequence[Mapping[str, float]]) -> list[str]:
    listed = dict.fromkeys(stage for part in parts for stage in part)
    return [stage for stage in listed if any(part.get(stage) for part in parts)]


def _middles(series: Series, window: Window) -> list[datetime]:
    """The middle of the part of each step that lies in the window."""
    step = timedelta(seconds=series.step_s)
    parts = [(max(point.start, window.start), min(point.start + step, window.end)) for point in series.points]
    return [axis_time(first + (last - first) / 2) for first, last in parts]
