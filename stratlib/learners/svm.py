"""Support vector machines on any kernel, solved by LIBSVM."""

from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.svm import SVC

from stratlib.inputs import as_examples, as_labels, check_number, check_width, classes_of
from stratlib.kernels import Kernel
from stratlib.kernels.prepared import Prepared
from stratlib.learners.base import KernelMachine, texts_of
from stratlib.parallel import progress, run_jobs
from stratlib.scores import true_signs

_NEAR = 1.2
_APPROXIMATIONS = (
    "approximate with NystroemFeatures or KernelPA(budget=...), or put a cheap level first in a "
    "StratifiedClassifier"
)


class KernelSVC(KernelMachine):
    """One SVM per class against the rest, on one Gram matrix.

    Parameters
    ----------
    kernel : a kernel from `stratlib.kernels`.
    C : the cost of a margin error.
    class_weight : None, "balanced" or a dict by label. It multiplies C for a class's own
        examples; "balanced" by negatives / positives (Morik et al. 1999).
    memory_mb : the most that the Gram matrix may take. A larger problem is refused at once.
    chunking : solve a larger problem exactly on a working set that fits `memory_mb`.
    tol : LIBSVM's tolerance.
    """

    def __init__(
        self,
        kernel: Kernel,
        C: float = 1.0,
        *,
        class_weight: Any = None,
        memory_mb: float = 2048,
        chunking: bool = False,
        tol: float = 1e-3,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.class_weight = class_weight
        self.memory_mb = memory_mb
        self.chunking = chunking
        self.tol = tol

    def _capacity(self) -> int:
        check_number("memory_mb", self.memory_mb)
        return int(np.sqrt(self.memory_mb * 2**20 / 8))

    @property
    def max_examples(self) -> float:
        """How many examples `fit` accepts."""
        return np.inf if self.chunking else self._capacity()

    def fit(self, X: Any, y: Any) -> Self:
        self._check_kernel()
        check_number("tol", self.tol)
        X = as_examples(X)
        y = as_labels(y, X.shape[0])
        if len(y) > self.max_examples:
            raise MemoryError(
                f"the Gram matrix of {len(y):,} examples needs {len(y) ** 2 / 2**17:,.0f} MB, but "
                f"memory_mb is {self.memory_mb:g}. Raise it, set chunking=True, {_APPROXIMATIONS}"
            )
        check_width(self, X, reset=True)
        self.classes_ = classes_of(y)
        signs = true_signs(y, self.classes_)
        costs = self._costs(signs, (signs > 0).sum(axis=0), len(y))
        problems = list(zip(signs.T, costs.T, strict=True))
        kernel = clone(self.kernel)
        examples = kernel.fit_prepare(X, y)
        if len(y) <= self._capacity():
            shared = kernel.gram(examples), self.tol
            solutions = list(run_jobs(_solve, shared, problems, "classes", where="here"))
        else:
            chunk = _WorkingSet(kernel, examples, self._capacity())
            solutions = [chunk.solve(p[0], p[1], self.tol) for p in progress(problems, "classes")]
        coefficients = np.array([alphas for alphas, _ in solutions])
        self.kernel_ = kernel
        self.support_ = np.flatnonzero(coefficients.any(axis=0))
        self.support_vectors_ = examples.take(self.support_)
        self.support_texts_ = texts_of(X)[self.support_]
        self.dual_coef_ = coefficients[:, self.support_]
        self.intercept_ = np.array([intercept for _, intercept in solutions])
        return self


def _solve(
    shared: tuple[np.ndarray, float], problem: tuple[np.ndarray, np.ndarray]
) -> tuple[np.ndarray, float]:
    """The signed α of every example, and the intercept."""
    (gram, tol), (signs, costs) = shared, problem
    weights = {-1: costs[signs < 0][0], 1: costs[signs > 0][0]}
    svm = SVC(kernel="precomputed", tol=tol, class_weight=weights, cache_size=100, random_state=0)
    with config_context(assume_finite=True):  # the kernel has checked
        svm.fit(gram, signs.astype(int))
    alphas = np.zeros(len(signs))
    alphas[svm.support_] = svm.dual_coef_[0]
    return alphas, svm.intercept_[0]


class _WorkingSet:
    """As many examples as fit in memory, with their Gram matrix.

    Violators replace examples that are not support vectors. That keeps the last solution
    feasible, so the dual objective rises each round until no example violates its margin.
    """

    def __init__(self, kernel: Kernel, examples: Prepared, size: int) -> None:
        self.kernel, self.examples = kernel, examples
        self.rows = np.random.default_rng(0).permutation(len(examples))[: max(size, 2)]
        self.gram = kernel.gram(examples.take(self.rows))

    def _replace(self, places: np.ndarray, rows: np.ndarray) -> None:
        self.rows[places] = rows
        arrivals, members = self.examples.take(rows), self.examples.take(self.rows)
        for new, columns, values in self.kernel.tiles(arrivals, members):
            self.gram[places[new], columns] = values
            self.gram[columns, places[new]] = values.T

    def solve(self, signs: np.ndarray, costs: np.ndarray, tol: float) -> tuple[np.ndarray, float]:
        for sign in (-1, 1):
            if sign not in signs[self.rows]:
                self._replace(np.array([0]), np.flatnonzero(signs == sign)[:1])
        margins = np.full(len(signs), np.inf)
        while True:
            alphas, intercept = _solve((self.gram, tol), (signs[self.rows], costs[self.rows]))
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
                outside = rows[margins[rows] < 1 - tol]
                if len(outside):
                    break
            if not len(outside):
                return np.bincount(self.rows, alphas, len(signs)), intercept
            free = np.flatnonzero(alphas == 0)
            if not len(free):
                needed = (len(self.rows) + len(outside)) ** 2 / 2**17
                raise MemoryError(
                    f"the support vectors alone fill memory_mb; about {needed:,.1f} MB would hold "
                    f"them. Raise it, {_APPROXIMATIONS}"
                )
            worst = outside[np.argsort(margins[outside])][: len(free)]
            self._replace(free[np.argsort(-margins[self.rows[free]])][: len(worst)], worst)
