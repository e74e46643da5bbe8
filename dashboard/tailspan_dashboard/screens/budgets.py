"""The budget editor: a form, suggestions to start from, and the history."""

from functools import partial

import streamlit as st

from tailspan_core.budget import Interaction
from tailspan_core.budget_files import dump_budget
from tailspan_core.errors import InputError
from tailspan_dashboard import actions, controls, markup
from tailspan_dashboard.editor import form
from tailspan_dashboard.editor.draft import Draft
from tailspan_dashboard.editor.review import review
from tailspan_dashboard.visit import Visit

_TABS = {"edit": "Edit", "new": "New interaction", "history": "History"}
_HISTORY_PAGE = 50


def draw(visit: Visit) -> None:
    view = visit.view
    names = [interaction.name for interaction in visit.budgets.interactions]
    known = bool(names) and view.get("interaction") in (None, *names)
    tab = view.choice("tab", list(_TABS), "edit" if known else "new")
    tab = "new" if tab == "edit" and not names else tab
    name = view.choice("interaction", names) if tab == "edit" else None
    caption = f"Targets, stages and owners, at revision {visit.budgets.revision}"
    controls.toolbar(
        view, "Budgets", caption, names if name else (), name, timed=tab != "history", refreshes=False
    )
    visit.show("budget_tabs", tabs=_TABS, tab=tab)
    actions.show_outcome()
    if tab == "history":
        _history(visit)
    elif name is not None:
        _edit(visit, _draft_of(visit, name))
    elif draft := _drafts().get(None):
        _edit(visit, draft)
    else:
        _suggestions(visit)


def _drafts() -> dict[str | None, Draft]:
    """By the name of the interaction that each replaces. They last as long as the browser's tab."""
    drafts: dict[str | None, Draft] = st.session_state.setdefault("drafts", {})
    return drafts


def _draft_of(visit: Visit, name: str) -> Draft:
    """An untouched draft follows the current revision. A touched one stays on its own, and may go stale."""
    draft = _drafts().get(name)
    if draft is None or (not draft.touched and draft.base.revision != visit.budgets.revision):
        draft = _drafts()[name] = Draft.of(visit.budgets, visit.budgets.budget.interaction(name), name)
    return draft


def _edit(visit: Visit, draft: Draft) -> None:
    def discard() -> None:
        _drafts().pop(draft.replaces, None)

    def open_saved() -> None:
        discard()
        controls.go({"tab": None, "interaction": None if draft.removed else draft.fields["name"]})

    if not draft.removed:
        form.interaction_fields(visit, draft)
        form.stage_fields(visit, draft)
    if visit.can_edit:
        review(visit, draft, open_saved, discard)


def _suggestions(visit: Visit) -> None:
    def start(suggestion: Interaction | None) -> None:
        if suggestion and visit.budgets.budget.interaction(suggestion.name):
            _draft_of(visit, suggestion.name).adopt(suggestion)
            controls.go({"tab": None, "interaction": suggestion.name})
        else:
            _drafts()[None] = Draft.of(visit.budgets, suggestion, None)

    try:
        suggested = visit.api.suggest_budgets(visit.view.window).interactions
    except InputError:  # how the API says that there is no traffic
        suggested = ()
    caption = "These fit the traffic in the time range. You can change everything before saving."
    with markup.card("suggestions", "Start from a suggestion", caption):
        for index, suggestion in enumerate(suggested):
            with st.container(horizontal=True, vertical_alignment="center"):
                visit.show("suggestion", suggestion=suggestion)
                choose = partial(start, suggestion)
                st.button("Start from this", f"start:{index}", on_click=choose, disabled=not visit.can_edit)
        if not suggested:
            markup.empty("No data: this time range has no traffic to suggest a budget from.")
        st.button("Start from an empty form", on_click=start, args=(None,), disabled=not visit.can_edit)


def _history(visit: Visit) -> None:
    current = visit.budgets.revision
    wanted = visit.view.get("revision") or ""
    number = min(max(int(wanted), 1), current) if wanted.isdecimal() else current
    newest = current - (current - number) // _HISTORY_PAGE * _HISTORY_PAGE
    revisions = visit.api.budget_history(_HISTORY_PAGE, before=newest + 1).revisions
    shown = next((revision for revision in revisions if revision.revision == number), None)
    if shown is None:
        markup.empty("No budget has been saved yet.")
        return
    listing, detail = st.columns([3, 2])
    with listing, markup.card("history", "Revisions", "From the dashboard, the API and budgets.yaml alike"):
        visit.show("budget_history", revisions=revisions, shown=shown)
    with detail, markup.card("revision"):
        visit.show("revision", revision=shown)
        with st.container(horizontal=True):
            # On the newest revision, the only step back is to undo it.
            to = number - 1 if number == current else number
            revert = partial(visit.api.revert_budgets, to, current, f"Revert to revision {to}")
            st.button(
                f"Revert to revision {to}" if to else "Revert",
                on_click=actions.attempt,
                args=(revert, f"The budgets of revision {to} are back.", "Not reverted."),
                icon=":material/undo:",
                disabled=not visit.can_edit or to == 0,
            )
            api = visit.api
            st.download_button(
                "Export YAML",
                lambda: dump_budget(api.budgets(number).budget, number),
                "budgets.yaml",
                "application/yaml",
                on_click="ignore",
                icon=":material/download:",
            )
