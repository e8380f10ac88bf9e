"""Scores of a ranking: how early the right candidates come within each group."""

from stratlib._support.types import Labels
from stratlib.scores.metrics import ranking_score


def mean_average_precision(y: Labels, scores: Labels, groups: Labels) -> float:
    """The precision at each right candidate, averaged within each group and then over groups.

    Groups with no right candidate are left out. Among equal scores the wrong candidates come
    first, so the order of the rows never helps.

    Parameters
    ----------
    y : array-like
        1, "+1", True, "yes" or "relevant" for a right candidate; one other label for a wrong one.
    scores : array-like of float
        Higher for candidates that rank earlier, as from `decision_function`. That favours
        the label that sorts last, so train on +1 and -1 as numbers, not as texts.
    groups : array-like
        The query of each candidate.

    Examples
    --------
    >>> mean_average_precision([0, 1, 1, 0], [0.9, 0.5, 0.7, 0.1], ["q1", "q1", "q2", "q2"])
    0.75
    """
    return ranking_score("map", y, scores, groups)


def mean_reciprocal_rank(y: Labels, scores: Labels, groups: Labels) -> float:
    """One over the rank of each group's first right candidate, averaged over groups.

    The parameters, and the treatment of ties and groups, are those of `mean_average_precision`.

    Examples
    --------
    >>> mean_reciprocal_rank([0, 1, 1], [0.9, 0.5, 0.1], ["q", "q", "q"])
    0.5
    """
    return ranking_score("mrr", y, scores, groups)
