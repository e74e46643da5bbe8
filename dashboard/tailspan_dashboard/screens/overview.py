"""Interactions, worst first, and the alerts."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from tailspan_core.durations import parse_duration
from tailspan_core.records.alerts import Alert, Silence
from tailspan_core.windows import Window
from tailspan_dashboard import actions, controls, markup, states
from tailspan_dashboard.view import View
from tailspan_dashboard.visit import Visit

_SILENCES = {"30m": "30 minutes", "1h": "1 hour", "4h": "4 hours", "1d": "1 day", "7d": "7 days"}


def draw(visit: Visit) -> None:
    view = visit.view
    controls.toolbar(view, "Overview", "Every interaction against its budget, worst first")
    report, alerts = visit.api.report(view.window), visit.api.alerts(view.window)
    actions.show_outcome()
    if to_silence := next((alert for alert in alerts.alerts if alert.id == view.get("silence")), None):
        _silence_form(visit, to_silence)
    if visit.status.newest_span_at is None or not report.interactions:
        visit.show("getting_started")
    if report.interactions:
        interactions = states.worst_first(report.interactions)
        visit.show("overview", interactions=interactions, alerts=alerts.alerts, warnings=report.warnings)
    if report.interactions or alerts.alerts or alerts.resolved:
        visit.show("alerts", alerts=alerts, link_to=partial(_link_to, view))
    if alerts.silences:
        _silences(visit, alerts.silences)


def _link_to(view: View, alert: Alert) -> str:
    if alert.rule == "cache_errors":
        return view.link("cache", interaction=alert.interaction)
    window = Window(alert.window_start, alert.window_end)
    return view.link_at(window, "attribution", interaction=alert.interaction, objective=alert.objective)


def _silence_form(visit: Visit, alert: Alert) -> None:
    caption = "Its alerts stay on this screen, but no receiver hears of them. Auto-refresh waits meanwhile."
    with markup.card("silence", f"Silence {alert.interaction}", caption), st.form("silence", border=False):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            scopes = {False: "All its alerts", True: f"Only the {alert.rule} rule"}
            one_rule = st.selectbox("Silence", list(scopes), format_func=scopes.__getitem__, width=220)
            length = st.selectbox("For", list(_SILENCES), 1, _SILENCES.__getitem__, width=150)
            reason = st.text_input(
                "Reason", max_chars=1000, placeholder="A fix is rolling out", required=True
            )
            submitted = st.form_submit_button("Silence", type="primary")
            markup.link_button("Cancel", visit.view.link(silence=None))
        if submitted:
            rule = alert.rule if one_rule else None
            silence = partial(visit.api.silence, alert.interaction, parse_duration(length), reason, rule)
            close = partial(controls.go, {"silence": None})
            actions.attempt(silence, f"Silenced for {_SILENCES[length]}.", "Not silenced.", then=close)
            actions.show_outcome()


def _silences(visit: Visit, silences: Sequence[Silence]) -> None:
    with markup.card("silences", "Silences"):
        for silence in silences:
            with st.container(horizontal=True, vertical_alignment="center"):
                visit.show("silence", silence=silence)
                end = (partial(visit.api.end_silence, silence.id), "The silence has ended.", "Not ended.")
                st.button(
                    "End silence",
                    f"end:{silence.id}",
                    on_click=actions.attempt,
                    args=end,
                    disabled=not visit.can_edit,
                )
