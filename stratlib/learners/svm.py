"""Support vector machines on any kernel, solved by LIBSVM."""

from typing import Self

import numpy as np
from scipy import sparse
from sklearn.base import RegressorMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_consistent_length, column_or_1d

from stratlib._support.inputs import (
    as_examples,
    as_labels,
    as_weights,
    check_number,
    check_width,
    classes_of,
    take,
)
from stratlib._support.parallel import on_threads, progress
from stratlib._support.score_matrix import true_signs
from stratlib._support.types import ClassWeight, Examples, Indexable, Labels
from stratlib.kernels import Kernel
from stratlib.kernels.prepared import Prepared
from stratlib.learners.base import KernelMachine, Learner, texts_of
from stratlib.learners.libsvm import Solution, regress, round_for_libsvm, separate
from stratlib.learners.working_set import APPROXIMATIONS, WorkingSet


class _SupportVectorMachine(KernelMachine):
    memory_mb: float
    tol: float
    _way_out = "Raise it, or approximate with NystroemFeatures and a linear model"

    def _capacity(self) -> int:
        check_number("memory_mb", self.memory_mb)
        return int(np.sqrt(self.memory_mb * 2**20 / 8))

    @property
    def max_examples(self) -> float:
        """How many examples `fit` accepts."""
        return self._capacity()

    def _fit(
        self,
        X: Indexable,
        y: np.ndarray,
        sample_weight: Labels | None,
        learns_from: np.ndarray | None = None,
    ) -> Self:
        check_number("tol", self.tol)
        kernel, weights = clone(self._checked_kernel()), as_weights(sample_weight, len(y))
        weights = np.ones(len(y)) if weights is None else weights
        rows = np.flatnonzero(weights)
        if len(rows) > self.max_examples:
            raise MemoryError(
                f"the Gram matrix of {len(rows):,} examples needs {len(rows) ** 2 / 2**17:,.0f} "
                f"MB, but memory_mb is {self.memory_mb:g}. {self._way_out}"
            )
        check_width(self, X, reset=True)
        if len(rows) < len(y):
            X, y, weights = take(X, rows), y[rows], weights[rows]
        examples = kernel.fit_prepare(X, y)
        weights = weights[:, None] * (1 if learns_from is None else learns_from[rows])
        solutions = self._solve(kernel, examples, y, weights)
        coefficients = np.array([alphas for alphas, _ in solutions])
        support = np.flatnonzero(coefficients.any(axis=0))
        self.kernel_, self.support_ = kernel, rows[support]
        self.support_vectors_ = examples.take(support)
        self.support_texts_ = texts_of(take(X, support))
        self.dual_coef_ = coefficients[:, support]
        self.intercept_ = np.array([intercept for _, intercept in solutions])
        return self

    def _solve(
        self, kernel: Kernel, examples: Prepared, y: np.ndarray, weights: np.ndarray
    ) -> list[Solution]:
        """`weights` has one column, or one for each score."""
        raise NotImplementedError

    def _gram(self, kernel: Kernel, examples: Prepared) -> np.ndarray:
        # The copy that a search keeps for later fits shares memory_mb with this matrix.
        room = self.memory_mb * 2**20 - 8 * len(examples) ** 2
        self._kept.remember(kernel, examples, np.float32, room)
        kernel, examples = self._kept.recall(kernel, examples)
        return round_for_libsvm(kernel.gram(examples))


class KernelSVC(_SupportVectorMachine, Learner):
    """One SVM for each class against the rest, on one Gram matrix.

    Parameters
    ----------
    kernel : Kernel
        From `stratlib.kernels`.
    C : float, default=1.0
        The cost of a margin error.
    class_weight : "balanced" or dict by label, optional
        It multiplies C for a class's own examples; "balanced" by negatives / positives
        (Morik et al. 1999).
    memory_mb : float, default=2048
        The most that the Gram matrix may take. A larger problem is refused at once.
    chunking : bool, default=False
        Solve a larger problem exactly, on a working set that fits `memory_mb`.
    tol : float, default=1e-3
        LIBSVM's tolerance.

    Attributes
    ----------
    classes_ : ndarray
        The labels or, after an indicator matrix, its columns' numbers.
    support_ : ndarray
        The rows of X that are support vectors.
    dual_coef_, intercept_ : ndarray
        For each score, the signed weight of each support vector, and the constant.

    Examples
    --------
    >>> from stratlib.kernels import SubsetTreeKernel
    >>> trees = ["(S (WH who) (V is))", "(S (WH where) (V is))"]
    >>> model = KernelSVC(SubsetTreeKernel()).fit(trees, ["person", "place"])
    >>> model.predict(["(S (WH who) (V was))"]).tolist()
    ['person']
    """

    multilabel_: bool
    _way_out = f"Raise it, set chunking=True, {APPROXIMATIONS}"

    def __init__(
        self,
        kernel: Kernel,
        C: float = 1.0,
        *,
        class_weight: ClassWeight = None,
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

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    @property
    def max_examples(self) -> float:
        """How many examples `fit` accepts."""
        return np.inf if self.chunking else self._capacity()

    def fit(
        self,
        X: Examples,
        y: Labels,
        sample_weight: Labels | None = None,
        *,
        learns_from: np.ndarray | None = None,
    ) -> Self:
        """Learn from a label for each example, or from a 0/1 matrix with a column for each label.

        An example's weight multiplies its C. A cascade may say in `learns_from[example, class]`
        which examples each class's SVM learns from.
        """
        X, indicators = as_examples(X), _as_indicators(y)
        labels = as_labels(y, X.shape[0]) if indicators is None else indicators
        check_consistent_length(X, labels)
        self.multilabel_ = indicators is not None
        self.classes_ = np.arange(labels.shape[1]) if self.multilabel_ else classes_of(labels)
        return self._fit(X, labels, sample_weight, learns_from)

    def _solve(
        self, kernel: Kernel, examples: Prepared, y: np.ndarray, weights: np.ndarray
    ) -> list[Solution]:
        signs = 2.0 * y - 1 if self.multilabel_ else true_signs(y, self.classes_)
        positives, negatives = ((weights * (signs == side)).sum(axis=0) for side in (1, -1))
        costs = self._costs(signs, positives, negatives) * weights
        problems = list(zip(signs.T, costs.T, strict=True))
        if len(y) > self._capacity():
            chunk = WorkingSet(kernel, examples, self._capacity())
            return [chunk.solve(own, C, self.tol) for own, C in progress(problems, "classes")]
        gram = self._gram(kernel, examples)
        return list(on_threads(lambda own: separate(gram, *own, self.tol), problems, "classes"))


def _as_indicators(y: Labels | None) -> np.ndarray | None:
    """A 0/1 matrix of several labels, or None if there is one label for each example."""
    if sparse.issparse(y):
        y = sparse.csr_array(y).toarray()
    cells = np.asarray(y, None if hasattr(y, "dtype") else object)
    several = cells.ndim == 2 and cells.shape[1] > 1
    if several and np.isin(cells, (0, 1)).all():
        return cells.astype(int)
    if several or any(isinstance(cell, list | tuple | set) for cell in cells.flat[:1]):
        raise ValueError(
            "several labels for an example go in a matrix of 0 and 1, with a column for each "
            "label: scikit-learn's MultiLabelBinarizer makes one"
        )
    return None


class KernelSVR(RegressorMixin, _SupportVectorMachine):
    """Support vector regression: errors of up to `epsilon` cost nothing.

    Parameters
    ----------
    kernel : Kernel
        From `stratlib.kernels`.
    C : float, default=1.0
        The cost of each unit of error beyond `epsilon`.
    epsilon : float, default=0.1
        In the units of the target.
    memory_mb : float, default=2048
        The most that the Gram matrix may take. A larger problem is refused at once.
    tol : float, default=1e-3
        LIBSVM's tolerance.

    Examples
    --------
    >>> from stratlib.kernels import LinearKernel
    >>> model = KernelSVR(LinearKernel(), C=10, epsilon=0).fit([[0], [1], [2]], [1, 3, 5])
    >>> model.predict([[3]]).round(1)
    array([7.])
    """

    def __init__(
        self,
        kernel: Kernel,
        C: float = 1.0,
        epsilon: float = 0.1,
        *,
        memory_mb: float = 2048,
        tol: float = 1e-3,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.epsilon = epsilon
        self.memory_mb = memory_mb
        self.tol = tol

    def fit(self, X: Examples, y: Labels, sample_weight: Labels | None = None) -> Self:
        """Learn from a number for each example. An example's weight multiplies its C."""
        check_number("C", self.C)
        check_number("epsilon", self.epsilon, at_least=0)
        targets = column_or_1d(y, warn=True)
        X, targets = (
            as_examples(X),
            check_array(targets, ensure_2d=False, dtype=float, input_name="y"),
        )
        check_consistent_length(X, targets)
        return self._fit(X, targets, sample_weight)

    def predict(self, X: Examples) -> np.ndarray:
        """The number for each example."""
        return self._scores(self._new_examples(X))[:, 0]

    def _solve(
        self, kernel: Kernel, examples: Prepared, y: np.ndarray, weights: np.ndarray
    ) -> list[Solution]:
        gram = self._gram(kernel, examples)
        return [regress(gram, y, self.C * weights[:, 0], self.epsilon, self.tol)]
