"""What all charts share: their layout, their escaping, and dragging to pick a time range."""

import contextlib
import html
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Any, NamedTuple

import plotly.graph_objects as go
import streamlit as st

from tailspan_core.errors import InputError
from tailspan_core.windows import Window, parse_window
from tailspan_dashboard import colours, controls

LIMIT_LINE = {"color": colours.TARGET, "width": 1.5, "dash": "dash"}
_MAX_LABEL = 60
_MARKS_ACROSS = 7


class Change(NamedTuple):
    at: datetime
    mark: str
    description: str


def label(text: str) -> str:
    """Plotly reads a few HTML tags in any label, links among them."""
    shortened = text if len(text) <= _MAX_LABEL else f"{text[: _MAX_LABEL - 1]}…"
    return html.escape(shortened, quote=False)


def axis_time(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(tzinfo=None)


def new_figure() -> go.Figure:
    return go.Figure(
        layout={
            "height": 240,
            "margin": {"l": 0, "r": 8, "t": 18, "b": 0},
            "paper_bgcolor": "rgba(0,0,0,0)",
            "plot_bgcolor": "rgba(0,0,0,0)",
            "showlegend": True,
            "legend": {"orientation": "h", "x": 0, "y": 0, "yref": "container", "traceorder": "normal"},
            "hoverlabel": {"namelength": -1},
            "uirevision": "kept",
        }
    )


def timeline(window: Window) -> go.Figure:
    ticks = [
        {"dtickrange": [None, 59_999], "value": "%H:%M:%S"},
        {"dtickrange": [60_000, 86_399_999], "value": "%H:%M" if window.length.days < 1 else "%b %-d %H:%M"},
    ]
    return new_figure().update_layout(
        xaxis={
            "type": "date",
            "tickformatstops": ticks,
            "hoverformat": "%b %-d, %H:%M:%S",
            "range": [axis_time(window.start), axis_time(window.end)],
        },
        yaxis={"rangemode": "tozero", "ticksuffix": " ms", "tickformat": ",~f", "fixedrange": True},
        hovermode="x unified",
        dragmode="select",
        selectdirection="h",
    )


def limit_line(name: str, x: Sequence[Any], y: Sequence[Any]) -> go.Scatter:
    return go.Scatter(x=x, y=y, name=name, mode="lines", line=LIMIT_LINE, hoverinfo="skip")


def mark_changes(figure: go.Figure, changes: Sequence[Change], window: Window) -> None:
    """A mark too close to the last named one is a dot, with its name on hover."""
    free_from = window.start
    for change in changes:
        named = change.at >= free_from
        free_from = change.at + window.length / _MARKS_ACROSS if named else free_from
        at = axis_time(change.at)
        line = {"color": colours.NEUTRAL, "width": 1, "dash": "dot"}
        figure.add_shape(type="line", x0=at, x1=at, yref="paper", y0=0, y1=1, line=line)
        figure.add_annotation(
            x=at,
            y=1,
            yref="paper",
            yanchor="bottom",
            showarrow=False,
            font={"size": 11},
            xanchor="left" if named else "center",
            yshift=0 if named else -10,
            text=label(change.mark) if named else "●",
            hovertext=label(f"{change.mark} by {change.description}"),
        )


def plot(figure: go.Figure, key: str, description: str) -> None:
    """Dragging across a timeline puts that range in the URL."""
    # A new key for each view drops the last drag's selection.
    key = f"{key}:{sorted(st.query_params.to_dict().items())}"
    zooms = figure.layout.dragmode == "select"
    st.plotly_chart(
        figure,
        key=key,
        alt=description,
        config={"displayModeBar": False},
        on_select=partial(_zoom, key) if zooms else "ignore",
        selection_mode="box",
    )


def _zoom(key: str) -> None:
    for box in st.session_state[key].selection.box:
        start, end = sorted(str(edge).partition(".")[0] for edge in box["x"])
        with contextlib.suppress(InputError):  # a drag of under a second
            controls.set_window(parse_window(None, start, end, datetime.now(UTC)))
