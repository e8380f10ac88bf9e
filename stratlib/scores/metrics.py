"""F1 on class numbers, the F1 of relations that have a direction, and the scores of rankings."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from stratlib._support.types import Labels

_NO_RELATION = ("other", "no_relation", "none", "na")
_RIGHT = ("1", "1.0", "true", "yes", "relevant")
RANKINGS = ("map", "mrr")


def numbered(*parts: ArrayLike | Labels) -> tuple[np.ndarray, list[np.ndarray]]:
    """The distinct labels of all the parts, and each part as numbers into them.

    Texts and numbers may not mix: 1 and "1" would count as a wrong answer.
    """
    arrays = [np.asarray(part, object) for part in parts]
    numbers, classes = pd.factorize(np.concatenate([array.ravel() for array in arrays]))
    if (numbers < 0).any():
        raise ValueError("a label or a group is missing (None or NaN)")
    kinds = {isinstance(label, str): label for label in classes[::-1]}
    if len(kinds) > 1:
        raise ValueError(
            f"texts such as {str(kinds[True])!r} are mixed with numbers such as {kinds[False]}, "
            "which never equal them: convert one kind, as with .astype(str)"
        )
    pieces = np.split(numbers, np.cumsum([array.size for array in arrays])[:-1])
    return classes, [piece.reshape(a.shape) for piece, a in zip(pieces, arrays, strict=True)]


def class_f1(
    truth: np.ndarray,
    predicted: np.ndarray,
    size: int,
    drawn: np.ndarray | None = None,
    right: np.ndarray | None = None,
) -> np.ndarray:
    """The F1 of each of `size` class numbers; NaN for one that is neither true nor predicted.

    `drawn` is how often each example counts, with a row for each resample; the result has those
    rows. `right` says which answers count as hits, if not all that name the true class.
    """

    def count(labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
        if drawn is None:
            return np.bincount(labels, weights, size)
        places = np.arange(len(labels)), labels
        return drawn @ sparse.csr_array((weights, places), (len(labels), size))

    each = np.ones(len(truth))
    hits = count(truth, each * (truth == predicted if right is None else right))
    total = count(truth, each) + count(predicted, each)
    return 2 * hits / np.where(total > 0, total, np.nan)


class RelationF1:
    """`relation_f1` on numbers into `classes`, for scoring many predictions."""

    def __init__(self, classes: ArrayLike, other: str | None = None) -> None:
        names = [str(label).partition("(")[0] for label in np.asarray(classes)]
        self.relations, self._relation_of = np.unique(names, return_inverse=True)
        unscored = _NO_RELATION if other is None else [other.lower()]
        self._scored = ~np.isin(np.char.lower(self.relations), unscored)

    def by_relation(self, truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """The F1 of each of `relations`; NaN for `other`, and for one that is never true."""
        actual, chosen = self._relation_of[truth], self._relation_of[predicted]
        f1 = class_f1(actual, chosen, len(self.relations), right=truth == predicted)
        return np.where(self._scored & (np.bincount(actual, minlength=len(f1)) > 0), f1, np.nan)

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

    Examples
    --------
    >>> truth = ["Cause(e1,e2)", "Cause(e2,e1)", "Other"]
    >>> relation_f1(truth, ["Cause(e1,e2)", "Cause(e1,e2)", "Other"])
    0.5
    """
    classes, (truth, answers) = numbered(y, predicted)
    if truth.ndim != 1 or truth.shape != answers.shape:
        raise ValueError(f"true labels of shape {truth.shape}, but predictions of {answers.shape}")
    return RelationF1(classes, other)(truth, answers)


def ranking_score(name: str, y: Labels, scores: Labels, groups: Labels) -> float:
    """One of `RANKINGS`, as `stratlib.ranking` defines them."""
    labels, values = np.asarray(y), np.asarray(scores, float)
    _, (group,) = numbered(groups)
    if not labels.shape == values.shape == group.shape:
        raise ValueError(
            f"y, scores and groups differ: {labels.shape}, {values.shape}, {group.shape}"
        )
    if np.isnan(values).any():
        raise ValueError("a score is missing (None or NaN)")
    signed = set(pd.unique(labels).tolist()) == {"+1", "-1"}  # as SVM-Light writes them
    right = labels == ("+1" if signed else right_label(labels))
    order = np.lexsort((right, -values, group))
    group, right = group[order], right[order]
    rank, group = _places(group)[right], np.unique(group[right], return_inverse=True)[1]
    found = _places(group)  # each right candidate's rank among the right ones
    if name == "mrr":
        return float(np.mean(1 / rank[found == 1]))
    return float(np.mean(np.bincount(group, found / rank) / np.bincount(group)))


def right_label(y: Labels) -> object:
    """The label of the right candidates. It must sort last, as a higher score favours that one."""
    classes = sorted(numbered(pd.unique(np.asarray(y)))[0].tolist())
    if len(classes) not in (1, 2) or str(classes[-1]).lower() not in _RIGHT:
        raise ValueError(
            f"a ranking needs right and wrong candidates, labelled 1 and 0; got {classes[:5]}"
        )
    return classes[-1]


def _places(sorted_groups: np.ndarray) -> np.ndarray:
    """The place of each element within its group, from 1."""
    return np.arange(len(sorted_groups)) - np.searchsorted(sorted_groups, sorted_groups) + 1
