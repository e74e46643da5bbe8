"""The budget and cache policy changes that a timeline marks."""

from tailspan_dashboard.charts.figures import Change
from tailspan_dashboard.visit import Visit


def changes_to(visit: Visit, interaction: str) -> list[Change]:
    budget = [
        Change(entry.at, f"budget r{entry.revision}", f"{entry.author}: {entry.reason}")
        for entry in visit.api.budget_history().revisions
        if interaction in entry.changed
    ]
    cache = [
        Change(entry.at, f"cache r{entry.number}", f"{entry.author}: {entry.reason}")
        for tuning in visit.api.cache_tunings().interactions
        if tuning.interaction == interaction
        for entry in tuning.history
    ]
    window = visit.view.window
    return sorted(change for change in budget + cache if window.start <= change.at < window.end)
