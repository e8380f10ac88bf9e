"""Gates: from a level's scores and a margin, to the scores that the next level is asked for."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from stratlib._support.score_matrix import decisions

GATES = ("gap", "per_class", "contenders")

type GateKind = str | Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Gate:
    """One of `GATES`, or a user's function. With two classes the three named gates are one."""

    kind: GateKind

    @property
    def end(self) -> float:
        """The margin that no confidence is below, and that so makes its level the last."""
        return -np.inf if callable(self.kind) else 0.0

    def confidence(self, scores: np.ndarray) -> np.ndarray:
        """What is compared with the margin, for each example. Without scores it is `end`."""
        if callable(self.kind):
            return _by_function(self.kind, scores)
        if self.kind == "per_class" or scores.shape[1] == 1:
            return np.fmax(np.abs(scores), 0).min(axis=1)
        ranked = np.sort(np.fmax(scores, np.finfo(float).min / 2), axis=1)
        return ranked[:, -1] - ranked[:, -2]

    def unsure(self, scores: np.ndarray, margin: float) -> np.ndarray:
        """For each example and class, whether the next level is asked."""
        if self.kind == "per_class":
            return ~(np.abs(scores) >= margin)  # a class without a score goes on
        goes_on = (self.confidence(scores) < margin)[:, None]
        if self.kind == "contenders":
            return goes_on & ~(behind(scores) >= margin)
        return np.broadcast_to(goes_on, scores.shape)

    def updated(self, earlier: np.ndarray, scores: np.ndarray, asked: np.ndarray) -> np.ndarray:
        """The new `scores` where there are any, and the `earlier` ones elsewhere.

        A class that was no contender cannot win: it stays as far behind the last one as it was.
        """
        scores = np.where(np.isnan(scores), earlier, scores)
        if self.kind != "contenders" or asked.all():
            return scores
        last_was, last_is = (
            np.fmin.reduce(own, axis=1, where=asked, initial=np.nan, keepdims=True)
            for own in (earlier, scores)
        )
        return np.where(asked, scores, last_is - np.maximum(last_was - earlier, 1e-6))


def behind(scores: np.ndarray) -> np.ndarray:
    """How far each class is behind the leader."""
    return np.fmax.reduce(scores, axis=1, keepdims=True) - scores


def _by_function(function: Callable, scores: np.ndarray) -> np.ndarray:
    confidence, scored = np.full(len(scores), -np.inf), ~np.isnan(scores).all(axis=1)
    if not scored.any():
        return confidence
    rows = decisions(scores[scored])
    rows = np.column_stack([-rows / 2, rows / 2]) if rows.ndim == 1 else rows
    found = np.asarray(function(rows), float)
    if found.shape != (len(rows),) or np.isnan(found).any():
        raise ValueError(
            f"gate must give one confidence for each row of scores, and no NaN; for scores of the "
            f"shape {rows.shape} it gave the shape {found.shape}, with {np.isnan(found).sum()} NaN"
        )
    confidence[scored] = found
    return confidence
