"""Binary bags of words or characters, whose vocabulary can grow with a stream."""

from collections.abc import Iterable, Iterator
from numbers import Integral
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from stratlib._support.costs import spend
from stratlib._support.inputs import as_texts, check_choice, check_number
from stratlib.text.tokens import TextTransformer, tokenize, word_runs

_WORK_PER_CHARACTER = {"words": 0.1, "characters": 0.25}


class BagOfWords(TextTransformer):
    """Texts to sparse rows that mark which n-grams of length 1 to `ngrams` occur.

    A row has unit length when its unknown n-grams are counted too, so no value depends on the
    vocabulary. Columns are numbered in order of first occurrence, and `partial_fit` only adds
    to them.

    Parameters
    ----------
    ngrams : int
        The longest run of words or characters.
    analyzer : {"words", "characters"}
        Words include punctuation.
    lowercase : bool
        Whether to ignore case.

    Attributes
    ----------
    vocabulary_ : dict
        The column of each n-gram.

    Examples
    --------
    >>> BagOfWords().fit(["the cat"]).transform(["the big black dog"]).toarray()
    array([[0.5, 0. ]])
    """

    vocabulary_: dict[str, int]

    def __init__(self, ngrams: int = 1, analyzer: str = "words", lowercase: bool = True) -> None:
        self.ngrams = ngrams
        self.analyzer = analyzer
        self.lowercase = lowercase

    def fit(self, X: Iterable[str], y: object = None) -> Self:
        """Learn a new vocabulary."""
        self.fit_transform(X)
        return self

    def partial_fit(self, X: Iterable[str], y: object = None) -> Self:
        """Add the n-grams of these texts to the vocabulary."""
        self.partial_fit_transform(X)
        return self

    def fit_transform(self, X: Iterable[str], y: object = None) -> sparse.csr_matrix:
        """Learn a new vocabulary, and return the texts' rows."""
        return self._grow({}, X)

    def partial_fit_transform(self, X: Iterable[str], y: object = None) -> sparse.csr_matrix:
        """`partial_fit` and `transform` in one pass, whatever the size of the vocabulary."""
        return self._grow(getattr(self, "vocabulary_", {}), X)

    def _grow(self, vocabulary: dict[str, int], X: Iterable[str]) -> sparse.csr_matrix:
        columns, sizes = [], []
        for bag in self._bags(X):
            columns += sorted([vocabulary.setdefault(term, len(vocabulary)) for term in bag])
            sizes.append(len(bag))
        self.vocabulary_ = vocabulary
        return self._matrix(columns, sizes, sizes)

    def transform(self, X: Iterable[str]) -> sparse.csr_matrix:
        """A row for each text, and a column for each n-gram of the vocabulary."""
        if not hasattr(self, "vocabulary_"):  # the check alone takes as long as a short text
            check_is_fitted(self)
        vocabulary = self.vocabulary_
        columns, known, sizes = [], [], []
        for bag in self._bags(X):
            row = sorted([vocabulary[term] for term in bag if term in vocabulary])
            columns += row
            known.append(len(row))
            sizes.append(len(bag))
        return self._matrix(columns, known, sizes)

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """The n-gram of each column."""
        check_is_fitted(self)
        return np.array(list(self.vocabulary_), dtype=object)

    def _bags(self, X: Iterable[str]) -> Iterator[dict[str, None]]:
        """Each text's distinct n-grams, in order."""
        check_number("ngrams", self.ngrams, kind=Integral)
        check_choice("analyzer", self.analyzer, tuple(_WORK_PER_CHARACTER))
        texts = as_texts(X)
        price = _WORK_PER_CHARACTER[self.analyzer] * self.ngrams
        spend(work=len(texts) + price * sum(map(len, texts)))
        return (dict.fromkeys(self._terms(text)) for text in texts)

    def _terms(self, text: str) -> Iterable[str]:
        tokens = tokenize(text, self.lowercase)
        if self.analyzer == "characters":
            line = f" {' '.join(tokens)} " if tokens else ""
            lengths = range(1, min(self.ngrams, len(line)) + 1)
            return [line[start : start + n] for n in lengths for start in range(len(line) - n + 1)]
        return word_runs(tokens, self.ngrams)

    def _matrix(self, columns: list[int], known: list[int], sizes: list[int]) -> sparse.csr_matrix:
        values = np.repeat(1 / np.sqrt(np.maximum(sizes, 1)), known)
        starts = np.cumsum([0, *known], dtype=np.int32)
        shape = len(sizes), len(self.vocabulary_)
        return sparse.csr_matrix((values, np.array(columns, np.int32), starts), shape)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = True
        return tags
