"""Signs that the policy in force has turned unsafe, and the one to go back to."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import gammainc

from tailspan_budgets.analysis.tuning.evidence import Evidence
from tailspan_core.records.cache import EXACT_ONLY, PASSES_LEARNED, MatchPolicy

_BY_CHANCE = 1e-4  # this low, since every round tries every recent stretch
_FEWEST_ERRORS = 4
_DRIFT_RISK = 0.5
_DRIFT_FACTOR = 2.5


class Trouble(NamedTuple):
    start: int  # the first check that shows it
    reason: str


def find_trouble(evidence: Evidence, policy: MatchPolicy) -> Trouble | None:
    return _reported(evidence, policy) or _over_budget(evidence, policy) or _drifted(evidence, policy)


def last_good(since_trouble: Evidence, earlier: Iterable[MatchPolicy]) -> MatchPolicy:
    """The first of `earlier` that would have kept well within the budget since the trouble began."""
    allowed = since_trouble.goal.rules.max_wrong / 2
    good = (policy for policy in earlier if since_trouble.outcome(policy).wrong_rate <= allowed)
    return next(good, MatchPolicy(threshold=EXACT_ONLY))


def _reported(evidence: Evidence, policy: MatchPolicy) -> Trouble | None:
    reports = np.flatnonzero(evidence.reported & evidence.served(policy))
    budget = evidence.goal.rules.max_wrong
    if len(reports) < _FEWEST_ERRORS or len(reports) <= budget * max(
        evidence.requests, evidence.goal.pace.warm_up
    ):
        return None
    return Trouble(
        0, f"Users reported {len(reports)} wrong hits, which is past the budget of {100 * budget:g}%"
    )


def _over_budget(evidence: Evidence, policy: MatchPolicy) -> Trouble | None:
    """More shadow checks failed, in some recent stretch, than the budget could explain."""
    rules = evidence.goal.rules
    failed = evidence.shadow & evidence.wrong & evidence.served(policy)
    requests = _to_the_end(np.array([check.requests for check in evidence.checks]))
    shadows = _to_the_end(evidence.shadow)
    expected = np.maximum(requests * rules.shadow_share, shadows) * rules.max_wrong
    start = _least_likely(failed, expected)
    if start is None:
        return None
    seen = f"{failed[start:].sum()} of the last {shadows[start]:.0f} checked hits were wrong"
    return Trouble(start, f"{seen}, which is past the budget of {100 * rules.max_wrong:g}%")


def _drifted(evidence: Evidence, policy: MatchPolicy) -> Trouble | None:
    """Misses show it sooner than hits: matches that the rule thought likely keep turning out wrong."""
    if policy.rule is None:
        return None
    risks = evidence.risks(policy.rule)
    likely = (risks <= _DRIFT_RISK) & ~evidence.reported & (evidence.column(PASSES_LEARNED) > 0)
    doubts = np.maximum(risks, evidence.goal.rules.max_wrong) * likely
    start = _least_likely(likely & evidence.wrong, _DRIFT_FACTOR * _to_the_end(doubts))
    if start is None:
        return None
    wrong, expected = (likely & evidence.wrong)[start:].sum(), (risks * likely)[start:].sum()
    return Trouble(start, f"The traffic has drifted: {wrong} likely matches were wrong, not {expected:.0f}")


def _to_the_end(values: np.ndarray) -> np.ndarray:
    return np.cumsum(values[::-1])[::-1]


def _least_likely(failed: np.ndarray, expected: np.ndarray) -> int | None:
    """The start of the stretch whose failures a Poisson count explains worst, if it cannot explain them."""
    counts = _to_the_end(failed)
    starts = np.flatnonzero(failed & (counts >= _FEWEST_ERRORS))
    chances = gammainc(counts[starts], expected[starts])
    return int(starts[chances.argmin()]) if len(starts) and chances.min() < _BY_CHANCE else None
