"""Pairs of texts, and what can be read from them without a parser."""

from collections import Counter
from itertools import pairwise
from math import fsum, log, log1p
from typing import Self

import numpy as np
from sklearn.pipeline import FeatureUnion, make_pipeline
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from stratlib._support.costs import spend
from stratlib._support.inputs import check_choice
from stratlib._support.pair_inputs import Pairs, as_text_pairs
from stratlib.text.bags import BagOfWords
from stratlib.text.tokens import TextTransformer, tokenize

PARTS = ("a", "b", "shared", "only_a", "only_b")


class PairText(TextTransformer):
    """Pairs of texts to one text each, for any transformer of plain text.

    The pairs are a DataFrame with the columns `text_a` and `text_b` or with two columns only, or
    a list of 2-tuples.

    Parameters
    ----------
    part : {"shared", "only_a", "only_b", "a", "b"}, default="shared"
        The lowercased tokens that both texts have, or that one alone has; or one text, whole.

    Examples
    --------
    >>> pairs = [("Who wrote Emma?", "Austen wrote Emma.")]
    >>> PairText("shared").transform(pairs)[0], PairText("only_b").transform(pairs)[0]
    ('wrote emma', 'austen .')
    """

    def __init__(self, part: str = "shared") -> None:
        self.part = part

    def transform(self, X: Pairs) -> np.ndarray:
        """One string for each pair."""
        check_choice("part", self.part, PARTS)
        texts, others = as_text_pairs(X)
        if self.part in ("b", "only_b"):
            texts, others = others, texts
        if self.part in ("a", "b"):
            return np.array(texts, dtype=object)
        spend(work=0.1 * sum(map(len, texts + others)))
        return np.array(list(map(self._select, texts, others)), dtype=object)

    def _select(self, text: str, other: str) -> str:
        in_other, wants_shared = set(tokenize(other)), self.part == "shared"
        return " ".join(token for token in tokenize(text) if (token in in_other) == wants_shared)

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """The name of the one column, which lets a pipeline name its features."""
        return np.array([self.part], dtype=object)


def words_of(text: str) -> list[str]:
    """The tokens that are not punctuation, in their own case."""
    return [token for token in tokenize(text, lowercase=False) if token[0].isalnum()]


def stem(word: str) -> str:
    """A word's first four letters, which needs no language. A number stays whole."""
    return word if word[0].isdigit() else word[:4].lower()


class _Side:
    """One text's words, each cut to its stem."""

    def __init__(self, text: str) -> None:
        words = words_of(text)
        stems = list(map(stem, words))
        self.length, self.stems, self.bigrams = len(stems), set(stems), set(pairwise(stems))
        # The first word has a capital whether or not it is a name.
        self.names = {stem(word) for word in words[1:] if word[0].isupper()}
        self.names |= {word for word in words if word[0].isdigit()}


class PairOverlap(TextTransformer):
    """Pairs of texts to ten numbers that say how much of each text is found in the other.

    For each side they are the share of its words that the other has, with rare words weighing
    more and with all alike; the share of its bigrams; its length; and how many of its names and
    numbers the other lacks. Words match by their first four letters, a stemmer that needs no
    language. A name is a word with a capital. The two counts are on a log scale.

    Attributes
    ----------
    text_counts_ : dict
        For each stem, how many of the distinct training texts have it.
    n_texts_ : int
        The number of distinct training texts.

    Examples
    --------
    >>> overlap = PairOverlap().set_output(transform="pandas")
    >>> overlap.fit_transform([("cats sleep", "The cats were sleeping")]).filter(like="words")
       rare_words_a  words_a  rare_words_b  words_b
    0           1.0      1.0      0.293305      0.5
    """

    text_counts_: dict[str, int]
    n_texts_: int

    def fit(self, X: Pairs, y: object = None) -> Self:
        """Count how common each word is."""
        firsts, seconds = as_text_pairs(X)
        texts = {*firsts, *seconds}
        counts = Counter(word for text in texts for word in _Side(text).stems)
        self.text_counts_, self.n_texts_ = dict(sorted(counts.items())), len(texts)
        return self

    def transform(self, X: Pairs) -> np.ndarray:
        """One row for each pair."""
        check_is_fitted(self)
        firsts, seconds = as_text_pairs(X)
        spend(work=0.4 * sum(map(len, firsts + seconds)))
        sides = {text: _Side(text) for text in {*firsts, *seconds}}
        rows = [
            self._found(sides[a], sides[b]) + self._found(sides[b], sides[a])
            for a, b in zip(firsts, seconds, strict=True)
        ]
        return np.reshape(rows, (len(rows), len(self.get_feature_names_out())))

    def _found(self, side: _Side, other: _Side) -> list[float]:
        shared = side.stems & other.stems
        return [
            self._rarity(shared) / (self._rarity(side.stems) or 1),
            len(shared) / (len(side.stems) or 1),
            len(side.bigrams & other.bigrams) / (len(side.bigrams) or 1),
            # The divisors bring typical counts near 1, like the shares.
            log1p(side.length) / 3,
            log1p(len(side.names - other.stems)) / 2,
        ]

    def _rarity(self, stems: set[str]) -> float:
        """The summed inverse document frequency. `fsum` makes a set's order irrelevant."""
        counts = self.text_counts_
        return fsum(log((self.n_texts_ + 2) / (counts.get(word, 0) + 1)) for word in stems)

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """The names of the ten columns."""
        names = "rare_words", "words", "bigrams", "length", "own_names"
        return np.array([f"{name}_{side}" for side in "ab" for name in names], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = True
        return tags


def pair_features(word_weight: float = 0.3) -> FeatureUnion:
    """Features of a pair of texts that need no parser, for the cheap level of a cascade.

    They are the numbers of `PairOverlap`, a bag of the shared words, and a bag of each side's own.

    Parameters
    ----------
    word_weight : float, default=0.3
        The length of each bag. The default suits a few thousand pairs, from which single words
        teach little; raise it with more.

    Returns
    -------
    FeatureUnion
        Not yet fitted. It takes the same examples as `PairText`.

    Examples
    --------
    >>> features = pair_features().fit([("cats sleep", "cats purr")])
    >>> features.get_feature_names_out()[-3:].tolist()
    ['shared__cats', 'only_a__sleep', 'only_b__purr']
    """
    parts = "shared", "only_a", "only_b"
    bags = [(part, make_pipeline(PairText(part), BagOfWords())) for part in parts]
    weights = dict.fromkeys(parts, word_weight)
    return FeatureUnion([("overlap", PairOverlap()), *bags], transformer_weights=weights)
