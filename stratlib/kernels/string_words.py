"""The word kernel, the baseline that string kernels are measured against."""

from typing import Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.utils.validation import check_is_fitted

from stratlib._support.inputs import as_texts
from stratlib._support.types import Examples
from stratlib.kernels.vector import LinearKernel


class WeightedWords(TransformerMixin, BaseEstimator):
    """Texts to sparse rows of log(1 + tf) · log(N / df), over the lowercased words seen in `fit`.

    `TfidfVectorizer` cannot give this weighting: it adds 1 to both logarithms.
    """

    counter_: CountVectorizer
    idf_: np.ndarray

    def fit(self, X: Examples, y: object = None) -> Self:
        self.counter_ = CountVectorizer(token_pattern=r"\w+")
        counts = self.counter_.fit_transform(as_texts(X))
        self.idf_ = np.log(counts.shape[0] / np.bincount(counts.indices))
        return self

    def transform(self, X: Examples) -> sparse.csr_array:
        check_is_fitted(self)
        return sparse.csr_array(self.counter_.transform(as_texts(X)).log1p().multiply(self.idf_))


def word_kernel() -> LinearKernel:
    """The cosine between texts' `WeightedWords`, as in Lodhi et al. (2002)."""
    return LinearKernel(normalize=True, features=WeightedWords())
