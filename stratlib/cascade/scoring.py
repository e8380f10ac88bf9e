"""The score that a tolerance is measured in."""

from collections.abc import Callable

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer

from stratlib._support.score_matrix import decisions, true_signs, winners
from stratlib.cascade.sample import Sample
from stratlib.scores.intervals import MeanF1
from stratlib.scores.metrics import (
    RANKINGS,
    RelationF1,
    class_f1,
    numbered,
    ranking_score,
    right_label,
)

type Scoring = str | Callable | None
# (the scores of every example, the examples that count) -> a score, higher for better
type Metric = Callable[[np.ndarray, np.ndarray], float]


class _Answers(ClassifierMixin, BaseEstimator):
    """Stored scores in the shape of a classifier, for a scorer to call. X is row numbers."""

    def __init__(self, scores: np.ndarray, classes: np.ndarray) -> None:
        self.scores, self.classes, self.classes_ = scores, classes, classes

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return decisions(self.scores[X])

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes[winners(self.scores[X])]


def metric_on(sample: Sample, rows: np.ndarray, classes: np.ndarray, scoring: Scoring) -> Metric:
    """The metric for scores of these rows. A wrong `scoring` fails here, before any training."""
    try:
        metric = _metric(sample, rows, classes, scoring)
        float(metric(true_signs(sample.y[rows], classes), np.arange(len(rows))))
    except (AttributeError, TypeError, ValueError) as error:
        raise ValueError(
            f"scoring={scoring!r} cannot score this cascade. Give a scorer's name or "
            f"make_scorer(metric), on labels or decision values but not probabilities: {error}"
        ) from error
    return metric


def independent_count(sample: Sample, rows: np.ndarray, scoring: Scoring) -> float:
    """How many independent, equally weighted examples these rows are worth to the metric."""
    sizes = np.bincount(
        sample.units[rows], None if sample.weights is None else sample.weights[rows]
    )
    if isinstance(scoring, str) and scoring in RANKINGS:  # each group counts once
        return int(np.count_nonzero(sizes))
    return sizes.sum() ** 2 / (sizes**2).sum()


def _metric(sample: Sample, rows: np.ndarray, classes: np.ndarray, scoring: Scoring) -> Metric:
    labels, (_, truth) = numbered(classes, sample.y[rows])  # a test set may have more labels
    labels = np.array(labels.tolist())  # scorers sort labels, which is slow on Python's strings
    weights = None if sample.weights is None else sample.weights[rows]
    if scoring in (None, "accuracy"):
        each = np.ones(len(rows)) if weights is None else weights
        return lambda scores, kept: np.average((winners(scores) == truth)[kept], weights=each[kept])
    if isinstance(scoring, MeanF1) or (scoring == "f1_macro" and weights is None):
        chosen = getattr(scoring, "classes", None)
        counted = None if chosen is None else [labels.tolist().index(label) for label in chosen]

        def mean_f1(scores: np.ndarray, kept: np.ndarray) -> float:
            drawn = None if weights is None else weights[kept]
            f1 = class_f1(truth[kept], winners(scores)[kept], len(labels), drawn)
            return np.nanmean(f1) if counted is None else np.nan_to_num(f1[counted]).mean()

        return mean_f1
    if scoring == "relation_f1":
        f1 = RelationF1(labels)
        return lambda scores, kept: f1(truth[kept], winners(scores)[kept])
    if isinstance(scoring, str) and scoring in RANKINGS:
        if sample.groups is None or len(classes) != 2:
            raise ValueError("a ranking needs two classes, and groups= in fit")
        groups = sample.groups[rows]
        right = sample.y[rows] == right_label(classes)
        return lambda scores, kept: ranking_score(
            scoring, right[kept], decisions(scores)[kept], groups[kept]
        )
    scorer = get_scorer(scoring)

    def score(scores: np.ndarray, kept: np.ndarray) -> float:
        settings = {} if weights is None else {"sample_weight": weights[kept]}
        return scorer(
            _Answers(scores, labels[: len(classes)]), kept, labels[truth[kept]], **settings
        )

    return score
