"""Bags of words or characters: binary ones that can grow with a stream, and tf-idf."""

from collections.abc import Iterable
from numbers import Integral
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from stratlib._support.costs import spend_on_texts
from stratlib._support.inputs import as_texts, check_choice, check_number
from stratlib.text.tokens import TextTransformer, count_terms, tokenize, word_runs


class _Bag(TextTransformer):
    """A column for each n-gram of a vocabulary."""

    ngrams: int
    analyzer: str
    vocabulary_: dict[str, int]
    _learns = True

    def fit(self, X: Iterable[str], y: object = None) -> Self:
        """Learn a new vocabulary."""
        self.fit_transform(X)
        return self

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """The n-gram of each column."""
        check_is_fitted(self)
        return np.array(list(self.vocabulary_), dtype=object)

    def _texts(self, X: Iterable[str], kind: str) -> list[str]:
        check_number("ngrams", self.ngrams, kind=Integral)
        check_choice("analyzer", self.analyzer, ("words", "characters"))
        texts = as_texts(X)
        spend_on_texts(f"{kind} of {self.analyzer}", texts, self.ngrams)
        return texts


class BagOfWords(_Bag):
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

    def __init__(self, ngrams: int = 1, analyzer: str = "words", lowercase: bool = True) -> None:
        self.ngrams = ngrams
        self.analyzer = analyzer
        self.lowercase = lowercase

    def partial_fit(self, X: Iterable[str], y: object = None) -> Self:
        """Add the n-grams of these texts to the vocabulary."""
        self.partial_fit_transform(X)
        return self

    def fit_transform(self, X: Iterable[str], y: object = None) -> sparse.csr_matrix:
        """Learn a new vocabulary, and return the texts' rows."""
        return self._rows(X, {}, grow=True)

    def partial_fit_transform(self, X: Iterable[str], y: object = None) -> sparse.csr_matrix:
        """`partial_fit` and `transform` in one pass, whatever the size of the vocabulary."""
        return self._rows(X, getattr(self, "vocabulary_", {}), grow=True)

    def transform(self, X: Iterable[str]) -> sparse.csr_matrix:
        """A row for each text, and a column for each n-gram of the vocabulary."""
        if not hasattr(self, "vocabulary_"):  # the check alone takes as long as a short text
            check_is_fitted(self)
        return self._rows(X, self.vocabulary_, grow=False)

    def _rows(self, X: Iterable[str], vocabulary: dict[str, int], grow: bool) -> sparse.csr_matrix:
        settings = "bag", self.ngrams, self.analyzer, self.lowercase
        rows, sizes = count_terms(self._texts(X, "bag"), self._terms, settings, vocabulary, grow)
        self.vocabulary_ = vocabulary
        rows.data /= np.sqrt(sizes).repeat(rows.indptr[1:] - rows.indptr[:-1])
        rows.sort_indices()
        return rows

    def _terms(self, text: str) -> dict[str, None]:
        tokens = tokenize(text, self.lowercase)
        if self.analyzer == "characters" and tokens:
            return dict.fromkeys(_letter_runs(" ".join(tokens), 1, self.ngrams))
        return dict.fromkeys(word_runs(tokens, self.ngrams))


class TfidfBag(_Bag):
    """Texts to unit rows of (1 + log count) × idf, as scikit-learn's sublinear tf-idf gives.

    Character n-grams are found once for each distinct word of a batch, not once for each
    occurrence, which makes them several times faster than scikit-learn's.

    Parameters
    ----------
    ngrams, analyzer
        As in `BagOfWords`, but a run of characters has at least two, and lies within a word and
        the spaces at its ends.
    min_texts : int
        How many training texts must hold an n-gram for it to get a column.
    max_features : int, optional
        Keep only this many n-grams: those in the most texts.

    Attributes
    ----------
    vocabulary_ : dict
        The column of each n-gram.
    idf_ : ndarray
        The weight of each column, 1 + log((1 + texts) / (1 + texts that hold it)).

    Examples
    --------
    >>> TfidfBag(3, "characters", min_texts=2).fit(["cat", "cot"]).get_feature_names_out()
    array([' c', 't '], dtype=object)
    """

    idf_: np.ndarray

    def __init__(
        self,
        ngrams: int = 2,
        analyzer: str = "words",
        min_texts: int = 1,
        max_features: int | None = None,
    ) -> None:
        self.ngrams = ngrams
        self.analyzer = analyzer
        self.min_texts = min_texts
        self.max_features = max_features

    def fit_transform(self, X: Iterable[str], y: object = None) -> sparse.csr_matrix:
        """Learn the vocabulary and its weights, and return the texts' rows."""
        check_number("min_texts", self.min_texts, kind=Integral)
        if self.max_features is not None:
            check_number("max_features", self.max_features, kind=Integral)
        terms: dict[str, int] = {}
        counts = self._count(X, terms, grow=True)
        holders = np.bincount(counts.indices, minlength=len(terms))
        commonest = np.argsort(-holders, kind="stable")[: self.max_features]
        kept = commonest[holders[commonest] >= self.min_texts]
        names = list(terms)
        self.vocabulary_ = {names[term]: column for column, term in enumerate(kept.tolist())}
        self.idf_ = 1 + np.log((1 + counts.shape[0]) / (1 + holders[kept]))
        return self._weigh(counts[:, kept])

    def transform(self, X: Iterable[str]) -> sparse.csr_matrix:
        """A row for each text, and a column for each n-gram of the vocabulary."""
        check_is_fitted(self)
        return self._weigh(self._count(X, self.vocabulary_, grow=False))

    def _count(self, X: Iterable[str], vocabulary: dict[str, int], grow: bool) -> sparse.csr_matrix:
        texts, settings = self._texts(X, "tf-idf"), ("tf-idf", self.ngrams, self.analyzer)
        if self.analyzer == "words":
            counts = count_terms(texts, self._terms, settings, vocabulary, grow)[0]
        else:
            words: dict[str, int] = {}
            counts = count_terms(texts, tokenize, tokenize, words, grow=True)[0]
            counts = counts @ count_terms(words, self._terms, settings, vocabulary, grow)[0]
        counts.sum_duplicates()
        return counts

    def _terms(self, text: str) -> list[str]:
        if self.analyzer == "words":
            return word_runs(tokenize(text), self.ngrams)
        return _letter_runs(text, 2, self.ngrams)

    def _weigh(self, counts: sparse.csr_matrix) -> sparse.csr_matrix:
        counts.sort_indices()
        values = (1 + np.log(counts.data)) * self.idf_[counts.indices]
        rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
        counts.data = values / np.sqrt(np.bincount(rows, values**2))[rows]
        return counts


def _letter_runs(words: str, shortest: int, longest: int) -> list[str]:
    padded = f" {words} "
    size = len(padded)
    lengths = range(shortest, min(longest, size) + 1)
    return [padded[start : start + n] for n in lengths for start in range(size - n + 1)]
