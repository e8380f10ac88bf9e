"""Gates: how many chains of levels run side by side, and what each of them is asked."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from stratlib._support.score_matrix import score_columns


@dataclass(frozen=True)
class Question:
    """What one chain decides: which of `classes` it is or, with a `target`, whether it is that."""

    classes: np.ndarray
    target: int | None = None

    @property
    def answers(self) -> np.ndarray:
        return self.classes if self.target is None else np.array([False, True])

    @property
    def width(self) -> int:
        """The number of scores for an example."""
        return score_columns(self.answers)

    @property
    def columns(self) -> slice:
        """Where those stand among the whole cascade's scores."""
        return slice(None) if self.target is None else slice(self.target, self.target + 1)

    def labels(self, y: np.ndarray) -> np.ndarray:
        return y if self.target is None else y == self.classes[self.target]


def _one_chain(classes: np.ndarray) -> list[Question]:
    return [Question(classes)]


def _chain_per_class(classes: np.ndarray) -> list[Question]:
    if len(classes) == 2:
        return _one_chain(classes)
    return [Question(classes, target) for target in range(len(classes))]


GATES: dict[str, Callable[[np.ndarray], list[Question]]] = {
    "gap": _one_chain,
    "per_class": _chain_per_class,
}
