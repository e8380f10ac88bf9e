"""Scores as a matrix: a column per class or, with two classes, one that favours the second."""

import numpy as np


def score_columns(classes: np.ndarray) -> int:
    return 1 if len(classes) == 2 else len(classes)


def true_signs(y: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """+1 or -1 for each example and score: the side that a right answer is on."""
    return np.where(y[:, None] == classes[-score_columns(classes) :], 1.0, -1.0)


def decisions(scores: np.ndarray) -> np.ndarray:
    """The shape that scikit-learn expects of `decision_function`."""
    return scores[:, 0] if scores.shape[1] == 1 else scores


def winners(scores: np.ndarray) -> np.ndarray:
    """The number of each row's best class. A class without a score (NaN) loses."""
    if scores.ndim == 1 or scores.shape[1] == 1:
        return (scores.ravel() > 0).astype(int)
    return np.fmax(scores, -np.inf).argmax(axis=1)
