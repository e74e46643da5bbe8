"""The last step of an edit: its problems, its effect on recent traffic, and saving it."""

from collections.abc import Callable

import streamlit as st

from tailspan_core.budget import Budget
from tailspan_core.errors import InputError
from tailspan_dashboard import actions, markup
from tailspan_dashboard.editor.draft import Draft
from tailspan_dashboard.visit import Visit

_PLACE = "review-outcome"


def review(visit: Visit, draft: Draft, on_saved: Callable[[], None], on_discard: Callable[[], None]) -> None:
    def preview() -> None:
        draft.preview = visit.api.preview_budgets(_checked(draft), visit.view.window)

    def save() -> None:
        reason = st.session_state[f"{draft.id}:reason"].strip()
        if not reason:
            raise InputError("Give a reason, for whoever reads the history.")
        author = st.session_state.get("author", "").strip() or None
        visit.api.save_budgets(_checked(draft), draft.base.revision, reason, author)

    saving = (save, "Saved. It applies to past traffic too.", "Not saved.", _PLACE, on_saved)
    with markup.card(
        "review", "Review and save", "See what the edit does to the traffic in the time range first."
    ):
        visit.show("review", draft=draft, problems=draft.problems())
        actions.show_outcome(_PLACE)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            st.text_input(
                "Reason",
                key=f"{draft.id}:reason",
                max_chars=1000,
                placeholder="Why this changes",
                persist_state="session",
            )
            if visit.visitor.open_access:
                st.text_input("Your name", key="author", max_chars=200, width=180, persist_state="session")
            st.button("Preview", on_click=actions.attempt, args=(preview, None, "No preview.", _PLACE))
            st.button("Save", type="primary", on_click=actions.attempt, args=saving)
            st.button("Discard", on_click=on_discard)
            if draft.replaces and not draft.removed:
                st.button(
                    "Delete interaction", on_click=draft.remove, type="tertiary", icon=":material/delete:"
                )


def _checked(draft: Draft) -> Budget:
    if draft.problems():
        raise InputError("Fix the problems above first.")
    return draft.budget()
