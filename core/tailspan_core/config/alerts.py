"""The `alerts` section."""

from datetime import timedelta
from typing import Literal, Self, get_args

from pydantic import Field, PositiveInt, SecretStr, field_validator, model_validator

from tailspan_core.budget import Name, OneOrMore
from tailspan_core.durations import Duration, DurationOrZero
from tailspan_core.records.alerts import Rule, Severity
from tailspan_core.sections import SecretUrl, Section, problem

_SHORTEST_ROUND = timedelta(milliseconds=100)
_LONGEST_WINDOW = timedelta(days=1)


class Receiver(Section):
    type: Literal["webhook", "slack", "pagerduty", "alertmanager"]
    name: Name = ""
    url: SecretUrl | None = None
    routing_key: SecretStr | None = None
    token: SecretStr | None = None
    proxy: SecretUrl | None = None
    owners: OneOrMore = ()
    fallback: bool = False
    severities: tuple[Severity, ...] | None = None
    grouped: bool | None = None

    @property
    def groups_incidents(self) -> bool:
        """People read Slack and PagerDuty. Programs get every alert, and group them as they like."""
        return self.type in ("slack", "pagerduty") if self.grouped is None else self.grouped

    def takes(self, severity: Severity) -> bool:
        if self.severities is None:
            return severity == "page" or self.type != "pagerduty"
        return severity in self.severities

    @model_validator(mode="after")
    def _check(self) -> Self:
        needed = "routing_key" if self.type == "pagerduty" else "url"
        if getattr(self, needed) is None:
            raise problem(f"a {self.type} receiver needs a {needed}")
        if self.routing_key and self.type != "pagerduty":
            raise problem("only a pagerduty receiver has a routing_key", "routing_key")
        if self.owners and self.fallback:
            raise problem("a fallback takes what no owner's receiver does, so it names no owners", "owners")
        return self


class AlertsConfig(Section):
    every: Duration = timedelta(seconds=30)
    window: Duration = timedelta(minutes=5)
    pending_for: DurationOrZero = Field(default=timedelta(minutes=1), alias="for")
    resolve_after: DurationOrZero | None = None
    min_requests: PositiveInt = 100
    rules: tuple[Rule, ...] = get_args(Rule)
    no_data_severity: Severity = "ticket"
    retry_for: Duration = timedelta(hours=6)
    receivers: tuple[Receiver, ...] = ()

    @property
    def clear_for(self) -> timedelta:
        return self.pending_for if self.resolve_after is None else self.resolve_after

    @field_validator("receivers")
    @classmethod
    def _with_names(cls, receivers: tuple[Receiver, ...]) -> tuple[Receiver, ...]:
        """Deliveries are recorded and shown by name, since a URL is a secret."""
        named: dict[str, Receiver] = {}
        for index, receiver in enumerate(receivers):
            place = sum(other.type == receiver.type and not other.name for other in receivers[: index + 1])
            name = receiver.name or (receiver.type if place == 1 else f"{receiver.type}-{place}")
            if name in named:
                raise problem(f"the receiver name {name!r} is used twice", index)
            named[name] = receiver.model_copy(update={"name": name})
        return tuple(named.values())

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.every < _SHORTEST_ROUND:
            raise problem("alerts cannot be evaluated more often than every 100ms", "every")
        if self.window > _LONGEST_WINDOW:
            raise problem("the window can be 1d at most; the burn rules cover longer times", "window")
        return self
