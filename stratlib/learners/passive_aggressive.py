"""Online learning with PA-I (Crammer et al. 2006): what its two forms share.

After T examples, the mean of the T models along the stream is the last model less `lag_ / T`,
where `lag_` sums each update times the number of examples before it. So averaging costs a step
no more than its own update.
"""

from numbers import Integral
from typing import Self

import numpy as np
from sklearn.utils import check_random_state

from stratlib._support.compiled import compiled
from stratlib._support.inputs import (
    as_examples,
    as_labels,
    as_weights,
    check_number,
    check_width,
    classes_of,
    forget_fit,
    stream_classes,
    take,
)
from stratlib._support.memory import one_call
from stratlib._support.score_matrix import decisions, true_signs
from stratlib._support.types import Examples, Indexable, Labels, Seed
from stratlib.learners.base import Learner


@compiled()
def step_size(sign: float, score: float, norm: float, cost: float) -> float:
    """y min(C, loss / |x|²): the least that mends the hinge loss, up to the cost."""
    loss = 1 - sign * score
    # A repeat of an example just learnt has no loss but for rounding, and must not be stored.
    return sign * min(cost, loss / norm) if loss > 1e-12 and norm > 0 else 0.0


class PassiveAggressive(Learner):
    """A subclass keeps the model, and defines `for_stream` and `_learn`."""

    average: bool | None
    epochs: int
    shuffle: bool
    random_state: Seed
    seen_: int
    positives_: np.ndarray
    lag_: np.ndarray

    def for_stream(self) -> Self:
        """A copy whose fitted transformers stay so. One that a stream cannot fit is refused."""
        raise NotImplementedError

    def _learn(
        self, source: Self, X: Indexable, y: np.ndarray, signs: np.ndarray, costs: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each example's scores before its update, by the model and by `lag_`.

        The first batch takes its transformers from `source`.
        """
        raise NotImplementedError

    def _finish(self, stream: np.ndarray) -> None:
        """`stream` holds the row of X at each step of `fit`."""

    def passes(self, count: int) -> list[np.ndarray]:
        """The order in which each epoch of `fit` visits `count` examples."""
        check_number("epochs", self.epochs, kind=Integral)
        order = check_random_state(self.random_state).permutation if self.shuffle else np.arange
        return [order(count) for _ in range(self.epochs)]

    @one_call()
    def fit(self, X: Examples, y: Labels, sample_weight: Labels | None = None) -> Self:
        """Forget, then make `epochs` passes. An example's weight multiplies its C."""
        X = as_examples(X)
        y = as_labels(y, X.shape[0])
        classes, weights = classes_of(y), as_weights(sample_weight, len(y))
        passes = self.passes(len(y))
        forget_fit(self)
        for order in passes:
            own_weights = None if weights is None else weights[order]
            self.score_then_learn(take(X, order), y[order], classes, own_weights, complete=True)
        self._finish(np.concatenate(passes))
        return self

    def partial_fit(
        self,
        X: Examples,
        y: Labels,
        classes: Labels | None = None,
        sample_weight: Labels | None = None,
    ) -> Self:
        """Learn from each example in turn. The first call fixes the classes."""
        self.score_then_learn(X, y, classes, sample_weight)
        return self

    def score_then_learn(
        self,
        X: Examples,
        y: Labels,
        classes: Labels | None = None,
        sample_weight: Labels | None = None,
        complete: bool = False,
    ) -> np.ndarray:
        """`partial_fit`, returning each example's scores from just before it was learnt.

        `complete` says that a first batch is the whole training set, and so may fit transformers.
        """
        X = as_examples(X)
        y = as_labels(y, X.shape[0])
        weights = as_weights(sample_weight, len(y), may_vanish=True)
        seen = getattr(self, "seen_", 0)
        source = self if seen or complete else self.for_stream()
        check_width(self, X, reset=not seen)
        self.classes_ = stream_classes(self, y, classes)
        signs = true_signs(y, self.classes_)
        if not len(y):
            return decisions(signs)
        before = seen + np.arange(len(y))[:, None]
        positives = np.cumsum(signs > 0, axis=0) + (self.positives_ if seen else 0)
        costs = self._costs(signs, positives, before + 1 - positives)
        if weights is not None:
            costs *= weights[:, None]
        scores, lags = self._learn(source, X, y, signs, costs)
        self.seen_, self.positives_ = seen + len(y), positives[-1].copy()
        return decisions(scores - lags / np.maximum(before, 1) if self._averages else scores)

    @property
    def _averages(self) -> bool:
        return bool(self.average)

    def _averaged(self, last: np.ndarray, lag: np.ndarray) -> np.ndarray:
        return last - lag / self.seen_ if self._averages else last

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "seen_")
