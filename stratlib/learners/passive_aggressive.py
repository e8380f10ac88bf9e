"""Online learning with PA-I (Crammer et al. 2006), on weights or on support vectors."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.utils import check_random_state

from stratlib.inputs import (
    as_examples,
    as_labels,
    check_number,
    check_width,
    classes_of,
    forget_fit,
    stream_classes,
    take,
)
from stratlib.kernels import Kernel
from stratlib.kernels.features import apply_features, fit_features, grow_features
from stratlib.kernels.prepared import Prepared
from stratlib.kernels.vector import as_vectors
from stratlib.learners.base import KernelMachine, Learner, texts_of
from stratlib.learners.passive_aggressive_loops import kernel_pass, linear_pass
from stratlib.memory import one_call
from stratlib.parallel import progress
from stratlib.scores import decisions, true_signs

_BATCH = 512  # examples whose kernel values are computed together


class _PassiveAggressive(Learner):
    epochs: int
    shuffle: bool
    random_state: Any
    seen_: int
    positives_: np.ndarray

    def _learn(self, X: Any, y: np.ndarray, signs: np.ndarray, costs: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def passes(self, count: int) -> list[np.ndarray]:
        """The order in which each epoch of `fit` visits `count` examples."""
        check_number("epochs", self.epochs, kind=Integral)
        order = check_random_state(self.random_state).permutation if self.shuffle else np.arange
        return [order(count) for _ in range(self.epochs)]

    @one_call()
    def fit(self, X: Any, y: Any) -> Self:
        """Forget, then make `epochs` passes of `partial_fit`."""
        X = as_examples(X)
        y = as_labels(y, X.shape[0])
        classes, passes = classes_of(y), self.passes(len(y))
        forget_fit(self)
        for order in passes:
            self._step(take(X, order) if self.shuffle else X, y[order], classes)
        self._finish(np.concatenate(passes))
        return self

    def _finish(self, stream: np.ndarray) -> None:
        pass

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Learn from each example in turn. The first call fixes the classes."""
        self.score_then_learn(X, y, classes)
        return self

    def score_then_learn(self, X: Any, y: Any, classes: Any = None) -> np.ndarray:
        """`partial_fit`, returning each example's scores from just before it was learnt."""
        X = as_examples(X)
        y = as_labels(y, X.shape[0])
        return decisions(self._step(X, y, stream_classes(self, y, classes)))

    def _step(self, X: Any, y: np.ndarray, classes: np.ndarray) -> np.ndarray:
        first = not hasattr(self, "seen_")
        check_width(self, X, reset=first)
        self.classes_ = classes
        signs = true_signs(y, classes)
        if not len(y):
            return signs
        seen = np.arange(1, len(y) + 1) + (0 if first else self.seen_)
        positives = np.cumsum(signs > 0, axis=0) + (0 if first else self.positives_)
        scores = self._learn(X, y, signs, self._costs(signs, positives, seen[:, None]))
        self.seen_, self.positives_ = int(seen[-1]), positives[-1].copy()
        return scores

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "seen_")


class LinearPA(_PassiveAggressive):
    """PA-I with a weight vector per class: when y·p < 1, add y·min(C, (1 − y·p) / |x|²)·x.

    Parameters
    ----------
    C : the largest step.
    features : a transformer for raw examples, such as `BagOfWords()`, whose vocabulary then
        grows with the stream.
    class_weight : as in `KernelSVC`; "balanced" uses the counts so far.
    epochs, shuffle, random_state : the passes that `fit` makes.
    """

    features_: Any

    def __init__(
        self,
        C: float = 1.0,
        features: Any = None,
        *,
        class_weight: Any = None,
        epochs: int = 1,
        shuffle: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.C = C
        self.features = features
        self.class_weight = class_weight
        self.epochs = epochs
        self.shuffle = shuffle
        self.random_state = random_state

    def _learn(self, X: Any, y: np.ndarray, signs: np.ndarray, costs: np.ndarray) -> np.ndarray:
        if hasattr(self, "seen_"):
            X = as_vectors(grow_features(self.features_, X))
        else:
            self.features_, X = fit_features(self.features, X, y)
            X = as_vectors(X)
            self.coef_ = np.zeros((signs.shape[1], 0))
        weights = np.zeros((max(X.shape[1], self.coef_.shape[1]), signs.shape[1]))
        weights[: self.coef_.shape[1]] = self.coef_.T
        if sparse.issparse(X):
            X = X if X.has_canonical_format else X.tocoo().tocsr()
            rows = X.data, X.indices, X.indptr
        else:
            rows = X.ravel(), None, np.arange(len(X) + 1) * X.shape[1]
        scores = linear_pass(*rows, signs, costs, weights)
        self.coef_ = weights.T
        return scores

    def _scores(self, X: Any) -> np.ndarray:
        return as_vectors(apply_features(self.features_, X)) @ self.coef_.T


class KernelPA(_PassiveAggressive, KernelMachine):
    """PA-I on a kernel: when y·p < 1, keep x with α = y·min(C, (1 − y·p) / K(x, x)).

    Parameters
    ----------
    kernel : a kernel from `stratlib.kernels`.
    budget : the most support vectors to keep. Past it, the one that the newcomer can best stand
        in for is merged into the newcomer, as in Wang and Vucetic's (2010) simple budget PA.
    C, class_weight, epochs, shuffle, random_state : as in `LinearPA`.
    """

    def __init__(
        self,
        kernel: Kernel,
        C: float = 1.0,
        budget: int | None = None,
        *,
        class_weight: Any = None,
        epochs: int = 1,
        shuffle: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.budget = budget
        self.class_weight = class_weight
        self.epochs = epochs
        self.shuffle = shuffle
        self.random_state = random_state

    def _learn(self, X: Any, y: np.ndarray, signs: np.ndarray, costs: np.ndarray) -> np.ndarray:
        self._check_kernel()
        if self.budget is not None:
            check_number("budget", self.budget, kind=Integral)
        seen = getattr(self, "seen_", 0)
        if not seen:
            self.kernel_ = clone(self.kernel)
        examples, texts = self.kernel_.fit_prepare(X, y, grow=True), texts_of(X)
        if not seen:
            self.support_, self.support_texts_ = np.empty(0, int), texts[:0]
            self.support_vectors_, self.support_norms_ = examples.take(slice(0)), np.empty(0)
            self.dual_coef_ = np.empty((signs.shape[1], 0))
            self.intercept_ = np.zeros(signs.shape[1])
        scores, positions = np.empty_like(signs), seen + np.arange(len(y))
        for start in progress(range(0, len(y), _BATCH), "examples"):
            rows = slice(start, start + _BATCH)
            scores[rows] = self._learn_batch(
                examples.take(rows), texts[rows], positions[rows], signs[rows], costs[rows]
            )
        return scores

    def _learn_batch(
        self,
        batch: Prepared,
        texts: np.ndarray,
        positions: np.ndarray,
        signs: np.ndarray,
        costs: np.ndarray,
    ) -> np.ndarray:
        stored = len(self.support_)
        within = self.kernel_.gram(batch)
        gram = np.hstack([self.kernel_.gram(batch, self.support_vectors_), within])
        norms = np.concatenate([self.support_norms_, within.diagonal()])
        alphas = np.hstack([self.dual_coef_, np.zeros(signs.shape[::-1])]).copy(order="C")
        kept = np.arange(len(norms)) < stored
        scores = kernel_pass(gram, norms, signs, costs, self.budget or len(norms), alphas, kept)
        if not kept[:stored].all():
            self.support_vectors_ = self.support_vectors_.take(kept[:stored])
        if kept[stored:].any():
            self.support_vectors_.extend(
                batch if kept[stored:].all() else batch.take(kept[stored:])
            )
        self.support_ = np.concatenate([self.support_, positions])[kept]
        self.support_texts_ = np.concatenate([self.support_texts_, texts])[kept]
        self.support_norms_, self.dual_coef_ = norms[kept], alphas[:, kept]
        return scores

    def _finish(self, stream: np.ndarray) -> None:
        """Make `support_` rows of X, and store an example once however many epochs added it."""
        self.support_ = stream[self.support_]
        if self.epochs > 1:
            self.support_, first, which = np.unique(self.support_, True, True)
            self.support_vectors_ = self.support_vectors_.take(first)
            self.support_texts_ = self.support_texts_[first]
            self.support_norms_ = self.support_norms_[first]
            self.dual_coef_ = np.array([np.bincount(which, row) for row in self.dual_coef_])
