"""Tf-idf of words, and of the characters within words."""

from collections.abc import Iterable
from itertools import chain
from numbers import Integral
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from stratlib._support.costs import spend
from stratlib._support.inputs import as_texts, check_choice, check_number
from stratlib.text.tokens import TextTransformer, tokenize, word_runs

_WORK_PER_CHARACTER = {"words": 0.1, "characters": 0.12}  # for each length of n-gram


class TfidfBag(TextTransformer):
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

    vocabulary_: dict[str, int]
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

    def fit(self, X: Iterable[str], y: object = None) -> Self:
        """Learn the vocabulary and its weights."""
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Iterable[str], y: object = None) -> sparse.csr_matrix:
        """Learn the vocabulary and its weights, and return the texts' rows."""
        check_number("ngrams", self.ngrams, kind=Integral)
        check_number("min_texts", self.min_texts, kind=Integral)
        check_choice("analyzer", self.analyzer, tuple(_WORK_PER_CHARACTER))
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

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """The n-gram of each column."""
        check_is_fitted(self)
        return np.array(list(self.vocabulary_), dtype=object)

    def _count(
        self, X: Iterable[str], vocabulary: dict[str, int] | None
    ) -> tuple[sparse.csr_matrix, dict[str, int]]:
        texts = as_texts(X)
        price = _WORK_PER_CHARACTER[self.analyzer] * self.ngrams
        spend(work=2 * len(texts) + price * sum(map(len, texts)))
        if self.analyzer == "words":
            return _table((word_runs(tokenize(text), self.ngrams) for text in texts), vocabulary)
        word_counts, words = _table(map(tokenize, texts), None)
        runs, vocabulary = _table((_letter_runs(word, self.ngrams) for word in words), vocabulary)
        return word_counts @ runs, vocabulary

    def _weigh(self, counts: sparse.csr_matrix) -> sparse.csr_matrix:
        counts.sort_indices()
        values = (1 + np.log(counts.data)) * self.idf_[counts.indices]
        rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
        counts.data = values / np.sqrt(np.bincount(rows, values**2))[rows]
        return counts

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = True
        return tags


def _letter_runs(word: str, longest: int) -> list[str]:
    padded = f" {word} "
    size = len(padded)
    lengths = range(2, min(longest, size) + 1)
    return [padded[start : start + n] for n in lengths for start in range(size - n + 1)]


def _table(
    rows: Iterable[list[str]], vocabulary: dict[str, int] | None
) -> tuple[sparse.csr_matrix, dict[str, int]]:
    """How often each row holds each term: of the vocabulary or, without one, of a new one."""
    if vocabulary is None:
        vocabulary = {}
        columns = [[vocabulary.setdefault(term, len(vocabulary)) for term in row] for row in rows]
    else:
        columns = [[vocabulary[term] for term in row if term in vocabulary] for row in rows]
    starts = np.cumsum([0, *map(len, columns)])
    indices = np.fromiter(chain.from_iterable(columns), np.int32, starts[-1])
    shape = len(columns), len(vocabulary)
    counts = sparse.csr_matrix((np.ones(len(indices)), indices, starts), shape)
    counts.sum_duplicates()
    return counts, vocabulary
