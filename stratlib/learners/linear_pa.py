"""Passive-aggressive learning of a weight for each feature and class."""

from copy import copy
from typing import Self

import numpy as np

from stratlib._support.compiled import compiled
from stratlib._support.types import ClassWeight, Features, Indexable, Seed
from stratlib.kernels.features import apply_features, fit_features, for_stream, grow_features
from stratlib.kernels.vector import as_vectors
from stratlib.learners.passive_aggressive import PassiveAggressive, step_size


class LinearPA(PassiveAggressive):
    """PA-I with a weight vector per class: when y·p < 1, add y·min(C, (1 − y·p) / ‖x‖²)·x.

    Parameters
    ----------
    C : float, default=1.0
        The largest step.
    features : transformer, optional
        For raw examples. The vocabulary of `BagOfWords()` grows with the stream. `partial_fit`
        keeps a transformer that was fitted beforehand, and refuses any other that must learn.
    average : bool, default=True
        Predict with the mean of the models along the stream, and not with the last. The mean is
        more accurate, and depends much less on the order.
    class_weight : "balanced" or dict by label, optional
        As in `KernelSVC`; "balanced" uses the counts so far.
    epochs : int, default=1
        The passes that `fit` makes.
    shuffle : bool, default=True
        Whether each of them is in random order.
    random_state : int, default=0
        Seeds those orders.

    Attributes
    ----------
    coef_ : ndarray
        The weights that predict, a row for each score.

    Examples
    --------
    >>> from stratlib.text import BagOfWords
    >>> model = LinearPA(features=BagOfWords()).fit(["good film", "bad film"], ["pos", "neg"])
    >>> model.partial_fit(["dull"], ["neg"]).predict(["good", "dull"]).tolist()
    ['pos', 'neg']
    """

    is_linear = True  # so a cascade prices it by its features alone
    features_: Features
    width_: int
    weights_: np.ndarray  # like `lag_`, a row for each feature, and rows to spare

    def __init__(
        self,
        C: float = 1.0,
        features: Features = None,
        *,
        average: bool = True,
        class_weight: ClassWeight = None,
        epochs: int = 1,
        shuffle: bool = True,
        random_state: Seed = 0,
    ) -> None:
        self.C = C
        self.features = features
        self.average = average
        self.class_weight = class_weight
        self.epochs = epochs
        self.shuffle = shuffle
        self.random_state = random_state

    @property
    def coef_(self) -> np.ndarray:
        return self._averaged(self.weights_[: self.width_], self.lag_[: self.width_]).T

    def for_stream(self) -> Self:
        """A copy whose fitted transformers stay so. One that a stream cannot fit is refused."""
        return copy(self).set_params(features=for_stream(self.features))

    def _learn(
        self, source: Self, X: Indexable, y: np.ndarray, signs: np.ndarray, costs: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        seen = getattr(self, "seen_", 0)
        if seen:
            vectors = as_vectors(grow_features(self.features_, X))
        else:
            self.features_, transformed = fit_features(source.features, X, y)
            vectors = as_vectors(transformed)
            self.weights_ = self.lag_ = np.zeros((0, signs.shape[1]))
        self.width_ = vectors.shape[1]
        if self.width_ > len(self.weights_):
            # Room for a quarter more, so that a growing vocabulary is seldom copied.
            more = max(self.width_ - len(self.weights_), len(self.weights_) // 4)
            self.weights_ = np.pad(self.weights_, [(0, more), (0, 0)])
            self.lag_ = np.pad(self.lag_, [(0, more), (0, 0)])
        if isinstance(vectors, np.ndarray):
            rows = vectors.ravel(), None, np.arange(len(vectors) + 1) * self.width_
        else:
            summed = vectors if vectors.has_canonical_format else vectors.tocoo().tocsr()
            rows = summed.data, summed.indices, summed.indptr
        found = np.zeros_like(signs), np.zeros_like(signs)
        _linear_pass(*rows, signs, costs, seen, self.weights_, self.lag_, found)
        return found

    def _scores(self, X: Indexable) -> np.ndarray:
        vectors, used = as_vectors(apply_features(self.features_, X)), slice(self.width_)
        return self._averaged(vectors @ self.weights_[used], vectors @ self.lag_[used])


@compiled()
def _linear_pass(
    values: np.ndarray,
    features: np.ndarray | None,
    starts: np.ndarray,
    signs: np.ndarray,
    costs: np.ndarray,
    seen: int,
    weights: np.ndarray,
    lag: np.ndarray,
    found: tuple[np.ndarray, np.ndarray],
) -> None:
    """Learn in place from rows in CSR form or, with no `features`, from dense ones."""
    (scores, lags), classes = found, signs.shape[1]
    for t in range(len(signs)):
        norm = 0.0
        for i in range(starts[t], starts[t + 1]):
            feature = i - starts[t] if features is None else features[i]
            norm += values[i] ** 2
            for c in range(classes):
                scores[t, c] += values[i] * weights[feature, c]
                lags[t, c] += values[i] * lag[feature, c]
        for c in range(classes):
            alpha = step_size(signs[t, c], scores[t, c], norm, costs[t, c])
            if alpha:
                for i in range(starts[t], starts[t + 1]):
                    feature = i - starts[t] if features is None else features[i]
                    weights[feature, c] += alpha * values[i]
                    lag[feature, c] += (seen + t) * alpha * values[i]
