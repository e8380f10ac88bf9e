"""Scores of a ranking: how early the right candidates come within each group."""

import numpy as np
import pandas as pd

from stratlib.types import Labels

_RIGHT = ("1", "1.0", "true", "yes", "relevant")


def mean_average_precision(y: Labels, scores: Labels, groups: Labels) -> float:
    """The precision at each right candidate, averaged within each group and then over groups.

    Groups with no right candidate are left out. Among equal scores the wrong candidates come
    first, so the order of the rows never helps.

    Parameters
    ----------
    y : array-like
        1, True, "yes" or "relevant" for a right candidate, and one other label for a wrong one.
    scores : array-like of float
        Higher for candidates that rank earlier, as from `decision_function`.
    groups : array-like
        The query of each candidate.

    Examples
    --------
    >>> mean_average_precision([0, 1, 1, 0], [0.9, 0.5, 0.7, 0.1], ["q1", "q1", "q2", "q2"])
    0.75
    """
    group, rank, found = _right_candidates(y, scores, groups)
    return float(np.mean(np.bincount(group, found / rank) / np.bincount(group)))


def mean_reciprocal_rank(y: Labels, scores: Labels, groups: Labels) -> float:
    """One over the rank of each group's first right candidate, averaged over groups.

    The parameters, and the treatment of ties and groups, are those of `mean_average_precision`.

    Examples
    --------
    >>> mean_reciprocal_rank([0, 1, 1], [0.9, 0.5, 0.1], ["q", "q", "q"])
    0.5
    """
    _, rank, found = _right_candidates(y, scores, groups)
    return float(np.mean(1 / rank[found == 1]))


def right_label(y: Labels) -> object:
    """The label of the right candidates. It must sort last, as a higher score favours that one."""
    classes = np.unique(np.asarray(y)).tolist()
    if len(classes) not in (1, 2) or str(classes[-1]).lower() not in _RIGHT:
        raise ValueError(
            f"a ranking needs right and wrong candidates, labelled 1 and 0; got {classes[:5]}"
        )
    return classes[-1]


def _right_candidates(
    y: Labels, scores: Labels, groups: Labels
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each right candidate: its group, its rank there, and its rank among the right ones."""
    labels, values = np.asarray(y), np.asarray(scores, float)
    group = pd.factorize(np.asarray(groups))[0]
    if not labels.shape == values.shape == group.shape:
        raise ValueError(
            f"y, scores and groups differ: {labels.shape}, {values.shape}, {group.shape}"
        )
    if np.isnan(values).any() or (group < 0).any():
        raise ValueError("a score or a group is missing (None or NaN)")
    right = labels == right_label(labels)
    order = np.lexsort((right, -values, group))
    group, right = group[order], right[order]
    rank, group = _places(group)[right], group[right]
    return np.unique(group, return_inverse=True)[1], rank, _places(group)


def _places(sorted_groups: np.ndarray) -> np.ndarray:
    """The place of each element within its group, from 1."""
    return np.arange(len(sorted_groups)) - np.searchsorted(sorted_groups, sorted_groups) + 1
