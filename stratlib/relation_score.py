"""The official score of SemEval-2010 Task 8, for relations that have a direction."""

import numpy as np
from numpy.typing import ArrayLike

_NO_RELATION = ("other", "no_relation", "none", "na")


class RelationF1:
    """`relation_f1` on class numbers, for scoring many predictions over the same classes.

    Parameters
    ----------
    classes : array-like of str
        The labels that the numbers stand for.
    other : str, optional
        The label of no relation. By default "Other", "no_relation", "None" or "NA", in any case.

    Examples
    --------
    >>> score = RelationF1(["Cause(e1,e2)", "Cause(e2,e1)", "Other"])
    >>> score(np.array([0, 1, 2]), np.array([0, 0, 2]))
    0.5
    """

    def __init__(self, classes: ArrayLike, other: str | None = None) -> None:
        names = [str(label).partition("(")[0] for label in np.asarray(classes)]
        self.relations, self._relation_of = np.unique(names, return_inverse=True)
        unscored = _NO_RELATION if other is None else [other.lower()]
        self._scored = ~np.isin(np.char.lower(self.relations), unscored)

    def by_relation(self, truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """The F1 of each of `relations`; NaN for `other`, and for one that is never true."""

        def count(labels: np.ndarray) -> np.ndarray:
            return np.bincount(self._relation_of[labels], minlength=len(self.relations))

        hits, actual, chosen = count(truth[truth == predicted]), count(truth), count(predicted)
        f1 = 2 * hits / np.maximum(actual + chosen, 1)
        return np.where(self._scored & (actual > 0), f1, np.nan)

    def __call__(self, truth: np.ndarray, predicted: np.ndarray) -> float:
        f1 = self.by_relation(truth, predicted)
        if np.isnan(f1).all():
            raise ValueError("the true labels hold no relation, so there is no F1 to average")
        return float(np.nanmean(f1))


def relation_f1(y: ArrayLike, predicted: ArrayLike, other: str | None = None) -> float:
    """The mean F1 of the relations, where a wrong direction is a wrong answer.

    The two directions of a relation, such as `Cause-Effect(e1,e2)` and `Cause-Effect(e2,e1)`,
    share one F1. The mean is over the relations among the true labels, without `other`.

    Parameters
    ----------
    y, predicted : array-like of str
        The true and the predicted labels.
    other : str, optional
        The label of no relation. By default "Other", "no_relation", "None" or "NA", in any case.

    Returns
    -------
    float
        From 0 to 1.

    Examples
    --------
    >>> truth = ["Cause(e1,e2)", "Cause(e2,e1)", "Other"]
    >>> relation_f1(truth, ["Cause(e1,e2)", "Cause(e1,e2)", "Other"])
    0.5
    """
    y, predicted = np.asarray(y, dtype=str), np.asarray(predicted, dtype=str)
    if y.ndim != 1 or y.shape != predicted.shape:
        raise ValueError(f"true labels of shape {y.shape}, but predictions of {predicted.shape}")
    classes, numbers = np.unique(np.append(y, predicted), return_inverse=True)
    return RelationF1(classes, other)(numbers[: len(y)], numbers[len(y) :])
