"""Who overran, by how much, and where to look next."""

import streamlit as st

from tailspan_core.budget import Objective
from tailspan_core.records.report import InteractionReport
from tailspan_dashboard import markup, states
from tailspan_dashboard.charts import figures, latency
from tailspan_dashboard.screens.changes import changes_to
from tailspan_dashboard.screens.selection import select_interaction
from tailspan_dashboard.visit import Visit


def draw(visit: Visit) -> None:
    interaction = select_interaction(visit, "Attribution", "Which stage is to blame, and who owns it")
    if interaction is None:
        return
    objective = visit.objective_of(interaction)
    report = interaction.objectives[objective]
    context = {"interaction": interaction, "objective": objective, "report": report}
    visit.show("verdict", **context)
    if not report.requests:
        return
    stages, timeline = st.columns([3, 2])
    with stages, markup.card("stages"):
        visit.show("stages", **context)
    with timeline:
        _timeline(visit, interaction, objective)
    visit.show("evidence", **context)


def _timeline(visit: Visit, interaction: InteractionReport, objective: Objective) -> None:
    window, report = visit.view.window, interaction.objectives[objective]
    title = states.OBJECTIVE_LABELS[objective]
    with markup.card("timeline", title, "Drag across the chart to zoom in. Times are UTC."):
        series = visit.api.series(window, interaction.name, visit.where)
        figure = latency.percentiles_over_time(series, objective, report.target_ms, window)
        figures.mark_changes(figure, changes_to(visit, interaction.name), window)
        figures.plot(figure, "timeline", f"{title} percentiles against the target")
