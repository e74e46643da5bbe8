"""The row above each screen. Its widgets show what the URL says, and change nothing but the URL."""

from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime

import streamlit as st

from tailspan_core.errors import InputError
from tailspan_core.windows import Window, parse_window
from tailspan_dashboard import markup, units
from tailspan_dashboard.view import REFRESH_SECONDS, View

_RANGES = {
    "5m": "Last 5 minutes",
    "15m": "Last 15 minutes",
    "1h": "Last hour",
    "6h": "Last 6 hours",
    "24h": "Last 24 hours",
    "7d": "Last 7 days",
    "30d": "Last 30 days",
}
_CUSTOM = "custom"


def go(changes: Mapping[str, str | None]) -> None:
    """Changes the URL's parameters, and draws the page again. `None` drops one."""
    merged = {**st.query_params.to_dict(), **changes}
    st.query_params.from_dict({key: value for key, value in merged.items() if value is not None})
    st.rerun()


def set_window(window: Window) -> None:
    go({"since": None, **window.as_query()})


def toolbar(
    view: View,
    title: str,
    caption: str,
    interactions: Sequence[str] = (),
    selected: str | None = None,
    *,
    timed: bool = True,
    refreshes: bool = True,
) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        markup.show("title", title=title, caption=caption)
        if interactions:
            _select("Interaction", {name: name for name in interactions}, selected, 210, _set_interaction)
        if timed:
            _time_range(view)
        if refreshes:
            labels = {key: f"Every {key}" if every else "Paused" for key, every in REFRESH_SECONDS.items()}
            _select("Auto-refresh", labels, view.refresh, 140, lambda key: go({"refresh": key}), "refresh")


def _set_interaction(name: str) -> None:
    go({"interaction": name, "objective": None, "where": None, "tab": None})


def _time_range(view: View) -> None:
    since = view.get("since") or "1h"
    preset = since in _RANGES and view.is_live and not view.get("from")
    labels = _RANGES if preset else {_CUSTOM: units.period(view.window), **_RANGES}
    _select("Time range", labels, since if preset else _CUSTOM, 170 if preset else 270, _set_since)
    with st.popover("Pick times", icon=":material/calendar_month:"), st.form("times", border=False):
        # Keyed by the URL, so that a refresh leaves half-picked times alone.
        start, end = (
            st.datetime_input(
                f"{name} (UTC)", edge.replace(tzinfo=None), key=f"{name}:{view.link()}", step=60
            )
            for name, edge in (("From", view.window.start), ("To", view.window.end))
        )
        if st.form_submit_button("Show this range", type="primary") and start and end:
            try:
                set_window(parse_window(None, start.isoformat(), end.isoformat(), datetime.now(UTC)))
            except InputError as error:
                markup.notice("warn", str(error))


def _set_since(since: str) -> None:
    if since != _CUSTOM:
        go({"since": since, "from": None, "to": None})


def _select(
    name: str,
    labels: Mapping[str, str],
    current: str | None,
    width: int,
    on_pick: Callable[[str], None],
    icon: str | None = None,
) -> None:
    key = f"{name}:{current}"
    st.session_state[key] = current if current in labels else None
    st.selectbox(
        name,
        list(labels),
        format_func=labels.__getitem__,
        key=key,
        on_change=lambda: on_pick(st.session_state[key]),
        label_visibility="collapsed",
        icon=icon and f":material/{icon}:",
        width=width,
    )
