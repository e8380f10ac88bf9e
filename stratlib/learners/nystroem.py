"""A low-rank feature map for any kernel."""

from numbers import Integral
from typing import Self

import numpy as np
from scipy.linalg import eigh
from sklearn.base import TransformerMixin, clone
from sklearn.utils import check_random_state

from stratlib._support.inputs import as_examples, check_number, check_width
from stratlib._support.types import Examples, Labels, Seed
from stratlib.kernels import Kernel
from stratlib.kernels.prepared import Prepared
from stratlib.learners.base import OnExamples


class NystroemFeatures(TransformerMixin, OnExamples):
    """Vectors whose dot products approximate the kernel (Williams and Seeger 2001).

    An example is compared with random landmarks, so its cost does not grow with the training
    set. Follow it with a linear classifier to make a level of a cascade.

    Parameters
    ----------
    kernel : Kernel
        From `stratlib.kernels`.
    n_components : int, default=500
        The number of landmarks, and the length of the vectors.
    random_state : int, default=0
        Seeds the choice of landmarks.

    Examples
    --------
    >>> from stratlib.kernels import SubsetTreeKernel
    >>> NystroemFeatures(SubsetTreeKernel(), 2).fit_transform(["(N a)", "(N b)", "(V c)"]).shape
    (3, 2)
    """

    kernel_: Kernel
    landmarks_: Prepared
    projection_: np.ndarray

    def __init__(self, kernel: Kernel, n_components: int = 500, *, random_state: Seed = 0) -> None:
        self.kernel = kernel
        self.n_components = n_components
        self.random_state = random_state

    def fit(self, X: Examples, y: Labels | None = None) -> Self:
        """Draw the landmarks."""
        self._fit(X, y)
        return self

    def fit_transform(self, X: Examples, y: Labels | None = None) -> np.ndarray:
        """`fit`, then `transform`, reading the examples once."""
        examples = self._fit(X, y)
        return self.kernel_.dot(examples, self.landmarks_, self.projection_)

    def transform(self, X: Examples) -> np.ndarray:
        """A vector for each example."""
        X = self._new_examples(X)
        return self.kernel_.dot(self.kernel_.prepare(X), self.landmarks_, self.projection_)

    def _fit(self, X: Examples, y: Labels | None) -> Prepared:
        check_number("n_components", self.n_components, kind=Integral)
        X = as_examples(X)
        if not X.shape[0]:
            raise ValueError("there are no examples to draw landmarks from")
        check_width(self, X, reset=True)
        rows = check_random_state(self.random_state).permutation(X.shape[0])[: self.n_components]
        self.kernel_ = clone(self.kernel)
        examples = self.kernel_.fit_prepare(X, y)
        self.landmarks_ = examples.take(rows)
        values, vectors = eigh(self.kernel_.gram(self.landmarks_), driver="evd")
        # Repeated landmarks give null directions, whose inverse would be noise.
        usable = values > max(values[-1], 0) * 1e-12
        self.projection_ = vectors * usable / np.sqrt(np.where(usable, values, 1))
        return examples
