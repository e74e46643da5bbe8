"""Which interaction a screen is about."""

from collections.abc import Sequence

from tailspan_core.errors import InputError, NotFoundError
from tailspan_core.records.report import InteractionReport
from tailspan_dashboard import controls, states
from tailspan_dashboard.visit import Visit


def select_interaction(
    visit: Visit, title: str, caption: str, group_by: Sequence[str] = (), *, refreshes: bool = True
) -> InteractionReport | None:
    """Draws the toolbar, and reports on the interaction that the URL names, or else on the worst."""
    view, name = visit.view, visit.view.get("interaction")
    names = [interaction.name for interaction in visit.budgets.interactions]
    try:
        report = visit.api.report(view.window, name, visit.where, group_by)
    except (NotFoundError, InputError):
        controls.toolbar(view, title, caption, names, refreshes=refreshes)
        raise
    chosen = next(iter(states.worst_first(report.interactions)), None)
    names = names or [interaction.name for interaction in report.interactions]
    controls.toolbar(view, title, caption, names, chosen.name if chosen else None, refreshes=refreshes)
    if chosen is None:
        visit.show("getting_started")
        return None
    if visit.where:
        visit.show("filter")
    chosen.warnings += report.warnings
    return chosen
