"""Fits a head, calibrates it, and scores it on examples that it has not seen."""

import warnings
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from tailspan_core.errors import InputError, TooLargeError
from tailspan_gateway.routing.encoder import Encoder, Vector
from tailspan_gateway.routing.head import FORMAT, VERSION, HeadFile, softmax

MAX_LABELS = 1000
_FOLDS = 5
_INVERSE_PENALTY = 30.0
_TEMPERATURES = np.geomspace(0.2, 5, 81)
_CONFIDENT = 0.9
_BINS = 10

Matrix = NDArray[np.float64]


class LabelScore(BaseModel):
    label: str
    examples: int
    precision: float | None
    recall: float


class Scores(BaseModel):
    examples: int
    accuracy: float
    calibration_error: float  # the mean gap between confidence and accuracy, over ten bins of confidence
    confident_share: float  # of examples, predicted with a confidence above 0.9
    confident_accuracy: float | None
    labels: list[LabelScore]


def check_labels(labels: Sequence[str]) -> None:
    counts = Counter(labels)
    if len(counts) > MAX_LABELS:
        raise TooLargeError(f"there are {len(counts):,} labels, and the limit is {MAX_LABELS:,}")
    if len(counts) < 2:
        raise InputError("every row has the same label, and a classifier needs two or more")
    if rare := [label for label, count in counts.items() if count < 2]:
        raise InputError(f"the label {rare[0][:60]!r} has one example: correct its spelling, or add another")


def train(vectors: Vector, labels: Sequence[str], encoder: Encoder) -> tuple[HeadFile, Scores]:
    """The head, fitted to every example, and the scores of cross-validation."""
    names, truth = np.unique(np.array(labels, dtype=object), return_inverse=True)
    # Dealt out label by label, so that each fold's training part holds every label.
    shuffled = np.random.default_rng(0).permutation(len(truth))
    folds = np.empty(len(truth), dtype=np.int64)
    folds[shuffled[np.argsort(truth[shuffled], kind="stable")]] = np.arange(len(truth)) % _FOLDS
    logits = np.empty((len(truth), len(names)))
    for fold in np.unique(folds):
        weights, bias = _fit(vectors[folds != fold], truth[folds != fold])
        logits[folds == fold] = vectors[folds == fold] @ weights.T + bias
    temperature = min(_TEMPERATURES, key=lambda value: _log_loss(softmax(logits / value), truth))
    weights, bias = _fit(vectors, truth)
    file = HeadFile(
        format=FORMAT,
        version=VERSION,
        encoder=encoder.name,
        encoder_sha256=encoder.sha256,
        labels=names.tolist(),
        bias=np.round(bias / temperature, 4).tolist(),
        weights=np.round(weights / temperature, 4).tolist(),
    )
    return file, score(softmax(logits / temperature), file.labels, labels)


def score(probabilities: Matrix, names: Sequence[str], labels: Sequence[str]) -> Scores:
    """`probabilities` has a row for each of `labels`, and a column for each of `names`."""
    truth = np.array(labels, dtype=object)
    predicted = np.array(names, dtype=object)[probabilities.argmax(axis=1)]
    confidence, right = probabilities.max(axis=1), predicted == truth
    bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    confident = confidence > _CONFIDENT
    chosen, hits = Counter(predicted), Counter(truth[right])
    return Scores(
        examples=len(truth),
        accuracy=right.mean(),
        calibration_error=np.abs(np.bincount(bins, weights=confidence - right)).sum() / len(truth),
        confident_share=confident.mean(),
        confident_accuracy=right[confident].mean() if confident.any() else None,
        labels=[
            LabelScore(
                label=label,
                examples=examples,
                precision=hits[label] / chosen[label] if chosen[label] else None,
                recall=hits[label] / examples,
            )
            for label, examples in sorted(Counter(labels).items())
        ],
    )


def _fit(vectors: Vector, truth: NDArray[np.intp]) -> tuple[Matrix, Matrix]:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        model = LogisticRegression(C=_INVERSE_PENALTY, max_iter=300).fit(vectors, truth)
    if len(model.classes_) > 2:
        return model.coef_, model.intercept_
    # For two labels scikit-learn gives the second one's log-odds.
    return np.vstack([np.zeros_like(model.coef_), model.coef_]), np.array([0.0, model.intercept_[0]])


def _log_loss(probabilities: Matrix, truth: NDArray[np.intp]) -> float:
    """With Platt's soft targets, so that a few easy examples do not make the head certain of everything."""
    losses = -np.log(probabilities + 1e-12)
    doubt = 2 / (len(truth) + 2)
    return float((1 - doubt) * losses[np.arange(len(truth)), truth].mean() + doubt * losses.mean())
