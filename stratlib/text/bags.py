"""Bags of words or characters: binary ones that can grow with a stream, and tf-idf."""

from collections.abc import Iterable
from functools import partial
from numbers import Integral
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from stratlib._support.costs import spend_on_texts
from stratlib._support.inputs import as_texts, check_choice, check_number
from stratlib.text.tokens import TextTransformer, number_terms, terms_of, tokenize, word_runs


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
        settings = type(self), self.ngrams, self.analyzer, self.lowercase
        bags = terms_of(self._texts(X, "bag"), self._distinct_terms, settings)
        columns, starts = number_terms(bags, vocabulary, grow)
        self.vocabulary_ = vocabulary
        values = np.repeat(1 / np.sqrt([len(bag) or 1 for bag in bags]), starts[1:] - starts[:-1])
        rows = sparse.csr_matrix((values, columns, starts), (len(bags), len(vocabulary)))
        rows.sort_indices()
        return rows

    def _distinct_terms(self, text: str) -> dict[str, None]:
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
    ngrams : int
        The longest run of words or characters.
    analyzer : {"words", "characters"}
        Words include punctuation. Runs of characters have at least two, and lie within a word
        and the spaces at its ends.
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
        counts, terms = self._count(X, None)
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
        return self._weigh(self._count(X, self.vocabulary_)[0])

    def _count(
        self, X: Iterable[str], vocabulary: dict[str, int] | None
    ) -> tuple[sparse.csr_matrix, dict[str, int]]:
        texts, longest = self._texts(X, "tf-idf"), self.ngrams if self.analyzer == "words" else 1
        runs = terms_of(texts, lambda text: word_runs(tokenize(text), longest), ("runs", longest))
        if self.analyzer == "words":
            return _table(runs, vocabulary)
        word_counts, words = _table(runs, None)
        find = partial(_letter_runs, shortest=2, longest=self.ngrams)
        letters = terms_of(list(words), find, ("letters", self.ngrams))
        letter_counts, vocabulary = _table(letters, vocabulary)
        return word_counts @ letter_counts, vocabulary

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


def _table(
    rows: list[tuple[str, ...]], vocabulary: dict[str, int] | None
) -> tuple[sparse.csr_matrix, dict[str, int]]:
    """How often each row holds each term: of the vocabulary or, without one, of a new one."""
    grow, vocabulary = vocabulary is None, vocabulary or {}
    columns, starts = number_terms(rows, vocabulary, grow)
    shape = len(rows), len(vocabulary)
    counts = sparse.csr_matrix((np.ones(len(columns)), columns, starts), shape)
    counts.sum_duplicates()
    return counts, vocabulary
