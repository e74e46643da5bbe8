"""Burn rates: the share of requests over target, divided by the share that the percentile allows."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from tailspan_core.records.alerts import Rule, Severity


class Tally(NamedTuple):
    """A sampled request weighs as much as the requests that it stands for."""

    requests: int = 0
    weight: float = 0
    over_weight: float = 0


@dataclass(frozen=True)
class BurnRule:
    """The long window shows that the burn matters, and the short one that it is still going on."""

    name: Rule
    severity: Severity
    rate: float
    long: timedelta
    short: timedelta


BURN_RULES = (
    BurnRule("burn_1h", "page", 14.4, timedelta(hours=1), timedelta(minutes=5)),
    BurnRule("burn_6h", "page", 6, timedelta(hours=6), timedelta(minutes=30)),
    BurnRule("burn_1d", "ticket", 3, timedelta(days=1), timedelta(hours=2)),
    BurnRule("burn_3d", "ticket", 1, timedelta(days=3), timedelta(hours=6)),
)
LONGEST_WINDOW = max(rule.long for rule in BURN_RULES)


def add_up(tallies: Iterable[Tally]) -> Tally:
    return Tally(*map(sum, zip(*tallies, strict=True)))


def burn_rate(tally: Tally, percentile: float) -> float:
    """At 1, exactly the allowed share of requests is over the target."""
    if not tally.over_weight:
        return 0.0
    return round(100 * tally.over_weight / tally.weight / (100 - percentile), 9)
