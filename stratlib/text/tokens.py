"""The one tokenizer, and the base of all transformers over raw text."""

import unicodedata
from collections.abc import Callable, Collection, Hashable, Iterable
from typing import Self

import numpy as np
import regex
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from stratlib._support.memory import memo

# The standard library's \w leaves out combining marks, and so cuts Hindi or Thai words apart.
_TOKEN = regex.compile(
    r"n't\b|'(?:[sdm]|re|ve|ll)\b|[\w--[\p{Han}\p{Hiragana}]]+|\X", regex.VERSION1
)
_DENIED_VERBS = "do does did is are was were has have had ca wo could would should ai"
_NEGATORS = {
    *("no", "not", "n't", "never", "none", "nor", "nobody", "nothing", "nowhere"),
    *("neither", "without", "cannot"),
    *(f"{verb}nt" for verb in _DENIED_VERBS.split()),
}
_SCOPE_ENDS = {*".,:;!?…", "but"}


def tokenize(text: str, lowercase: bool = True) -> list[str]:
    """Words, English clitics and single marks. Chinese characters are a token each.

    Examples
    --------
    >>> tokenize("I don't know Ann's 2 cats!")
    ['i', 'do', "n't", 'know', 'ann', "'s", '2', 'cats', '!']
    """
    text = unicodedata.normalize("NFC", text.lower() if lowercase else text)
    tokens: list[str] = []
    for piece in text.replace("’", "'").replace("n't", " n't").split():
        if piece.isascii() and (piece.isalnum() or len(piece) == 1):
            tokens.append(piece)
        else:
            tokens += _TOKEN.findall(piece)
    return tokens


def count_terms(
    texts: Iterable[str],
    find: Callable[[str], Collection[str]],
    settings: Hashable,
    numbers: dict[str, int],
    grow: bool,
) -> tuple[sparse.csr_matrix, list[int]]:
    """A 1 in a text's row for each term of `find(text)`, and how many terms each text has.

    A term that `numbers` lacks is added to it with `grow`, and is otherwise left out. A search
    asks in every fold, so the terms of a text that comes twice in a call are kept, by `settings`.
    """
    kept, share = memo(("terms", settings)), memo("one copy of each term").setdefault
    columns, starts, sizes = [], [0], []
    for text in texts:
        if (terms := kept.get(text)) is None:
            terms = find(text)
            kept[text] = tuple(map(share, terms, terms, strict=True)) if text in kept else None
        if grow:
            columns += [numbers.setdefault(term, len(numbers)) for term in terms]
        else:
            columns += [numbers[term] for term in terms if term in numbers]
        starts.append(len(columns))
        sizes.append(len(terms))
    parts = np.ones(len(columns)), np.array(columns, np.int32), np.array(starts, np.int32)
    return sparse.csr_matrix(parts, (len(sizes), len(numbers))), sizes


def word_runs(tokens: list[str], longest: int) -> list[str]:
    """The tokens, then their runs of each length up to `longest`, joined by spaces."""
    runs = list(tokens)
    for length in range(2, min(longest, len(tokens)) + 1):
        runs += map(" ".join, zip(*[tokens[start:] for start in range(length)], strict=False))
    return runs


def negated(tokens: list[str]) -> list[bool]:
    """Which lowercase tokens lie between an English negation and the end of its clause.

    >>> negated(["not", "good", ",", "bad"])
    [False, True, False, False]
    """
    if _NEGATORS.isdisjoint(tokens):
        return [False] * len(tokens)
    marks, in_scope = [], False
    for token in tokens:
        if token in _NEGATORS or token in _SCOPE_ENDS:
            in_scope = token in _NEGATORS
            marks.append(False)
        else:
            marks.append(in_scope)
    return marks


class TextTransformer(TransformerMixin, BaseEstimator):
    """Takes raw texts and, unless a subclass says otherwise, has nothing to learn."""

    _learns = False

    def fit(self, X: Iterable[str], y: object = None) -> Self:
        """There is nothing to learn."""
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = self._learns
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags


class StringTransformer(TextTransformer):
    """Gives one string for each example, for a bag of words or a sum of vectors to read."""

    part: str

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """The name of the one column, which lets a pipeline name its features."""
        return np.array([self.part], dtype=object)
