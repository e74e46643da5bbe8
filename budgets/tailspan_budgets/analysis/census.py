"""The figures that come from every request, where attribution needs only a sample."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from tailspan_budgets.analysis.figures import Figures, figures_of
from tailspan_budgets.analysis.requests import Request
from tailspan_core.budget import Interaction, Objective
from tailspan_core.dimensions import MAX_GROUPS, value_of
from tailspan_core.records.report import Group, Percentiles


@dataclass(frozen=True, slots=True)
class Census:
    requests: int
    refused: int
    failed: int
    total: Figures
    ttft: Figures | None
    groups: list[Group] = field(default_factory=list)
    invalid: int = 0  # request spans with impossible times, which are in no other count


def take_census(
    requests: Sequence[Request], interaction: Interaction, group_by: Sequence[str] = ()
) -> Census:
    total = _figures(requests, interaction, "total")
    ttft = _figures(requests, interaction, "ttft")
    streamed = any(request.tree.token_ns is not None for request in requests)
    streams = has_ttft(interaction, streamed, total.requests, ttft.requests)
    return Census(
        requests=len(requests),
        refused=sum(request.outcome == "refused" for request in requests),
        failed=sum(request.outcome == "failed" for request in requests),
        total=total,
        ttft=ttft if streams and ttft.requests else None,
        groups=[group for key in group_by for group in _groups(requests, interaction, key, streams)],
    )


def has_ttft(interaction: Interaction, streamed: bool, served: int, waited: int) -> bool:
    """Without any first token, the waits of failed requests are a TTFT only where all of them failed."""
    return streamed or (interaction.ttft is not None and 0 < waited == served)


def _figures(requests: Sequence[Request], interaction: Interaction, objective: Objective) -> Figures:
    pairs = [(ms, request.weight) for request in requests if (ms := request.value_ms(objective)) is not None]
    values_ms, weights = np.array(pairs, dtype=float).reshape(-1, 2).T
    return figures_of(values_ms, weights, interaction.percentile, interaction.target_ms(objective))


def _groups(requests: Sequence[Request], interaction: Interaction, key: str, streams: bool) -> list[Group]:
    """The most common values."""
    members = defaultdict(list)
    for request in requests:
        if request.outcome != "refused":
            members[value_of(request.attributes, key)].append(request)
    groups = []
    for value in sorted(members, key=lambda value: (-len(members[value]), value))[:MAX_GROUPS]:
        total = _percentiles(_figures(members[value], interaction, "total"))
        ttft = _percentiles(_figures(members[value], interaction, "ttft"))
        groups.append(
            Group(attribute=key, value=value, total=total, ttft=ttft if streams and ttft.requests else None)
        )
    return groups


def _percentiles(figures: Figures) -> Percentiles:
    return Percentiles.model_validate(figures, from_attributes=True)
