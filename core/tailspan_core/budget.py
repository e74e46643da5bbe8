"""A latency budget: interactions, their targets, and the stages that share them."""

from datetime import timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainSerializer, StringConstraints, model_validator

from tailspan_core import names
from tailspan_core.durations import Duration, format_duration, milliseconds
from tailspan_core.patterns import matches_any
from tailspan_core.sections import Percentile, Section, did_you_mean, problem
from tailspan_core.spans import Span

MAX_INTERACTIONS = 200
MAX_STAGES = 50

Objective = Literal["total", "ttft"]
OBJECTIVES: tuple[Objective, ...] = ("total", "ttft")
Phase = Literal["first_token", "queue", "prefill", "generation"]


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _as_selector(value: Any) -> Any:
    return {"span": value} if isinstance(value, str | list) else value


Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
_Text = Annotated[str, StringConstraints(max_length=1000)]
OneOrMore = Annotated[
    tuple[Annotated[_Text, Field(min_length=1)], ...],
    Field(max_length=100),
    BeforeValidator(_as_list, json_schema_input_type=str | list[str]),
    PlainSerializer(lambda items: items[0] if len(items) == 1 else list(items), return_type=str | list[str]),
]


class Selector(Section):
    """Selects the spans that pass every key given. An attribute is the span's own, or else its resource's."""

    service: OneOrMore = ()
    span: OneOrMore = ()
    attributes: Annotated[dict[_Text, _Text], Field(max_length=20)] = Field(default_factory=dict)

    def selects_name(self, service: str, name: str) -> bool:
        return (not self.span or matches_any(self.span, name)) and (
            not self.service or matches_any(self.service, service)
        )

    def selects(self, span: Span) -> bool:
        return self.selects_name(span.service, span.name) and all(
            span.attribute(key) == value for key, value in self.attributes.items()
        )


class _Named(Section):
    name: Name


class Stage(Selector, _Named):
    phase: Phase | None = None
    budget: Duration
    owner: Name
    timeout: Duration | None = None
    alongside: OneOrMore = ()
    after_first_token: bool = False
    hint: _Text | None = None

    @property
    def budget_ms(self) -> float:
        return milliseconds(self.budget)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.name == names.OTHER_STAGE:
            raise problem(f"the stage name {self.name!r} is kept for time that no stage selects", "name")
        if not (self.span or self.service or self.attributes or self.phase):
            raise problem(f"stage {self.name!r} selects nothing: give it span, service, attributes or phase")
        return self


class Interaction(_Named):
    owner: Name
    match: Selector | None = None
    percentile: Percentile = 99
    total: Duration | None = None
    ttft: Duration | None = None
    first_token_of: Annotated[Selector | None, BeforeValidator(_as_selector)] = None
    stages: Annotated[tuple[Stage, ...], Field(max_length=MAX_STAGES)] = ()

    @property
    def request_selector(self) -> Selector:
        """A request is the outermost span that this selects."""
        if self.match is not None:
            return self.match
        return Selector(service=(names.GATEWAY_SERVICE,), attributes={names.INTERACTION: self.name})

    def target_ms(self, objective: Objective) -> float | None:
        target = self._target(objective)
        return None if target is None else milliseconds(target)

    def stages_of(self, objective: Objective) -> list[Stage]:
        """The stages that must fit in the objective's target."""
        if objective == "total":
            return list(self.stages)
        end = next((i for i, stage in enumerate(self.stages) if stage.phase == "generation"), None)
        return [stage for stage in self.stages[:end] if not stage.after_first_token]

    def groups_of(self, objective: Objective) -> list[list[Stage]]:
        """The objective's stages in order, with those joined by `alongside` in one group."""
        group_of = {stage.name: index for index, stage in enumerate(self.stages)}
        for stage in self.stages:
            for partner in stage.alongside:
                kept, merged = sorted((group_of[stage.name], group_of[partner]))
                group_of = {name: kept if group == merged else group for name, group in group_of.items()}
        groups: dict[int, list[Stage]] = {}
        for stage in self.stages_of(objective):
            groups.setdefault(group_of[stage.name], []).append(stage)
        return list(groups.values())

    def allotted(self, objective: Objective) -> timedelta:
        """What the stages take of the target. A group counts once, as its largest stage."""
        return sum((max(stage.budget for stage in group) for group in self.groups_of(objective)), timedelta())

    def other_budget_ms(self, objective: Objective) -> float | None:
        target = self._target(objective)
        return None if target is None else milliseconds(target - self.allotted(objective))

    def _target(self, objective: Objective) -> timedelta | None:
        return self.total if objective == "total" else self.ttft

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.total is None and self.ttft is None:
            raise problem(f"interaction {self.name!r} has no target: give it total, ttft or both")
        if self.total and self.ttft and self.ttft > self.total:
            raise problem(f"the ttft of {self.name!r} is longer than its total", "ttft")
        _check_unique("stage", "stages", [stage.name for stage in self.stages])
        self._check_partners()
        for objective in OBJECTIVES:
            self._check_fit(objective)
        return self

    def _check_partners(self) -> None:
        for index, stage in enumerate(self.stages):
            others = [other.name for other in self.stages if other is not stage]
            for partner in stage.alongside:
                if partner not in others:
                    message = f"stage {stage.name!r} is alongside {partner!r}, which is not another stage"
                    raise problem(message + did_you_mean(partner, others), "stages", index, "alongside")

    def _check_fit(self, objective: Objective) -> None:
        target, allotted = self._target(objective), self.allotted(objective)
        if target is None or allotted <= target:
            return
        stages = "the stages" if objective == "total" else "the stages before the first token"
        advice = "raise it" if objective == "total" else "raise it, or mark later ones after_first_token"
        raise problem(
            f"{stages} of {self.name!r} add up to {format_duration(allotted)}, which is "
            f"{format_duration(allotted - target)} more than its {objective} of {format_duration(target)}: "
            f"lower a stage's budget or {advice}",
            objective,
        )


class Budget(Section):
    interactions: Annotated[tuple[Interaction, ...], Field(max_length=MAX_INTERACTIONS)]

    def interaction(self, name: str) -> Interaction | None:
        return next((interaction for interaction in self.interactions if interaction.name == name), None)

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_unique("interaction", "interactions", [interaction.name for interaction in self.interactions])
        return self


def _check_unique(what: str, key: str, given: list[str]) -> None:
    for index, name in enumerate(given):
        if name in given[:index]:
            raise problem(f"the {what} name {name!r} is used twice", key, index)
