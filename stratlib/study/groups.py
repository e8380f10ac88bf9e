"""Which rows belong together."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from stratlib._support.related import components
from stratlib.text import BagOfWords, tokenize

ALIKE = 0.8  # the share of two texts' words and bigrams that near-duplicates have in common
_BANDS, _HASHES_IN_A_BAND = 12, 4  # a pair at the threshold is found 998 times in 1,000
_ADDRESS = re.compile(r"(?:https?://|www\.)\S+|^RT\b|(?<!\w)@\w+", re.IGNORECASE)


def near_duplicates(texts: Iterable[str]) -> np.ndarray:
    """A number for each text, shared by texts that have nearly the same words.

    Case, punctuation, links and @names do not count. Candidates are found by MinHash, so the
    time grows with the number of texts, not of pairs.

    >>> near_duplicates(["Fine film", "Dull film", "fine film!! www.example.org"]).tolist()
    [0, 1, 0]
    """
    distinct, keys = pd.factorize(np.array([_words(text) for text in texts], object))
    bags = BagOfWords(2).fit_transform(keys).astype(bool)
    sizes, random = np.diff(bags.indptr), np.random.default_rng(0)
    pairs = []
    for _ in range(_BANDS):
        hashes = random.integers(2**60, size=(_HASHES_IN_A_BAND, bags.shape[1]))
        least = [np.minimum.reduceat(own[bags.indices], bags.indptr[:-1]) for own in hashes]
        _, firsts, bucket = np.unique(sum(least), return_index=True, return_inverse=True)
        rows = np.flatnonzero(firsts[bucket] != np.arange(len(keys)))
        others = firsts[bucket[rows]]
        shared = bags[rows].multiply(bags[others]).getnnz(axis=1)
        alike = shared >= ALIKE * (sizes[rows] + sizes[others] - shared)
        pairs.append([rows[alike], others[alike]])
    return components(len(keys), np.hstack(pairs))[distinct]


def _words(text: str) -> str:
    """Never empty: a text without words is known by its marks."""
    tokens = tokenize(_ADDRESS.sub(" ", text).casefold())
    return " ".join([token for token in tokens if token[0].isalnum()] or tokenize(text) or ["_"])
