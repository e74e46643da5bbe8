"""What one round of the rules hands to the state machine."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from tailspan_core.budget import Objective
from tailspan_core.records.alerts import Alert, Finding, Rule, Severity


class Key(NamedTuple):
    interaction: str
    objective: Objective | None
    rule: Rule


def key_of(alert: Alert) -> Key:
    return Key(alert.interaction, alert.objective, alert.rule)


@dataclass(frozen=True)
class Breach:
    """`explain` may query the store, so it is called only when an alert changes state."""

    severity: Severity
    explain: Callable[[], Finding]
    at_once: bool = False


@dataclass(frozen=True)
class Clear:
    resolution: str


# `doubtful` starts no alert and ends none that fires. `unread` changes nothing at all.
Reading = Breach | Clear | Literal["doubtful", "unread"]


class CacheAlarm(NamedTuple):
    """The tuner's word that an interaction's cache is serving too many wrong answers."""

    interaction: str
    summary: str
    requests: int
