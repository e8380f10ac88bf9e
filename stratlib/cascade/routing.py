"""Which examples go on along a chain, and how their scores become an answer.

Training, prediction and the search for margins all go through `route`. They differ only in what
a level does with the examples that reach it.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

RULES = ("last", "confident", "average")

# (level, rows) -> the scores of those rows, NaN where there is none.
type Scorer = Callable[[int, np.ndarray], np.ndarray]


class Visit(NamedTuple):
    """The rows that reached a level, and its scores for them: NaN where it gave none."""

    rows: np.ndarray
    scores: np.ndarray


def confidence(scores: np.ndarray) -> np.ndarray:
    """What is compared with a margin: the size of a lone score, or the best score's lead."""
    if scores.shape[1] == 1:
        return np.fmax(np.abs(scores[:, 0]), 0)
    ranked = np.sort(np.fmax(scores, np.finfo(float).min / 2), axis=1)
    return ranked[:, -1] - ranked[:, -2]


def route(score: Scorer, shape: tuple[int, int], margins: Iterable[float]) -> list[Visit]:
    """Take examples through the levels until each is past a margin, or at the last level.

    A level whose margin is infinite could answer nothing, and is skipped.
    """
    rows, latest = np.arange(shape[0]), np.full(shape, np.nan)
    visits = []
    for level, margin in enumerate([*margins, 0]):
        if margin == np.inf:
            visits.append(Visit(rows, np.full_like(latest, np.nan)))
            continue
        scores = score(level, rows)
        visits.append(Visit(rows, scores))
        if margin == 0:
            break
        latest = np.where(np.isnan(scores), latest, scores)
        unsure = confidence(latest) < margin
        rows, latest = rows[unsure], latest[unsure]
        if not len(rows):
            break
    return visits


def side_by_side(chains: list[list[Visit]]) -> list[Visit]:
    """The visits of a cascade, from those of its chains, which have one score each if several."""
    if len(chains) == 1:
        return chains[0]
    visits = []
    for level in range(max(map(len, chains))):
        arrived = {column: own[level] for column, own in enumerate(chains) if level < len(own)}
        rows = np.unique(np.concatenate([visit.rows for visit in arrived.values()]))
        scores = np.full((len(rows), len(chains)), np.nan)
        for column, visit in arrived.items():
            scores[np.searchsorted(rows, visit.rows), column] = visit.scores[:, 0]
        visits.append(Visit(rows, scores))
    return visits


def combine(visits: list[Visit], rule: str) -> np.ndarray:
    """The answer: the last score, the one of largest magnitude, or the mean."""
    answer = visits[0].scores.copy()
    counts = (~np.isnan(answer)).astype(float)
    for rows, scores in visits[1:]:
        earlier = answer[rows]
        if rule == "average":
            counts[rows] += ~np.isnan(scores)
            new = earlier + (scores - earlier) / np.maximum(counts[rows], 1)
        elif rule == "confident":
            new = np.where(np.abs(scores) >= np.abs(earlier), scores, earlier)
        else:
            new = scores
        new = np.where(np.isnan(earlier), scores, new)
        answer[rows] = np.where(np.isnan(scores), earlier, new)
    return answer


def answering_level(visits: list[Visit]) -> np.ndarray:
    """For each example, the last level that scored it, counting from 0."""
    last = np.zeros(len(visits[0].rows), int)
    for level, (rows, scores) in enumerate(visits):
        last[rows[~np.isnan(scores).all(axis=1)]] = level
    return last
