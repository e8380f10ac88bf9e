"""Scores as a matrix: a column per class or, with two classes, one that favours the second."""

import numpy as np
from scipy.special import logit
from sklearn.base import ClassifierMixin

from stratlib._support.types import Examples

NO_SCORE = -1e9  # what users see for a class that no level which ran has learnt


def score_columns(classes: np.ndarray) -> int:
    return 1 if len(classes) == 2 else len(classes)


def true_signs(y: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """+1 or -1 for each example and score: the side that a right answer is on."""
    return np.where(y[:, None] == classes[-score_columns(classes) :], 1.0, -1.0)


def decisions(scores: np.ndarray) -> np.ndarray:
    """The shape that scikit-learn expects of `decision_function`."""
    scores = np.where(np.isnan(scores), NO_SCORE, scores)
    return scores[:, 0] if scores.shape[1] == 1 else scores


def winners(scores: np.ndarray) -> np.ndarray:
    """The number of each row's best class. A class without a score (NaN) loses."""
    if scores.ndim == 1 or scores.shape[1] == 1:
        return (scores.ravel() > 0).astype(int)
    return np.fmax(scores, -np.inf).argmax(axis=1)


class BestScoreWins(ClassifierMixin):
    """A classifier that predicts the class which its `decision_function` scores highest."""

    classes_: np.ndarray

    def decision_function(self, X: Examples) -> np.ndarray:
        raise NotImplementedError

    def predict(self, X: Examples) -> np.ndarray:
        """The label of each example or, after an indicator matrix, a row of 0 and 1."""
        scores = self.decision_function(X)
        if getattr(self, "multilabel_", False):
            return (scores > 0).astype(int)
        return self.classes_[winners(scores)]


def log_odds(probabilities: np.ndarray) -> np.ndarray:
    return logit(np.clip(np.asarray(probabilities, float), 1e-12, 1 - 1e-12))


def columns_of(labels: np.ndarray, classes: np.ndarray, level: str) -> list[int]:
    """The place of each of a model's own labels among the cascade's `classes`."""
    own, known = np.asarray(labels).tolist(), classes.tolist()
    if strangers := [label for label in own if label not in known]:
        raise ValueError(
            f"the level {level!r} has the class {strangers[0]!r}, which is not among the "
            f"cascade's, {known}"
        )
    return [known.index(label) for label in own]


def scores_by_label(
    raw: np.ndarray, labels: np.ndarray, classes: np.ndarray, level: str
) -> np.ndarray:
    """A model's scores for its own `labels`, as scores for `classes`: NaN for any that it lacks."""
    own = columns_of(labels, classes, level)
    if len(own) == 2 and raw.size == len(raw):
        raw = np.column_stack([-raw, raw])
    if raw.shape[1:] != (len(own),):
        raise ValueError(f"the level {level!r} has {len(own)} classes, but scores {raw.shape[1:]}")
    scores = np.full((len(raw), len(classes)), np.nan)
    scores[:, own] = raw
    if len(classes) > 2:
        return scores
    lead = np.nan_to_num(scores[:, 1:] / 2) - np.nan_to_num(scores[:, :1] / 2)
    return np.where(np.isnan(scores).all(axis=1, keepdims=True), np.nan, lead)
