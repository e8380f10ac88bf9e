"""Gates and rules: which examples go on, and how their scores become an answer.

Training, prediction and the search for margins all go through `route`. They differ only in what
a level does with the examples that reach it.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

RULES = ("last", "confident", "average")
GATES = ("gap", "per_class")

# (level, rows, reach) -> scores of those rows, NaN where there is none. `reach` has one column,
# or under the per-class gate one for each class's own cascade.
Scorer = Callable[[int, np.ndarray, np.ndarray], np.ndarray]


class Visit(NamedTuple):
    """What one level saw."""

    rows: np.ndarray
    scores: np.ndarray  # its own; NaN where it gave none
    latest: np.ndarray  # with earlier levels' scores in those places


def count_chains(columns: int, gate: str) -> int:
    """How many cascades run side by side: one, or one for each column of scores."""
    return columns if gate == "per_class" else 1


def confidence(scores: np.ndarray, gate: str) -> np.ndarray:
    """What a gate compares with its margin: |p| for each class, or the best score's lead."""
    if gate == "per_class" or scores.shape[1] == 1:
        return np.fmax(np.abs(scores), 0)
    best = np.sort(np.fmax(scores, np.finfo(float).min / 2), axis=1)
    return best[:, -1:] - best[:, -2:-1]


def route(
    score: Scorer, shape: tuple[int, int], margins: Iterable[float], gate: str
) -> list[Visit]:
    """Take examples through the levels until each is past a margin, or at the last level."""
    rows, latest = np.arange(shape[0]), np.full(shape, np.nan)
    reach = np.ones((shape[0], count_chains(shape[1], gate)), bool)
    visits = []
    for level, margin in enumerate([*margins, 0]):
        scores = score(level, rows, reach)
        latest = np.where(np.isnan(scores), latest, scores)
        visits.append(Visit(rows, scores, latest))
        if margin == 0:
            break
        if margin < np.inf:
            reach = reach & (confidence(latest, gate) < margin)
            unsure = reach.any(axis=1)
            rows, reach, latest = rows[unsure], reach[unsure], latest[unsure]
        if not len(rows):
            break
    return visits


def combine(visits: list[Visit], rule: str) -> np.ndarray:
    """The answer: the last score, the one of largest magnitude, or the mean."""
    answer = visits[0].scores.copy()
    counts = (~np.isnan(answer)).astype(float)
    for rows, scores, _ in visits[1:]:
        earlier = answer[rows]
        if rule == "average":
            counts[rows] += ~np.isnan(scores)
            new = earlier + (scores - earlier) / np.maximum(counts[rows], 1)
        elif rule == "confident":
            new = np.where(np.abs(scores) >= np.abs(earlier), scores, earlier)
        else:
            new = scores
        answer[rows] = np.where(np.isnan(scores), earlier, np.where(np.isnan(earlier), scores, new))
    return answer
