"""The fields of an interaction and its stages. Each writes to the draft only when the visitor changes it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import streamlit as st

from tailspan_core.budget import MAX_STAGES, OBJECTIVES
from tailspan_core.durations import milliseconds, parse_duration
from tailspan_dashboard import markup
from tailspan_dashboard.editor.draft import Draft, Fields, as_list
from tailspan_dashboard.visit import Visit

_PHASES = {
    "": "All of it",
    "first_token": "Until the first token",
    "generation": "After the first token",
    "queue": "Model's queue",
    "prefill": "Model's prefill",
}
_PATTERNS = "`*` stands for any text. Separate alternatives with `|`."
_STAGE_COLUMNS = (3, 4, 3.6, 2.2, 2.2, 3, 1.7)
_STAGE_HEADINGS = ("Stage", "Span name", "Part of the span", "Budget (ms)", "Timeout (ms)", "Owner", "")
_LONGEST_MS = 1e12


@dataclass(frozen=True)
class _Inputs:
    """Widgets for one mapping of the draft."""

    fields: Fields
    write: Callable[[str, Any], None]
    prefix: str
    disabled: bool

    def text(self, key: str, label: str, **options: Any) -> None:
        st.text_input(label, self.fields.get(key, ""), **self._wired(key, str.strip), **options)

    def patterns(self, key: str, label: str, **options: Any) -> None:
        def split(text: str) -> list[str]:
            return [part.strip() for part in text.split("|") if part.strip()]

        st.text_input(label, " | ".join(as_list(self.fields.get(key))), **self._wired(key, split), **options)

    def duration(self, key: str, label: str, **options: Any) -> None:
        wired = self._wired(key, lambda ms: ms and f"{ms:.3f}ms")
        value = milliseconds(parse_duration(self.fields[key])) if key in self.fields else None
        self._seed(wired["key"], value)
        limit = max(value or 0, _LONGEST_MS)
        st.number_input(label, 0.0, limit, None, step=50.0, format="%g", **wired, **options)

    def percentile(self, label: str, **options: Any) -> None:
        value = float(self.fields.get("percentile", 99))
        st.number_input(label, value=value, step=0.5, format="%g", **self._wired("percentile"), **options)

    def choice(self, key: str, label: str, choices: Mapping[str, str], **options: Any) -> None:
        index = list(choices).index(self.fields.get(key, ""))
        st.selectbox(label, list(choices), index, choices.__getitem__, **self._wired(key), **options)

    def several(self, key: str, label: str, choices: list[str], **options: Any) -> None:
        wired = self._wired(key)
        st.session_state[wired["key"]] = [name for name in as_list(self.fields.get(key)) if name in choices]
        st.multiselect(label, choices, **wired, **options)

    def flag(self, key: str, label: str, **options: Any) -> None:
        st.checkbox(label, self.fields.get(key, False), **self._wired(key), **options)

    def _seed(self, widget: str, value: float | None) -> None:
        """A number that has a default cannot be emptied, so this one gets its value through the session."""
        st.session_state.setdefault(widget, value)

    def _wired(self, key: str, read: Callable[[Any], Any] = lambda value: value) -> dict[str, Any]:
        widget = f"{self.prefix}:{key}"
        return {
            "key": widget,
            "on_change": lambda: self.write(key, read(st.session_state[widget])),
            "disabled": self.disabled,
        }


def interaction_fields(visit: Visit, draft: Draft) -> None:
    inputs = _Inputs(draft.fields, draft.set, draft.id, not visit.can_edit)
    match = _Inputs(draft.fields.get("match", {}), draft.set_match, f"{draft.id}:match", not visit.can_edit)
    promise, requests = st.columns([3, 2])
    with (
        promise,
        markup.card("promise", "The promise", "Give a target for the whole reply, its first token, or both."),
    ):
        with st.container(horizontal=True):
            inputs.text("name", "Interaction name", placeholder="support-chat")
            inputs.text("owner", "Owning team", placeholder="support")
        with st.container(horizontal=True):
            inputs.duration("total", "Total time target (ms)", placeholder="No target")
            inputs.duration("ttft", "First token target (ms)", placeholder="No target")
            inputs.percentile("Percentile", help="At 99, one request in a hundred may miss a target.")
    caption = "Leave both empty for gateway calls that name the interaction."
    with requests, markup.card("requests", "Its requests", caption):
        match.patterns("service", "Request's service", placeholder="Any", help=_PATTERNS)
        match.patterns("span", "Request's span name", placeholder="Any", help=_PATTERNS)


def stage_fields(visit: Visit, draft: Draft) -> None:
    caption = "In the order they run. The gateway cuts a stage off at its timeout, if it has one."
    with markup.card("stages", "Stages", caption):
        if draft.stages:
            for column, heading in zip(
                st.columns(_STAGE_COLUMNS, gap="xsmall"), _STAGE_HEADINGS, strict=True
            ):
                column.caption(heading)
        for number, stage_id in enumerate(draft.stages, 1):
            _stage(draft, stage_id, number, disabled=not visit.can_edit)
        if visit.can_edit:
            full = len(draft.stages) >= MAX_STAGES
            st.button("Add a stage", on_click=draft.add_stage, icon=":material/add:", disabled=full)
        targets = {
            objective: milliseconds(parse_duration(draft.fields[objective]))
            for objective in OBJECTIVES
            if objective in draft.fields
        }
        if outline := draft.outline():
            visit.show("allotment", outline=outline, targets=targets, milliseconds=milliseconds)


def _stage(draft: Draft, stage_id: str, number: int, disabled: bool) -> None:
    inputs = _Inputs(draft.stages[stage_id], partial(draft.set_stage, stage_id), stage_id, disabled)
    name, span, phase, budget, timeout, owner, more = st.columns(_STAGE_COLUMNS, gap="xsmall")
    hidden = {"label_visibility": "collapsed"}
    with name:
        inputs.text("name", f"Name of stage {number}", placeholder="retrieval", **hidden)
    with span:
        inputs.patterns("span", f"Span name of stage {number}", placeholder="Any", **hidden)
    with phase:
        inputs.choice("phase", f"Part of the span of stage {number}", _PHASES, **hidden)
    with budget:
        inputs.duration("budget", f"Budget of stage {number}", **hidden)
    with timeout:
        inputs.duration("timeout", f"Timeout of stage {number}", placeholder="None", **hidden)
    with owner:
        inputs.text("owner", f"Owner of stage {number}", placeholder="Team", **hidden)
    with more, st.popover("More", width="stretch", key=f"{stage_id}:more"):
        _more(draft, stage_id, inputs)


def _more(draft: Draft, stage_id: str, inputs: _Inputs) -> None:
    others = [stage["name"] for key, stage in draft.stages.items() if key != stage_id and "name" in stage]
    inputs.patterns("service", "Only in this service", placeholder="Any", help=_PATTERNS)
    inputs.several("alongside", "Runs at the same time as", others, placeholder="No other stage")
    inputs.text("hint", "Advice for whoever is paged", max_chars=1000)
    inputs.flag("after_first_token", "Runs after the first token")
    with st.container(horizontal=True):
        for label, change in (
            ("Move up", partial(draft.move_stage, stage_id, -1)),
            ("Move down", partial(draft.move_stage, stage_id, 1)),
            ("Remove", partial(draft.remove_stage, stage_id)),
        ):
            st.button(label, f"{stage_id}:{label}", on_click=change, disabled=inputs.disabled)
