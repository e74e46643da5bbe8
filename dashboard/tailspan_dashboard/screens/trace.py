"""One trace as a waterfall, with its critical path and its culprit."""

import heapq
import math

import streamlit as st

from tailspan_core.records.trace import TraceView, WaterfallRow
from tailspan_dashboard import controls, markup
from tailspan_dashboard.screens.interaction import slow_log
from tailspan_dashboard.screens.selection import select_interaction
from tailspan_dashboard.visit import Visit

MAX_ROWS = 500


def draw(visit: Visit) -> None:
    view = visit.view
    if trace_id := view.get("id"):
        with st.container(horizontal=True, vertical_alignment="center"):
            markup.show("title", title="Trace", caption="What the request waited for, span by span")
            _look_up(trace_id)
        _waterfall(visit, visit.api.trace(trace_id.strip(), view.get("interaction"), view.get("stage")))
        return
    caption = "Open a slow request, or look one up by its id"
    interaction = select_interaction(visit, "Trace", caption, refreshes=False)
    _look_up("")
    if interaction is not None:
        slow_log(visit, interaction, visit.objective_of(interaction))


def _look_up(trace_id: str) -> None:
    key = f"trace:{trace_id}"
    st.text_input(
        "Trace id",
        trace_id,
        key=key,
        on_change=lambda: controls.go(
            {"id": st.session_state[key].strip() or None, "span": None, "stage": None}
        ),
        placeholder="Trace id, such as a reply's X-Tailspan-Trace-Id",
        icon=":material/search:",
        label_visibility="collapsed",
        width=380,
    )


def _waterfall(visit: Visit, trace: TraceView) -> None:
    by_id = {row.span_id: row for row in trace.waterfall}
    wanted = (visit.view.get("span"), trace.culprit_span_id, *by_id)
    selected = next((by_id[span_id] for span_id in wanted if span_id in by_id), None)
    end_ms = max((row.start_ms + row.duration_ms for row in trace.waterfall), default=0)
    visit.show(
        "trace",
        trace=trace,
        rows=_most_telling(trace, selected),
        selected=selected,
        culprit=by_id.get(trace.culprit_span_id or ""),
        budget=visit.budgets.budget.interaction(trace.interaction or ""),
        end_ms=end_ms,
        ticks_ms=_ticks(end_ms),
    )


def _most_telling(trace: TraceView, selected: WaterfallRow | None) -> list[WaterfallRow]:
    def weight(row: WaterfallRow) -> tuple[bool, float, float]:
        pinned = row is selected or row.span_id == trace.culprit_span_id or row.depth == 0
        return pinned, sum(end - start for start, end in row.on_path_ms), row.duration_ms

    kept = {row.span_id for row in heapq.nlargest(MAX_ROWS, trace.waterfall, key=weight)}
    return [row for row in trace.waterfall if row.span_id in kept]


def _ticks(end_ms: float) -> list[float]:
    if end_ms <= 0:
        return []
    magnitude = 10.0 ** math.floor(math.log10(end_ms / 5))
    step = next(magnitude * factor for factor in (1, 2, 5, 10) if end_ms / (magnitude * factor) <= 6)
    return [step * index for index in range(int(end_ms / step) + 1)]
