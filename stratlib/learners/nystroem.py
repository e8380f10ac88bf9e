"""A low-rank feature map for any kernel."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.linalg import eigh
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from stratlib.inputs import as_examples, check_number, check_width, take
from stratlib.kernels import Kernel


class NystroemFeatures(TransformerMixin, BaseEstimator):
    """Vectors whose dot products approximate the kernel (Williams and Seeger 2001).

    An example is compared with `n_components` random landmarks, so its cost does not grow with
    the training set. Follow it with a linear classifier to make a level of a cascade.
    """

    def __init__(self, kernel: Kernel, n_components: int = 500, *, random_state: Any = 0) -> None:
        self.kernel = kernel
        self.n_components = n_components
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        check_number("n_components", self.n_components, kind=Integral)
        X = as_examples(X)
        if not X.shape[0]:
            raise ValueError("there are no examples to draw landmarks from")
        check_width(self, X, reset=True)
        rows = check_random_state(self.random_state).permutation(X.shape[0])[: self.n_components]
        self.kernel_ = clone(self.kernel).fit(X, y)
        self.landmarks_ = self.kernel_.prepare(take(X, rows))
        values, vectors = eigh(self.kernel_.gram(self.landmarks_), driver="evd")
        # Repeated landmarks give null directions, whose inverse would be noise.
        usable = values > max(values[-1], 0) * 1e-12
        self.projection_ = vectors * usable / np.sqrt(np.where(usable, values, 1))
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = as_examples(X)
        check_width(self, X, reset=False)
        return self.kernel_.dot(self.kernel_.prepare(X), self.landmarks_, self.projection_)
