"""The cache's evidence, the tuner's recommendation and mode, and the policy's history."""

from collections.abc import Mapping
from functools import partial

import streamlit as st

from tailspan_core.config.cache import TunerMode
from tailspan_core.records.cache import CacheEdit, CacheRevert, CacheTuning, TunerModeEdit
from tailspan_dashboard import actions, controls, markup
from tailspan_dashboard.charts import cache as charts
from tailspan_dashboard.charts import figures
from tailspan_dashboard.visit import Visit

_TUNER_MODES: Mapping[TunerMode, str] = {
    "off": "The policy stays as it is, and nothing is recommended.",
    "recommend": "The tuner proposes a policy, and a person applies it.",
    "auto": "The tuner applies its own recommendations, and rolls back one that goes wrong.",
}
_FROM_HERE = "from the dashboard"


def draw(visit: Visit) -> None:
    tunings = {tuning.interaction: tuning for tuning in visit.api.cache_tunings().interactions}
    busiest = sorted(tunings, key=lambda name: tunings[name].current is None)
    name = visit.view.choice("interaction", busiest) if tunings else None
    caption = "What matching by meaning saves, and how often it is wrong"
    controls.toolbar(visit.view, "Cache", caption, list(tunings), name, timed=False)
    if name is None:
        visit.show("cache_off")
        return
    tuning = tunings[name]
    actions.show_outcome()
    visit.show("cache", tuning=tuning)
    recommendation, mode = st.columns([3, 2])
    with recommendation:
        _recommendation(visit, tuning)
    with mode:
        _mode(visit, tuning)
    _curves(visit, tuning)
    _history(visit, tuning)


def _recommendation(visit: Visit, tuning: CacheTuning) -> None:
    with markup.card("recommendation", "Recommendation"):
        visit.show("cache_recommendation", tuning=tuning)
        if tuning.recommendation:
            edit = CacheEdit(revision=tuning.revision, reason=f"Applied {_FROM_HERE}")
            apply = partial(visit.api.apply_cache_recommendation, tuning.interaction, edit)
            st.button(
                "Apply recommendation",
                type="primary",
                on_click=actions.attempt,
                args=(apply, "The recommendation is applied.", "Not applied."),
                disabled=not visit.can_edit,
            )


def _mode(visit: Visit, tuning: CacheTuning) -> None:
    def change() -> None:
        edit = TunerModeEdit(
            revision=tuning.revision, tuner=st.session_state["tuner"], reason=f"Set {_FROM_HERE}"
        )
        set_mode = partial(visit.api.set_tuner_mode, tuning.interaction, edit)
        actions.attempt(set_mode, f"The tuner's mode is now {edit.tuner}.", "The mode is unchanged.")

    with markup.card("mode", "Tuner"):
        st.session_state["tuner"] = tuning.tuner
        st.segmented_control(
            "Tuner mode",
            list(_TUNER_MODES),
            format_func=str.capitalize,
            required=True,
            key="tuner",
            on_change=change,
            disabled=not visit.can_edit,
            label_visibility="collapsed",
        )
        st.caption(_TUNER_MODES[tuning.tuner])


def _curves(visit: Visit, tuning: CacheTuning) -> None:
    offered = (
        ("cosine", "Cosine threshold", tuning.curve),
        ("learned", "Learned rule", tuning.learned_curve),
    )
    tabs = {tab: label for tab, label, curve in offered if curve}
    with markup.card("curves"):
        tab = (
            visit.view.choice("tab", list(tabs), list(tabs)[-1] if tuning.policy.rule else None)
            if tabs
            else None
        )
        visit.show("cache_curves", tabs=tabs, tab=tab)
        if tab is None:
            return
        hits, wrong = st.columns(2, gap="medium")
        with hits:
            figures.plot(charts.hit_rate(tuning, tab == "learned"), "hits", "Hit rate against threshold")
        with wrong:
            figures.plot(
                charts.wrong_rate(tuning, tab == "learned"), "wrong", "Wrong answers against threshold"
            )


def _history(visit: Visit, tuning: CacheTuning) -> None:
    def revert() -> None:
        to = st.session_state[key]
        edit = CacheRevert(revision=tuning.revision, to=to, reason=f"Reverted {_FROM_HERE}")
        change = partial(visit.api.revert_cache_policy, tuning.interaction, edit)
        actions.attempt(change, f"Reverted to {earlier[to]}.", "Not reverted.")

    key = f"revert:{tuning.interaction}:{tuning.revision}"
    earlier = {
        entry.number: f"revision {entry.number} ({entry.policy.describe()})"
        for entry in tuning.history[1:]
        if entry.policy
    } | {0: "the configured threshold"}
    with markup.card(
        "history", "History", "Every policy is a revision, whether a person or the tuner set it."
    ):
        visit.show("cache_history", tuning=tuning)
        if tuning.history and visit.can_edit:
            with st.container(horizontal=True, vertical_alignment="bottom"):
                st.selectbox("Go back to", list(earlier), format_func=earlier.__getitem__, key=key, width=360)
                st.button("Revert", on_click=revert, icon=":material/undo:")
