"""Reading, previewing, saving and reverting budgets."""

from typing import Annotated

from fastapi import APIRouter, Query

from tailspan_budgets.revisions.diffs import changes, diff
from tailspan_budgets.routes.callers import Editor, Viewer
from tailspan_budgets.routes.parameters import Parts, Period, Turn
from tailspan_core.budget import Budget, Interaction
from tailspan_core.records.budgets import (
    Budgets,
    Draft,
    Edit,
    History,
    Preview,
    Revert,
    RevisionNumber,
    Saved,
)
from tailspan_core.records.report import Report

MAX_REVISIONS_LISTED = 200

router = APIRouter(prefix="/api/v1/budgets", tags=["budgets"])


@router.get("")
def budgets(_: Viewer, service: Parts, revision: RevisionNumber | None = None) -> Budgets:
    """The current budgets, or those of an earlier revision."""
    return service.history.current() if revision is None else service.history.at(revision)


@router.put("")
def save(caller: Editor, service: Parts, edit: Edit) -> Saved:
    """Replaces the budgets. Answers 409 unless `revision` is still the current one."""
    return service.history.save(Budget(interactions=edit.interactions), edit.revision, caller, edit)


@router.post("/revert")
def revert(caller: Editor, service: Parts, revert: Revert) -> Saved:
    """Brings back an earlier revision's budgets, as a new revision."""
    return service.history.save(
        service.history.at(revert.to).budget, revert.revision, caller, revert, "revert"
    )


@router.get("/history")
def history(
    _: Viewer,
    service: Parts,
    limit: Annotated[int, Query(ge=1, le=MAX_REVISIONS_LISTED)] = 50,
    before: RevisionNumber | None = None,
) -> History:
    """Revisions with their authors, reasons and diffs. `before` pages back."""
    return History(revisions=service.history.revisions(limit, before))


@router.post("/preview")
def preview(_: Viewer, service: Parts, window: Period, _turn: Turn, budget: Draft) -> Preview:
    """Judges recent traffic by unsaved budgets, beside the current ones. It saves nothing."""

    def judged(*interactions: Interaction | None) -> Report:
        if chosen := tuple(filter(None, interactions)):
            return service.reports.report(Budget(interactions=chosen), window)
        return Report(start=window.start, end=window.end, interactions=[])

    current = service.history.current()
    changed = changes(current.budget, budget)
    return Preview(
        revision=current.revision,
        diff=diff(current.budget, budget),
        before=judged(*(change.before for change in changed)),
        after=judged(*(change.after for change in changed)),
    )


@router.get("/suggestion")
def suggestion(_: Viewer, service: Parts, window: Period, _turn: Turn) -> Budget:
    """Budgets drafted from the traffic in the window."""
    return service.reports.suggest(window)
