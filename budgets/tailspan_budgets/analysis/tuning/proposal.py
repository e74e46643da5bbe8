"""The loosest policy whose predicted errors stay within the budget."""

import numpy as np

from tailspan_budgets.analysis.tuning.evidence import Evidence, Floats
from tailspan_budgets.analysis.tuning.risk import fit_rule, honest_risks
from tailspan_core.records.cache import EXACT_ONLY, CurvePoint, LearnedRule, MatchPolicy, Recommendation

_AIM = 0.9  # of the budget: the rest is for chance, and for errors that the judge misses
_WORTHWHILE_GAIN = 0.003
_PRIOR_ERRORS = 10  # how firmly the model's own estimate holds against the verdicts
_CUTOFFS = tuple(float(f"{cutoff:.3g}") for cutoff in np.geomspace(0.3, 0.002, 60))
_THRESHOLDS = tuple(round(0.5 + step * 0.005, 3) for step in range(101))


def recommend(evidence: Evidence, current: MatchPolicy) -> Recommendation | None:
    """Nothing during the warm-up, or while `current` is within the budget and nearly as good as the best."""
    rules = evidence.goal.rules
    if evidence.requests < evidence.goal.pace.warm_up:
        return None
    risks = honest_risks(evidence)
    if rules.mode == "learned":
        rule = fit_rule(evidence)
        choices = [_learned(evidence, rule, cutoff) for cutoff in _CUTOFFS]
    else:
        lowest = rules.lowest_threshold
        choices = [
            MatchPolicy(threshold=value) for value in (lowest, *(t for t in _THRESHOLDS if t > lowest))
        ]
    allowed = _AIM * rules.max_wrong
    safe = (choice for choice in choices if _predicted_wrong(evidence, choice, risks) <= allowed)
    best = next(safe, MatchPolicy(threshold=EXACT_ONLY))
    outcome, before = evidence.outcome(best), evidence.outcome(current)
    if _predicted_wrong(evidence, current, risks) > rules.max_wrong:
        reason = f"Keeps wrong answers within {100 * rules.max_wrong:g}%"
    elif outcome.hit_rate >= before.hit_rate + _WORTHWHILE_GAIN:
        reason = "More hits within the budget"
    else:
        return None
    change = f"hits go from {before.hit_rate:.1%} to {outcome.hit_rate:.1%}"
    errors = f"wrong answers from {before.wrong_rate:.2%} to {outcome.wrong_rate:.2%}"
    return Recommendation(policy=best, reason=f"{reason}: {change}, {errors}.", evidence=outcome)


def threshold_curve(evidence: Evidence) -> list[CurvePoint]:
    thresholds = [
        value for value in _THRESHOLDS[::2] if value >= min(0.8, evidence.goal.rules.lowest_threshold)
    ]
    return [_point(evidence, value, MatchPolicy(threshold=value)) for value in thresholds]


def cutoff_curve(evidence: Evidence, rule: LearnedRule) -> list[CurvePoint]:
    cutoffs = sorted({*_CUTOFFS[::3], rule.cutoff} - {0})
    return [_point(evidence, cutoff, _learned(evidence, rule, cutoff)) for cutoff in cutoffs]


def _point(evidence: Evidence, threshold: float, policy: MatchPolicy) -> CurvePoint:
    return CurvePoint(threshold=threshold, **evidence.outcome(policy).model_dump())


def _learned(evidence: Evidence, rule: LearnedRule, cutoff: float) -> MatchPolicy:
    return MatchPolicy(
        threshold=evidence.goal.baseline.threshold, rule=rule.model_copy(update={"cutoff": cutoff})
    )


def _predicted_wrong(evidence: Evidence, policy: MatchPolicy, risks: Floats) -> float:
    """Shadow checks are too few to count errors by, so the model counts them and the verdicts correct it."""
    served = evidence.served(policy)
    judged = served & ~evidence.reported
    correction = (evidence.wrong[judged].sum() + _PRIOR_ERRORS) / (risks[judged].sum() + _PRIOR_ERRORS)
    # A cache that is still filling serves more each round, so the newer half may say more than the whole.
    expected = max(evidence.share(judged, risks), evidence.share(judged, risks * evidence.newer_half))
    return max(expected * max(float(correction), 1), evidence.share(served & evidence.reported))
