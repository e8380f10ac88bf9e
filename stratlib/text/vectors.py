"""Looking words up in a word space, and texts as sums of their words' vectors."""

import re
from copy import copy
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Self
from weakref import WeakKeyDictionary

import numpy as np

from stratlib._support.costs import spend_on_texts
from stratlib._support.inputs import as_texts
from stratlib._support.memory import memo
from stratlib._support.types import Texts
from stratlib.text.inflection import base_forms
from stratlib.text.tokens import TextTransformer, count_terms, tokenize

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

# A tag may be a colon, as the Penn tag of a semicolon is.
_LEXEME = re.compile(r"(?:LEX##)?(.+)::(.|[^:\s]+)", re.DOTALL)
_TAGS = [f"::{letter}" for letter in "nvjrwdipcmtefulsx"]


_SPELLINGS: "WeakKeyDictionary[KeyedVectors, tuple[int, dict, dict]]" = WeakKeyDictionary()


def split_lexeme(label: str, exact_keys: bool = False) -> tuple[str, str] | None:
    """The lemma and tag of a label such as `dog::n` or `LEX##hund::nn`; None for any other."""
    match = _LEXEME.fullmatch(label)
    if not match or (exact_keys and len(match[2]) > 1):
        return None
    return match[1], match[2]


def word_row(space: "KeyedVectors", label: str, exact_keys: bool = False) -> int:
    """The row of a word or lexeme in the space, or -1.

    `lemma::tag` is sought whole, with the tag's first letter, and as the bare lemma: first as
    written, then in any case, since parsers' lemmas are in lowercase and many spaces are not.
    """
    rows, keys = space.key_to_index, _keys(label, exact_keys)
    for key in keys:
        if key in rows:
            return rows[key]
    cased = {} if exact_keys else _spellings(space)[1]
    return next((cased[key] for key in keys if key in cased), -1)


@lru_cache(maxsize=1 << 17)
def _keys(label: str, exact_keys: bool) -> tuple[str, ...]:
    keys = [label, label.rpartition("::")[0] or label]
    if lexeme := split_lexeme(label, exact_keys):
        lemma, tag = lexeme
        keys = [f"{lemma}::{tag}", f"{lemma}::{tag[0]}", lemma]
    if not (lexeme and exact_keys):
        keys += [key.lower() for key in keys]
    return tuple(dict.fromkeys(keys))


def _spellings(space: "KeyedVectors") -> tuple[dict[str, int], dict[str, int]]:
    """A space's first row for each lemma under any tag, and for each key in lowercase."""
    size, by_lemma, by_lowercase = _SPELLINGS.get(space, (-1, {}, {}))
    if size != len(space.key_to_index):
        by_lemma, by_lowercase = {}, {}
        for key, row in space.key_to_index.items():
            if (lowercase := str(key).lower()) != key:
                by_lowercase.setdefault(lowercase, row)
            if "::" in lowercase and (lexeme := split_lexeme(lowercase)):
                by_lemma.setdefault(lexeme[0], row)
        _SPELLINGS[space] = len(space.key_to_index), by_lemma, by_lowercase
    return by_lemma, by_lowercase


class SharesSpace:
    """Clones of an estimator share its `space`, which scikit-learn would copy for each fold.

    List it before `BaseEstimator` among the bases.
    """

    space: "KeyedVectors"
    # Only old files set it: no other case of a key is tried, and only tags of one letter.
    exact_keys_: bool = False
    _kept_by_clones: tuple[str, ...] = ("space", "exact_keys_")

    def _check_space(self) -> None:
        if not hasattr(self.space, "key_to_index"):
            raise TypeError(f"space must be gensim KeyedVectors, got {type(self.space).__name__}")

    def __sklearn_clone__(self) -> Self:
        without_space = copy(self)
        without_space.space = None
        twin = super(SharesSpace, without_space).__sklearn_clone__()  # type: ignore[misc]
        vars(twin).update({k: v for k, v in vars(self).items() if k in self._kept_by_clones})
        return twin


class AdditiveVectors(SharesSpace, TextTransformer):
    """Texts to the sum of their words' vectors, at unit length; zeros if no word is known.

    No tagger runs. A word is looked up in lowercase, as written, then without its English
    inflection; failing those, under the first tag, and then the first case, that the space has.

    Parameters
    ----------
    space : gensim.models.KeyedVectors
        The word vectors. Clones share them.

    Examples
    --------
    >>> from stratlib.text.word_space import as_space
    >>> space = as_space(["cat", "dog"], np.array([[3.0, 0.0], [0.0, 4.0]]))
    >>> AdditiveVectors(space).transform(["Cats and dogs"])
    array([[0.6, 0.8]])
    """

    def __init__(self, space: "KeyedVectors") -> None:
        self.space = space

    def transform(self, X: Texts) -> np.ndarray:
        """A row for each text, as wide as the space."""
        self._check_space()
        texts = as_texts(X)
        spend_on_texts("additive vectors", texts)
        words: dict[str, int] = {}
        counts = count_terms(texts, partial(tokenize, lowercase=False), "cased", words, True)[0]
        found = memo(("rows of words", self.space, self.exact_keys_))
        found.update({word: self._row(word) for word in words if word not in found})
        rows = np.array([found[word] for word in words], dtype=int)
        vectors = np.zeros((len(rows), self.space.vector_size))
        vectors[rows >= 0] = self.space.vectors[rows[rows >= 0]]
        sums = counts @ vectors
        lengths = np.linalg.norm(sums, axis=1, keepdims=True)
        return np.divide(sums, lengths, out=sums, where=lengths > 0)

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """The names `dimension_0`, `dimension_1` and so on."""
        return np.array([f"dimension_{n}" for n in range(self.space.vector_size)], object)

    def _row(self, word: str) -> int:
        rows, lower = self.space.key_to_index, word.lower()
        if lower in rows:
            return rows[lower]
        forms = [lower, word, *(base for base, _ in base_forms(lower))]
        for form in forms:
            if form in rows:
                return rows[form]
        if self.exact_keys_:
            tagged = ([rows[form + tag] for tag in _TAGS if form + tag in rows] for form in forms)
            return min(next(filter(None, tagged), [-1]))
        for others in _spellings(self.space):
            for form in forms:
                if form in others:
                    return others[form]
        return -1
