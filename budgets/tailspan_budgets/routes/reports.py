"""Reports on stored spans, judged by the current budgets."""

from typing import Annotated

from fastapi import APIRouter, Query

from tailspan_budgets.routes.callers import Viewer
from tailspan_budgets.routes.parameters import Filters, Parts, Period, Turn
from tailspan_budgets.service import Service
from tailspan_core.budget import Budget, Interaction, Objective
from tailspan_core.dimensions import MAX_FILTERS
from tailspan_core.records.comparison import Comparison
from tailspan_core.records.report import Report
from tailspan_core.records.series import Savings, Series, SlowRequests
from tailspan_core.records.trace import Traces
from tailspan_core.windows import Window, parse_window

router = APIRouter(prefix="/api/v1", tags=["reports"])


@router.get("/report")
def report(
    _: Viewer,
    service: Parts,
    window: Period,
    where: Filters,
    _turn: Turn,
    interaction: str | None = None,
    group_by: Annotated[tuple[str, ...], Query(max_length=MAX_FILTERS)] = (),
) -> Report:
    """Percentiles against budgets, and who overran. With no budgets, each entry span is an interaction."""
    return service.reports.report(
        _budget(service), window, interaction=interaction, where=where, group_by=group_by
    )


@router.get("/series")
def series(
    _: Viewer, service: Parts, window: Period, where: Filters, _turn: Turn, interaction: str
) -> Series:
    """One interaction's percentiles and stages over time."""
    return service.reports.series(_resolved(service, interaction, window), window, where)


@router.get("/slow-requests")
def slow_requests(
    _: Viewer,
    service: Parts,
    window: Period,
    where: Filters,
    _turn: Turn,
    interaction: str,
    objective: Objective = "total",
) -> SlowRequests:
    """Requests above p95, with their context."""
    return service.reports.slow_requests(_resolved(service, interaction, window), window, objective, where)


@router.get("/savings")
def savings(_: Viewer, service: Parts, window: Period, _turn: Turn, interaction: str) -> Savings:
    """What the gateway's cache, hedging and routing saved."""
    return service.reports.savings(_resolved(service, interaction, window), window)


@router.get("/traces/{trace_id}")
def trace(
    _: Viewer,
    service: Parts,
    _turn: Turn,
    trace_id: str,
    interaction: str | None = None,
    stage: str | None = None,
) -> Traces:
    """One trace's waterfall and critical path. Its culprit is in `stage`, if that is given."""
    return Traces(traces=[service.reports.trace(trace_id, _budget(service), interaction, stage)])


@router.get("/compare")
def compare(
    _: Viewer,
    service: Parts,
    window: Period,
    _turn: Turn,
    baseline_from: str | None = None,
    baseline_to: str | None = None,
) -> Comparison:
    """What got slower. The baseline ends where the window starts, and is as long, unless told."""
    length = None if baseline_from else f"{window.length.total_seconds():f}s"
    return service.reports.compare(parse_window(length, baseline_from, baseline_to, window.start), window)


def _budget(service: Service) -> Budget | None:
    current = service.history.current()
    return current.budget if current.interactions else None


def _resolved(service: Service, name: str, window: Window) -> Interaction:
    return service.reports.resolve(_budget(service), name, window)
