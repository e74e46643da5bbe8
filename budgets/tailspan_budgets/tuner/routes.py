"""The tuner's routes."""

from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Query

from tailspan_budgets.routes.callers import Anyone, Editor, Viewer
from tailspan_budgets.tuner.service import Tuner
from tailspan_core.access import Caller
from tailspan_core.records.cache import (
    CacheEdit,
    CacheRevert,
    CacheTuning,
    CacheTunings,
    TunerModeEdit,
    WrongHit,
    WrongHitReceipt,
)

Name = Annotated[str, Query(min_length=1, max_length=256)]


def router(tuner: Tuner, owner_of: Callable[[str], str | None]) -> APIRouter:
    routes = APIRouter(prefix="/api/v1/cache", tags=["cache"])

    def author(caller: Caller, interaction: str) -> str:
        caller.require_owner(owner_of(interaction), f"the interaction {interaction!r}")
        return caller.name

    @routes.get("")
    def tunings(_: Viewer) -> CacheTunings:
        """Each interaction's policy, the evidence for it, and what other thresholds would do."""
        return tuner.tunings()

    @routes.post("/mode")
    def set_mode(caller: Editor, interaction: Name, edit: TunerModeEdit) -> CacheTuning:
        """Sets the tuner to `off`, `recommend` or `auto`."""
        return tuner.set_mode(interaction, edit, author(caller, interaction))

    @routes.post("/apply")
    def apply(caller: Editor, interaction: Name, edit: CacheEdit) -> CacheTuning:
        """Puts the tuner's recommendation in force."""
        return tuner.apply(interaction, edit, author(caller, interaction))

    @routes.post("/revert")
    def revert(caller: Editor, interaction: Name, edit: CacheRevert) -> CacheTuning:
        """Puts an earlier revision's policy in force, and takes the tuner out of `auto`."""
        return tuner.revert(interaction, edit, author(caller, interaction))

    @routes.post("/wrong-hits")
    def report_wrong_hit(caller: Anyone, hit: WrongHit) -> WrongHitReceipt:
        """Withdraws the answer that a trace got from the cache, and counts it as wrong."""
        caller.require("ingest", "editor")
        return tuner.report_wrong_hit(hit.trace_id.lower())

    return routes
