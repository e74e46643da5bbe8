"""The loosest policy whose predicted errors stay within the budget."""

import numpy as np

from tailspan_budgets.analysis.tuning.evidence import Evidence, Floats
from tailspan_core.records.cache import EXACT_ONLY, CurvePoint, LearnedRule, MatchPolicy, Recommendation

_AIM = 0.7  # of the budget: the rest is for chance, and for errors that the judge misses
_FEWEST_OF_EACH = 15  # verdicts, right and wrong, for a fit
_WEIGHT_POWER = 0.5
_FREEDOM = 0.3
_WORTHWHILE_GAIN = 0.01
_PRIOR_ERRORS = 3  # how firmly the model's own estimate holds against the verdicts
_CUTOFFS = tuple(float(f"{cutoff:.3g}") for cutoff in np.geomspace(0.4, 0.002, 60))
_THRESHOLDS = tuple(round(0.5 + step * 0.005, 3) for step in range(101))


def fit_rule(evidence: Evidence) -> LearnedRule | None:
    """Nothing until there are enough verdicts of both kinds. Its cut-off is yet to be chosen."""
    from sklearn.linear_model import LogisticRegression

    judged = ~evidence.reported
    features, wrong = evidence.features[judged], evidence.wrong[judged]
    if min(wrong.sum(), (~wrong).sum()) < _FEWEST_OF_EACH:
        return None
    centre, spread = features.mean(axis=0), features.std(axis=0) + 1e-3
    # Full weights would let one shadow check sway the fit, and none would neglect the requests that are served.
    weights = evidence.weights[judged] ** _WEIGHT_POWER
    model = LogisticRegression(C=_FREEDOM, solver="newton-cholesky").fit(
        (features - centre) / spread, wrong, weights
    )
    slopes = model.coef_[0] / spread
    return LearnedRule(
        intercept=round(float(model.intercept_[0] - slopes @ centre), 4),
        weights={name: round(float(slope), 4) for name, slope in zip(evidence.names, slopes, strict=True)},
        cutoff=0,
    )


def recommend(evidence: Evidence, current: MatchPolicy) -> Recommendation | None:
    """Nothing during the warm-up, or while `current` is within the budget and nearly as good as the best."""
    rules = evidence.goal.rules
    if evidence.requests < evidence.goal.pace.warm_up:
        return None
    rule = fit_rule(evidence)
    risks = evidence.risks(rule) if rule else _flat_risks(evidence)
    if rules.mode == "learned" and rule:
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
    if _predicted_wrong(evidence, current, risks) > 1.15 * allowed:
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


def _flat_risks(evidence: Evidence) -> Floats:
    """Without a model, a wrong verdict stands for itself, and a right one keeps a little doubt."""
    return np.where(evidence.wrong, 1.0, 0.5 / (1 + len(evidence.checks)))


def _predicted_wrong(evidence: Evidence, policy: MatchPolicy, risks: Floats) -> float:
    """Shadow checks are too few to count errors by, so the model counts them and the verdicts correct it."""
    served = evidence.served(policy)
    judged = served & ~evidence.reported
    correction = (evidence.wrong[judged].sum() + _PRIOR_ERRORS) / (risks[judged].sum() + _PRIOR_ERRORS)
    return max(evidence.share(judged, risks) * float(correction), evidence.share(served & evidence.reported))
