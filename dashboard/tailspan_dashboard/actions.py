"""Something that the visitor asks of the API, and the line that says how it went."""

from collections.abc import Callable

import streamlit as st

from tailspan_core.errors import TailspanError
from tailspan_dashboard import markup

_TOP = "outcome"
_DONE = "done"


def attempt(
    change: Callable[[], object],
    done: str | None,
    refused: str,
    place: str = _TOP,
    then: Callable[[], None] | None = None,
) -> None:
    """Meant for a widget's callback, which holds the revision that the visitor saw, however old.

    `done` is shown as Markdown, so it holds only the dashboard's own words.
    """
    try:
        change()
    except TailspanError as error:
        st.session_state[place] = ("bad", refused, str(error))
        return
    if done:
        st.session_state[_DONE] = done
    if then:
        then()


def show_outcome(place: str = _TOP) -> None:
    if done := st.session_state.pop(_DONE, None):
        st.toast(done, icon=":material/check_circle:", duration="long")
    # The slot is always there, so that what follows keeps its position, and with it the focus.
    slot = st.empty()
    if outcome := st.session_state.pop(place, None):
        with slot:
            markup.notice(*outcome)
