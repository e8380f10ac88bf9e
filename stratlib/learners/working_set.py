"""Solving an SVM exactly when its Gram matrix does not fit in memory."""

import numpy as np

from stratlib.kernels import Kernel
from stratlib.kernels.prepared import Prepared
from stratlib.learners.libsvm import Solution, round_for_libsvm, separate

_NEAR = 1.2
APPROXIMATIONS = (
    "approximate with NystroemFeatures or KernelPA(budget=...), or put a cheap level first in a "
    "StratifiedClassifier"
)


class WorkingSet:
    """As many examples as fit in memory, with their Gram matrix.

    Violators replace examples that are not support vectors. That keeps the last solution
    feasible, so the dual objective rises each round until no example violates its margin.
    """

    def __init__(self, kernel: Kernel, examples: Prepared, size: int) -> None:
        self.kernel, self.examples = kernel, examples
        self.rows = np.random.default_rng(0).permutation(len(examples))[: max(size, 2)]
        self.gram = round_for_libsvm(kernel.gram(examples.take(self.rows)))

    def _replace(self, places: np.ndarray, rows: np.ndarray) -> None:
        self.rows[places] = rows
        arrivals, members = self.examples.take(rows), self.examples.take(self.rows)
        # Written here, not in the threads: two tiles may hold one pair, rounded differently.
        for new, columns, values in self.kernel.tiles(lambda *tile: tile, arrivals, members):
            self.gram[places[new], columns] = round_for_libsvm(values)
            self.gram[columns, places[new]] = values.T

    def solve(self, signs: np.ndarray, costs: np.ndarray, tol: float) -> Solution:
        for sign in (-1, 1):
            if sign in signs and sign not in signs[self.rows]:
                self._replace(np.array([0]), np.flatnonzero(signs == sign)[:1])
        margins = np.full(len(signs), np.inf)
        while True:
            alphas, intercept = separate(self.gram, signs[self.rows], costs[self.rows], tol)
            margins[self.rows] = signs[self.rows] * (self.gram @ alphas + intercept)
            support = self.examples.take(self.rows[alphas != 0])
            others = np.setdiff1d(np.arange(len(signs)), self.rows)
            # Examples last seen far from the margin are scored again only if the rest all pass.
            near = margins[others] < _NEAR
            for rows in (others[near], others[~near]):
                scores = self.kernel.dot(
                    self.examples.take(rows), support, alphas[alphas != 0, None]
                )
                margins[rows] = signs[rows] * (scores[:, 0] + intercept)
                outside = rows[(margins[rows] < 1 - tol) & (costs[rows] > 0)]
                if len(outside):
                    break
            if not len(outside):
                return np.bincount(self.rows, alphas, len(signs)), intercept
            free = np.flatnonzero(alphas == 0)
            if not len(free):
                needed = (len(self.rows) + len(outside)) ** 2 / 2**17
                raise MemoryError(
                    f"the support vectors alone fill memory_mb; about {needed:,.1f} MB would hold "
                    f"them. Raise it, {APPROXIMATIONS}"
                )
            worst = outside[np.argsort(margins[outside])][: len(free)]
            self._replace(free[np.argsort(-margins[self.rows[free]])][: len(worst)], worst)
