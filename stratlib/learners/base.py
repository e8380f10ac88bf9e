"""What the learners share: one score per class against the rest, and a cost per class."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from stratlib._support.costs import price
from stratlib._support.inputs import as_examples, check_choice, check_number, check_width
from stratlib._support.parallel import on_threads
from stratlib._support.score_matrix import BestScoreWins, decisions
from stratlib._support.types import ClassWeight, Examples, Indexable
from stratlib.kernels import Kernel
from stratlib.kernels.prepared import Prepared
from stratlib.kernels.reuse import KeptValues

_UNNOTICED = 2000  # nominal microseconds


class OnExamples(BaseEstimator):
    """An estimator that takes texts, trees, DataFrames and dense or sparse vectors."""

    n_features_in_: int
    feature_names_in_: np.ndarray

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _new_examples(self, X: Examples) -> Indexable:
        check_is_fitted(self)
        examples = as_examples(X)
        check_width(self, examples, reset=False)
        return examples


class Learner(BestScoreWins, OnExamples):
    """With two classes there is one score, positive for the second; otherwise one per class."""

    C: float
    class_weight: ClassWeight
    classes_: np.ndarray

    def _scores(self, X: Indexable) -> np.ndarray:
        raise NotImplementedError

    def decision_function(self, X: Examples) -> np.ndarray:
        """A score for each class or, with two classes, one that favours the second."""
        return decisions(self._scores(self._new_examples(X)))

    def _costs(self, signs: np.ndarray, positives: np.ndarray, negatives: np.ndarray) -> np.ndarray:
        """C for each example and score, given how many examples lie on either side."""
        check_number("C", self.C)
        positive: np.ndarray = np.ones(1)
        negative = 1.0
        if isinstance(self.class_weight, Mapping):
            for label, weight in self.class_weight.items():
                check_choice("a key of class_weight", label, tuple(self.classes_.tolist()))
                check_number(f"class_weight[{label!r}]", weight)
            positive = np.array([self.class_weight.get(c, 1.0) for c in self.classes_.tolist()])
            if signs.shape[1] == 1:
                negative, positive = positive[0], positive[1:]
        elif self.class_weight == "balanced":
            positive = np.where(negatives, negatives, 1) / np.where(positives, positives, 1)
        elif self.class_weight is not None:
            raise ValueError(
                f"class_weight must be None, 'balanced' or a dict; got {self.class_weight!r}"
            )
        return float(self.C) * np.where(signs > 0, positive, negative)


class KernelMachine(OnExamples):
    """Scores are `kernel_(X, support_vectors_) @ dual_coef_.T + intercept_`."""

    kernel: Kernel
    kernel_: Kernel
    support_: np.ndarray
    support_vectors_: Prepared
    support_texts_: np.ndarray
    dual_coef_: np.ndarray
    intercept_: np.ndarray
    _kept = KeptValues()
    _by_class: tuple = (None,)  # the `support_` that `_split` last saw, and its result

    @contextmanager
    def reusing_values(self, for_new_examples: bool = False) -> Iterator[None]:
        """Within this block, this machine and its clones compute no kernel value twice."""
        if self._kept.is_open:
            yield
            return
        self._kept = KeptValues(True, for_new_examples)
        try:
            yield
        finally:
            self._kept.close()

    def __sklearn_clone__(self) -> Self:
        twin = super().__sklearn_clone__()
        if self._kept.is_open:
            twin._kept = self._kept
        return twin

    def _checked_kernel(self) -> Kernel:
        if not isinstance(self.kernel, Kernel):
            raise TypeError(f"kernel must come from stratlib.kernels, got {self.kernel!r}")
        return self.kernel

    def _scores(self, X: Indexable) -> np.ndarray:
        examples = self.kernel_.prepare(X)
        kernel, *sides = self._kept.recall(self.kernel_, examples, self.support_vectors_)
        return kernel.dot(*sides, self.dual_coef_.T) + self.intercept_

    def evaluations(self, asked: np.ndarray) -> np.ndarray:
        """The kernel values that `score_classes` computes for each example."""
        sizes, everyone = asked @ np.count_nonzero(self.dual_coef_, axis=1), len(self.support_)
        if not (fewer := sizes < everyone).any():
            return np.full(len(asked), everyone)
        # Going class by class saves values, but takes a call for each class. Nominal prices say
        # whether that pays. Threads halve a value's price, and few trees share fewer subtrees.
        on_trees = any(hasattr(own, "by_node") for own in self.kernel_._family())
        job, dearer = ("call on trees", 2) if on_trees else ("call on vectors", 1)
        indexing = price(job, items=0, size=1) * (asked.sum(axis=1) - 1)
        gains = (everyone - dearer * sizes) * self._split()[0] / 2 - indexing
        for apart in (fewer, fewer & (gains > 0)):
            if price(job, asked[apart].any(axis=0).sum()) - gains[apart].sum() < _UNNOTICED:
                return np.where(apart, sizes, everyone)
        return np.full(len(asked), everyone)

    def score_classes(self, X: Examples, asked: np.ndarray) -> np.ndarray:
        """The scores that `asked[example, class]` marks, from those classes' support vectors.

        Where that would take more values or more time, an example meets all of them once.
        """
        examples, weights = self.kernel_.prepare(self._new_examples(X)), self.dual_coef_
        scores, apart = np.zeros(asked.shape), self.evaluations(asked) < len(self.support_)
        if not apart.all():
            rest = examples.take(~apart)
            scores[~apart] = self.kernel_.dot(rest, self.support_vectors_, weights.T)

        def score_class(number: int) -> None:
            rows, alphas = apart & asked[:, number], weights[number][weights[number] != 0, None]
            sums = self.kernel_.dot(examples.take(rows), self._split()[1][number], alphas)
            scores[rows, number] = sums[:, 0]

        list(on_threads(score_class, np.flatnonzero(asked[apart].any(axis=0)).tolist(), "classes"))
        return scores + self.intercept_

    def _split(self) -> tuple[float, list[Prepared]]:
        """The price of a value, and each class's support vectors: kept, as they get indexed."""
        if self._by_class[0] is not self.support_:
            vectors = Prepared(self.support_vectors_.rows)
            block = self.kernel_._blocks(vectors.take(slice(32)))[0]
            own = [vectors.take(alphas != 0) for alphas in self.dual_coef_]
            self._by_class = self.support_, self.kernel_._work(block, block) / len(block) ** 2, own
        return self._by_class[1:]


def texts_of(X: Indexable) -> np.ndarray:
    """Each example's text, to show in explanations; empty where it has none."""
    if isinstance(X, pd.DataFrame):
        named = [name for name in ("text", "text_a", "text_b") if name in X]
        X = X[named].to_numpy(object) if named else X.select_dtypes(exclude="number").to_numpy()
    if X.dtype.kind not in "OU":
        return np.full(X.shape[0], "", dtype=object)
    rows = (row if isinstance(row, tuple | np.ndarray) else [row] for row in X)
    return np.array([" | ".join(t for t in row if isinstance(t, str)) for row in rows], object)
