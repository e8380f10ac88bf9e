"""Scores and their differences, with intervals that count a group of rows as one observation."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

SCORES = {"accuracy": "accuracy", "f1_macro": "macro F1"}
_MOST_BLOCKS = 200


class Estimate(NamedTuple):
    """A value from 0 to 1, or a difference of two, with its 95% interval."""

    value: float
    low: float
    high: float

    def in_points(self, sign: str = "+") -> str:
        """For a table's cell.

        >>> Estimate(0.012, -0.003, 0.027).in_points()
        '+1.2 (-0.3 to 2.7)'
        """
        return f"{100 * self.value:{sign}z.1f} ({100 * self.low:z.1f} to {100 * self.high:z.1f})"


@dataclass
class Judge:
    """Scores answers against `truth`. Intervals come from leaving out blocks of whole groups."""

    truth: np.ndarray
    groups: np.ndarray
    scoring: str

    def score(self, answers: np.ndarray) -> Estimate:
        """The score of one model."""
        return Estimate(*np.clip(self._estimate(self._scores(answers)), 0, 1).tolist())

    def gain(self, answers: np.ndarray, other: np.ndarray) -> Estimate:
        """The score of one model minus that of another, on the same examples."""
        return self._estimate(self._scores(answers) - self._scores(other))

    def gain_over_guessing(self, answers: np.ndarray) -> Estimate:
        """The lesser of the gains over the commonest label and over the answers shuffled.

        The first is the better guess for accuracy, and the second for macro F1.
        """
        commonest = np.repeat(pd.Series(self.truth).mode().to_numpy()[:1], len(self.truth))
        shuffled = np.random.default_rng(0).permutation(answers)
        gains = self.gain(answers, commonest), self.gain(answers, shuffled)
        return min(gains, key=lambda gain: gain.value)

    def _scores(self, answers: np.ndarray) -> np.ndarray:
        """The score on all rows, then without each block in turn."""
        block = pd.factorize(self.groups)[0] % _MOST_BLOCKS
        codes, classes = pd.factorize(np.concatenate([self.truth, answers], dtype=object))
        truth, answer = np.split(codes, 2)
        counts = np.zeros((3, block.max() + 1, len(classes)))
        np.add.at(counts[0], (block, truth), truth == answer)
        np.add.at(counts[1], (block, truth), 1)
        np.add.at(counts[2], (block, answer), 1)
        total = counts.sum(axis=1, keepdims=True)
        right, actual, given = np.concatenate([total, total - counts], axis=1)
        if self.scoring == "accuracy":
            return right.sum(axis=1) / np.maximum(actual.sum(axis=1), 1)
        f1 = 2 * right / np.maximum(actual + given, 1)
        return f1.sum(axis=1) / np.maximum((actual + given > 0).sum(axis=1), 1)

    def _estimate(self, scores: np.ndarray) -> Estimate:
        value, freedom = float(scores[0]), len(scores) - 2
        if not freedom:  # a single group says nothing of how groups vary
            return Estimate(value, -1.0, 1.0)
        reach = stats.t.ppf(0.975, freedom) * scores[1:].std() * np.sqrt(freedom)
        # What never happened in n rows may still happen in 3 of every n.
        reach = float(max(reach, 3 / len(self.truth)))
        return Estimate(value, value - reach, value + reach)
