"""What every screen is given: the view, the visitor's own API client, and the budgets in force."""

from dataclasses import dataclass
from functools import cached_property

from tailspan_core.api_client import ApiClient
from tailspan_core.budget import Objective
from tailspan_core.dimensions import parse_filters
from tailspan_core.records.budgets import Budgets
from tailspan_core.records.identity import Identity
from tailspan_core.records.report import InteractionReport
from tailspan_core.records.status import ServiceStatus
from tailspan_dashboard import markup, states
from tailspan_dashboard.colours import StageColours
from tailspan_dashboard.view import View


@dataclass(frozen=True)
class Visit:
    view: View
    api: ApiClient
    visitor: Identity
    status: ServiceStatus
    budgets: Budgets
    collector_url: str
    gateway_url: str

    @cached_property
    def colours(self) -> StageColours:
        return StageColours(self.budgets.budget)

    @property
    def can_edit(self) -> bool:
        """Only decides what to offer. The API decides what is allowed."""
        return self.visitor.role in ("editor", "admin")

    @property
    def where(self) -> dict[str, str]:
        given = self.view.get("where")
        return parse_filters([given] if given else [])

    def objective_of(self, interaction: InteractionReport) -> Objective:
        return self.view.choice(
            "objective", list(interaction.objectives), states.worst_objective(interaction)
        )

    def show(self, template: str, **context: object) -> None:
        markup.show(template, visit=self, view=self.view, colours=self.colours, **context)
