"""One round of the tuner, for the budgets service and for a replay alike."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from tailspan_budgets.analysis.tuning.evidence import Evidence
from tailspan_budgets.analysis.tuning.proposal import recommend
from tailspan_budgets.analysis.tuning.rollback import find_trouble, last_good
from tailspan_core.records.cache import MatchPolicy, Outcome


class Change(NamedTuple):
    kind: Literal["tuned", "rolled_back"]
    policy: MatchPolicy
    reason: str
    evidence: Outcome
    outdated: int = 0  # how many of the checks are about traffic that is gone


def review(evidence: Evidence, history: Sequence[MatchPolicy], *, refit: bool) -> Change | None:
    """`history` is newest first, and starts with the policy in force."""
    current = history[0]
    if trouble := find_trouble(evidence, current):
        since = Evidence(evidence.checks[trouble.start :], evidence.goal)
        earlier = [policy for policy in (*history[1:], evidence.goal.baseline) if policy != current]
        safe = (policy for policy in earlier if find_trouble(since, policy) is None)
        policy = last_good(since, safe)
        reason = f"{trouble.reason}. Went back to {policy.describe()}."
        return Change("rolled_back", policy, reason, since.outcome(current), trouble.start)
    if refit and (better := recommend(evidence, current)):
        return Change("tuned", better.policy, better.reason, better.evidence)
    return None
