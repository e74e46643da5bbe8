"""The chance that a stored answer is wrong, learned from the judge's verdicts."""

import numpy as np
from scipy.special import expit

from tailspan_budgets.analysis.tuning.evidence import Evidence, Floats, Mask
from tailspan_core.records.cache import COSINE, VOTE, LearnedRule

_FEWEST_OF_EACH = 12  # verdicts, right and wrong, for a fit
_FREEDOM = 0.3  # scikit-learn's C
# Full weights would let one shadow check sway the fit, and none would neglect the requests that are served.
_WEIGHT_POWER = 0.5
_FOLDS = 3
_FLOORS = np.concatenate([[0], np.geomspace(0.002, 0.5, 30)])


def fit_rule(evidence: Evidence) -> LearnedRule:
    """Its cut-off is yet to be chosen."""
    if not _can_fit(evidence):
        # Where topics are far apart, wrong matches may never come. Nearness and agreement then rank them.
        return LearnedRule(intercept=12, weights={COSINE: -12, VOTE: -4}, cutoff=0)
    intercept, slopes = _fit(evidence, ~evidence.reported)
    weights = dict(zip(evidence.names, slopes.round(4).tolist(), strict=True))
    return LearnedRule(intercept=round(intercept, 4), weights=weights, cutoff=0)


def honest_risks(evidence: Evidence) -> Floats:
    """Each check's risk by a model that has not seen it, raised to the rate of unforeseeable errors."""
    if not _can_fit(evidence):
        # A wrong verdict stands for itself, and a right one keeps a little doubt.
        return np.where(evidence.wrong, 1.0, 0.5 / (1 + len(evidence.checks)))
    judged = ~evidence.reported
    folds = np.zeros(len(judged), int)
    for verdicts in (judged & evidence.wrong, judged & ~evidence.wrong):
        folds[verdicts] = np.arange(verdicts.sum()) % _FOLDS
    risks = np.empty(len(judged))
    for fold in range(_FOLDS):
        intercept, slopes = _fit(evidence, judged & (folds != fold))
        risks[folds == fold] = expit(evidence.features[folds == fold] @ slopes + intercept)
    raised = np.maximum(risks, _FLOORS[:, None]).clip(1e-9, 1 - 1e-9)
    likelihoods = np.log(np.where(evidence.wrong, raised, 1 - raised))[:, judged].sum(axis=1)
    beliefs = np.exp(likelihoods - likelihoods.max()) * np.gradient(np.sqrt(_FLOORS))
    expected: Floats = beliefs @ raised / beliefs.sum()
    return expected


def _can_fit(evidence: Evidence) -> bool:
    wrong = evidence.wrong[~evidence.reported]
    return bool(min(wrong.sum(), (~wrong).sum()) >= _FEWEST_OF_EACH)


def _fit(evidence: Evidence, rows: Mask) -> tuple[float, Floats]:
    from sklearn.linear_model import LogisticRegression

    features = evidence.features[rows]
    centre, spread = features.mean(axis=0), features.std(axis=0) + 1e-3
    model = LogisticRegression(C=_FREEDOM, solver="newton-cholesky")
    model.fit((features - centre) / spread, evidence.wrong[rows], evidence.weights[rows] ** _WEIGHT_POWER)
    slopes = model.coef_[0] / spread
    return float(model.intercept_[0] - slopes @ centre), slopes
