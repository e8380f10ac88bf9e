"""The one tokenizer, and the base of all transformers over raw text."""

import unicodedata
from typing import Any, Self

import regex
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

# The standard library's \w leaves out combining marks, and so cuts Hindi or Thai words apart.
_TOKEN = regex.compile(
    r"n't\b|'(?:[sdm]|re|ve|ll)\b|[\w--[\p{Han}\p{Hiragana}]]+|\X", regex.VERSION1
)


def tokenize(text: str, lowercase: bool = True) -> list[str]:
    """Words, English clitics and single marks. Chinese characters are a token each.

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


class TextTransformer(TransformerMixin, BaseEstimator):
    """Takes raw texts and, unless a subclass says otherwise, has nothing to learn."""

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags
