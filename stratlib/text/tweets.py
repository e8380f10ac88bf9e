"""The paper's preprocessing of tweets, and the marking of negated words."""

import html
import re
from collections.abc import Iterable

import numpy as np

from stratlib._support.costs import spend_on_texts
from stratlib._support.inputs import as_texts
from stratlib.text.tokens import TextTransformer, negated, tokenize

# No letter or digit may follow, which spares "3:30" and "note:Do"; the group names the mood.
EMOTICON = re.compile(
    r"""(?:
        (?P<smile> [:;=][-'^]?(?:\)+|\]+|D+|[pP*}]) | (?<!\d):-?3 | <3+ | \^_*\^
                   | (?<!\w)(?:[xX]D+|\(-?[:;]) )
      | (?P<frown> [:;=][-'^]?(?:\(+|\[+|[/\\{@]) | </3+ | (?<!\w)(?:-_+-|T_T|>[._]<) )
      | (?P<emoticon> [:=]-?[oOsS|$] | (?<!\w)[oO][._][oO] )
    )(?:(?<=[()])|(?![\w/]))""",
    re.VERBOSE,
)
_LINK = re.compile(r"\b(?:https?://|www\.)\S+", re.IGNORECASE)
_MENTION = re.compile(r"(?<!\w)@\w+")
_HASHTAG = re.compile(r"(?<!\w)#(\w+)")


class TweetNormalizer(TextTransformer):
    """Tweets to normalised strings of tokens, for a bag of words or a sum of vectors.

    Words in capitals are lowercased. Links, mentions, hashtags and emoticons become `_link_`,
    `_user_`, `_hashtag_` and `_smile_`, `_frown_` or `_emoticon_`.

    Parameters
    ----------
    negation : bool
        Give the suffix `_neg` to the words from a negation to the end of its clause.
    hashtag_words : bool
        Keep a hashtag's word beside its token.

    Examples
    --------
    >>> TweetNormalizer(negation=True).transform(["@ann NOT a good day, Bob :("])[0]
    '_user_ not a_neg good_neg day_neg , Bob _frown_'
    """

    def __init__(self, negation: bool = False, hashtag_words: bool = False) -> None:
        self.negation = negation
        self.hashtag_words = hashtag_words

    def transform(self, X: Iterable[str]) -> np.ndarray:
        """An array of normalised texts."""
        texts = as_texts(X)
        spend_on_texts("tweet normalizer", texts)
        return np.fromiter(map(self._normalize, texts), object)

    def _normalize(self, text: str) -> str:
        text = _LINK.sub(" _link_ ", html.unescape(text))
        text = _MENTION.sub(" _user_ ", text)
        text = _HASHTAG.sub(r" _hashtag_ \1 " if self.hashtag_words else " _hashtag_ ", text)
        text = EMOTICON.sub(lambda match: f" _{match.lastgroup}_ ", text)
        # Before tokenizing too, so that DON'T splits as don't does.
        tokens = tokenize(" ".join(_calm(text.split())), lowercase=False)
        return " ".join(_mark_negated(_calm(tokens)) if self.negation else _calm(tokens))


def _calm(words: list[str]) -> list[str]:
    return [word.lower() if word.isupper() else word for word in words]


def _mark_negated(tokens: list[str]) -> list[str]:
    marks = negated([token.lower() for token in tokens])
    return [
        f"{token}_neg" if mark and token[0].isalnum() else token
        for token, mark in zip(tokens, marks, strict=True)
    ]
