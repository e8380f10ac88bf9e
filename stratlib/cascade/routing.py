"""Which examples go on, and how their scores become an answer.

Training, prediction and the search for margins all go through `route`. They differ only in what
a level does with the examples that reach it.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from stratlib.cascade.gates import Gate

RULES = ("last", "confident", "average")

# (level, rows, the scores asked for) -> the scores of those rows, NaN where there is none.
type Scorer = Callable[[int, np.ndarray, np.ndarray], np.ndarray]


class Visit(NamedTuple):
    """The rows that reached a level, its scores (NaN for none), and which it was asked for."""

    rows: np.ndarray
    scores: np.ndarray
    asked: np.ndarray


def route(
    score: Scorer, shape: tuple[int, int], margins: Iterable[float], gate: Gate
) -> list[Visit]:
    """Take examples through the levels until each is past a margin, or at the last level.

    A level whose margin is infinite could answer nothing, and is skipped.
    """
    rows, latest, asked = np.arange(shape[0]), np.full(shape, np.nan), np.ones(shape, bool)
    visits = []
    for level, margin in enumerate([*margins, gate.end]):
        if margin == np.inf:
            visits.append(Visit(rows, np.full_like(latest, np.nan), np.zeros_like(asked)))
            continue
        scores = np.where(asked, score(level, rows, asked), np.nan)
        visits.append(Visit(rows, scores, asked))
        if margin == gate.end:
            break
        latest = gate.updated(latest, scores, asked)
        asked = asked & gate.unsure(latest, margin)
        goes_on = asked.any(axis=1)
        rows, latest, asked = rows[goes_on], latest[goes_on], asked[goes_on]
        if not len(rows):
            break
    return visits


def answer(
    score: Scorer, shape: tuple[int, int], margins: Iterable[float], gate: Gate
) -> list[Visit]:
    """`route`, after which a skipped first level takes the examples that no other would answer."""
    visits = route(score, shape, margins, gate)
    first = visits[0]
    if not first.asked.any() and len(lost := np.flatnonzero(answering_level(visits) == 0)):
        first.scores[lost] = score(0, lost, ~first.asked[lost])
    return visits


def combine(visits: list[Visit], rule: str, gate: Gate) -> np.ndarray:
    """The final scores: the last ones, those of largest magnitude, or the means."""
    final = visits[0].scores.copy()
    counts = (~np.isnan(final)).astype(float)
    for rows, scores, asked in visits[1:]:
        if not asked.any():
            continue
        earlier = final[rows]
        if rule == "average":
            counts[rows] += ~np.isnan(scores)
            mean = earlier + (scores - earlier) / np.maximum(counts[rows], 1)
            scores = np.where(np.isnan(earlier), scores, mean)
        elif rule == "confident":
            scores = np.where(np.abs(scores) < np.abs(earlier), earlier, scores)
        final[rows] = gate.updated(earlier, scores, asked)
    return final


def answering_level(visits: list[Visit]) -> np.ndarray:
    """For each example, the last level that scored it, counting from 0."""
    last = np.zeros(len(visits[0].rows), int)
    for level, (rows, scores, _) in enumerate(visits):
        last[rows[~np.isnan(scores).all(axis=1)]] = level
    return last
