"""Recent checks as arrays, and what a policy would have done with them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, gammaincinv

from tailspan_core.config.cache import CacheRules, TuningConfig
from tailspan_core.evidence import Check
from tailspan_core.records.cache import (
    COSINE,
    PASSES_LEARNED,
    PASSES_STRICT,
    LearnedRule,
    MatchPolicy,
    Outcome,
)

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Goal:
    rules: CacheRules
    pace: TuningConfig

    @property
    def baseline(self) -> MatchPolicy:
        return MatchPolicy(threshold=self.rules.first_threshold)


def newest(checks: Sequence[Check], requests: int) -> Sequence[Check]:
    """The checks that cover the last `requests` requests."""
    start = len(checks)
    while start and requests > 0:
        start -= 1
        requests -= checks[start].requests
    return checks[start:]


class Evidence:
    """Oldest first."""

    def __init__(self, checks: Sequence[Check], goal: Goal) -> None:
        self.checks = checks
        self.goal = goal
        self.names = list(checks[-1].features) if checks else [COSINE, PASSES_STRICT, PASSES_LEARNED]
        rows = [[check.features.get(name, 0) for name in self.names] for check in checks]
        self.features: Floats = np.array(rows, dtype=float).reshape(len(checks), len(self.names))
        self.wrong: Mask = np.array([not check.same for check in checks], dtype=bool)
        self.shadow: Mask = np.array([check.source == "shadow" for check in checks], dtype=bool)
        self.reported: Mask = np.array([check.source == "report" for check in checks], dtype=bool)
        self.weights: Floats = np.array([check.weight for check in checks], dtype=float)
        self.requests = sum(check.requests for check in checks)
        later = np.cumsum([check.requests for check in checks]) > self.requests / 2
        self.newer_half: Floats = np.where(later, 2.0, 0.0)  # weights that make it stand for the whole
        self._answer_s = np.array([check.answer_s for check in checks])
        self._exact_hits = sum(check.exact_hits for check in checks)

    def column(self, name: str) -> Floats:
        return self.features[:, self.names.index(name)]

    def risks(self, rule: LearnedRule) -> Floats:
        risks: Floats = expit(
            self.features @ [rule.weights.get(name, 0) for name in self.names] + rule.intercept
        )
        return risks

    def served(self, policy: MatchPolicy) -> Mask:
        """`MatchPolicy.serves`, for every check at once."""
        if policy.rule is not None:
            return (self.column(PASSES_LEARNED) > 0) & (self.risks(policy.rule) <= policy.rule.cutoff)
        return (self.column(PASSES_STRICT) > 0) & (self.column(COSINE) >= policy.threshold)

    def share(self, served: Mask, of_each: Floats | Mask | float = 1.0) -> float:
        """Of all requests. Shadow checks go upstream, so they are neither hits nor wrong."""
        total = float((self.weights * of_each)[served].sum())
        return min(1.0, total * (1 - self.goal.rules.shadow_share) / max(self.requests, 1))

    def outcome(self, policy: MatchPolicy) -> Outcome:
        served = self.served(policy)
        sampled = served & ~self.reported
        exact_rate = self._exact_hits / max(self.requests, 1)
        answer_s = self._answer_s[~self.reported]
        saved_s = self.share(sampled, self._answer_s) + exact_rate * answer_s.sum() / max(len(answer_s), 1)
        return Outcome(
            requests=self.requests,
            checks=int(served.sum()),
            hit_rate=min(1.0, exact_rate + self.share(sampled)),
            wrong_rate=self.share(served, self.wrong),
            wrong_bound=self._wrong_bound(served),
            saved_ms=saved_s * 1000,
        )

    def _wrong_bound(self, served: Mask) -> float:
        """Fay and Feuer's gamma interval for a weighted sum of counts."""
        if not served.any():
            return 0.0
        weights = np.append(self.weights[served & self.wrong], self.weights[served].max())
        total, variance = weights.sum(), (weights**2).sum()
        return min(
            1.0, float(gammaincinv(total**2 / variance, 0.975) * variance / total / max(self.requests, 1))
        )
