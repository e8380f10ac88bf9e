"""Looking words up in a word space, and texts as sums of their words' vectors."""

from copy import copy
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy import sparse

from stratlib.costs import spend
from stratlib.inputs import as_texts
from stratlib.text.inflection import base_forms
from stratlib.text.tokens import TextTransformer, tokenize

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

_TAG_SUFFIXES = [f"::{letter}" for letter in "nvjrwdipcmtefulsx"]


def word_row(space: "KeyedVectors", key: str) -> int:
    """The row of `lemma::p` in the space, else that of `lemma`, else -1."""
    rows = space.key_to_index
    return rows[key] if key in rows else rows.get(key.rpartition("::")[0] or key, -1)


class SharesSpace:
    """Clones of an estimator share its `space`, which scikit-learn would copy for each fold.

    List it before `BaseEstimator` among the bases.
    """

    space: Any

    def _check_space(self) -> None:
        if not hasattr(self.space, "key_to_index"):
            raise TypeError(f"space must be gensim KeyedVectors, got {type(self.space).__name__}")

    def __sklearn_clone__(self) -> Self:
        without_space = copy(self)
        without_space.space = None
        twin = super(SharesSpace, without_space).__sklearn_clone__()  # type: ignore[misc]
        twin.space = self.space
        return twin


class AdditiveVectors(SharesSpace, TextTransformer):
    """Texts to the sum of their words' vectors, at unit length; zeros if no word is known.

    No tagger runs. A word is looked up in lowercase, as written, then without its English
    inflection; failing those, as `word::p` under the tag that comes first in the space.
    """

    def __init__(self, space: "KeyedVectors") -> None:
        self.space = space

    def transform(self, X: Any) -> np.ndarray:
        self._check_space()
        texts = as_texts(X)
        spend(work=3 * len(texts) + 0.2 * sum(map(len, texts)))
        words: dict[str, int] = {}
        columns, starts = [], [0]
        for text in texts:
            columns += [words.setdefault(word, len(words)) for word in tokenize(text, False)]
            starts.append(len(columns))
        rows = np.array([self._row(word) for word in words], dtype=int)
        vectors = np.zeros((len(rows), self.space.vector_size))
        vectors[rows >= 0] = self.space.vectors[rows[rows >= 0]]
        counts = sparse.csr_array((np.ones(len(columns)), columns, starts), (len(texts), len(rows)))
        sums = counts @ vectors
        lengths = np.linalg.norm(sums, axis=1, keepdims=True)
        return np.divide(sums, lengths, out=sums, where=lengths > 0)

    def _row(self, word: str) -> int:
        rows, lower = self.space.key_to_index, word.lower()
        if lower in rows:
            return rows[lower]
        forms = [lower, word, *(base for base, _ in base_forms(lower))]
        for form in forms:
            if form in rows:
                return rows[form]
        for form in forms:
            if tagged := [rows[key] for tag in _TAG_SUFFIXES if (key := form + tag) in rows]:
                return min(tagged)
        return -1
