"""How far apart the vectors of two texts are."""

from typing import Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from stratlib._support.pair_inputs import Pairs, as_text_pairs
from stratlib.text.tokens import TextTransformer


class PairDistance(TextTransformer):
    """Pairs of texts to the dot product of their vectors, and the distance in each dimension.

    Parameters
    ----------
    vectors : transformer
        Turns a text into a dense vector, as `SentenceEmbeddings` and `AdditiveVectors` do.

    Attributes
    ----------
    vectors_ : transformer
        A copy, fitted on the texts of both sides.

    Examples
    --------
    >>> from stratlib.text import LexiconScores
    >>> distance = PairDistance(LexiconScores({"good": 1}))
    >>> distance.fit_transform([("good", "fine")])[0, :3]
    array([0., 1., 0.])
    """

    vectors_: TextTransformer

    def __init__(self, vectors: TextTransformer) -> None:
        self.vectors = vectors

    def fit(self, X: Pairs, y: object = None) -> Self:
        """Fit the transformer."""
        firsts, seconds = as_text_pairs(X)
        self.vectors_ = clone(self.vectors).fit(firsts + seconds)
        return self

    def transform(self, X: Pairs) -> np.ndarray:
        """A row for each pair, one longer than a text's vector."""
        check_is_fitted(self)
        firsts, seconds = as_text_pairs(X)
        first, second = np.split(self.vectors_.transform(firsts + seconds), 2)
        return np.column_stack([(first * second).sum(axis=1), np.abs(first - second)])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = True
        return tags
