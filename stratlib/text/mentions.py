"""Texts with two marked mentions, and what can be read from them without a parser."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from sklearn.pipeline import FeatureUnion, make_pipeline

from stratlib._support.costs import spend
from stratlib._support.inputs import as_objects, check_choice
from stratlib.text.bags import BagOfWords
from stratlib.text.tokens import TextTransformer
from stratlib.text.vectors import AdditiveVectors

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

type MarkedTexts = pd.DataFrame | Iterable[str]

OFFSETS = ["e1_start", "e1_end", "e2_start", "e2_end"]
PARTS = ("e1", "e2", "between", "before", "after", "sentence")
_TAGS = ["<e1>", "</e1>", "<e2>", "</e2>"]
_TAG = re.compile(r"(</?e[12]>)", re.IGNORECASE)


class Mentions(NamedTuple):
    """A text without tags, and the characters that its two mentions take up."""

    text: str
    e1: slice
    e2: slice

    def part(self, name: str) -> str:
        if name == "sentence":
            return self.text
        if name in ("e1", "e2"):
            return self.text[getattr(self, name)].strip()
        if name == "before":
            return self.text[: min(self.e1.start, self.e2.start)].strip()
        if name == "after":
            return self.text[max(self.e1.stop, self.e2.stop) :].strip()
        if self.e1.start <= self.e2.start:
            return f"_e1_ {self.text[self.e1.stop : self.e2.start].strip()} _e2_"
        return f"_e2_ {self.text[self.e2.stop : self.e1.start].strip()} _e1_"


def has_mentions(X: MarkedTexts) -> bool:
    """Whether the examples have columns of offsets, or any of them a mention's tag."""
    if isinstance(X, pd.DataFrame) and any(name in X for name in OFFSETS):
        return True
    return any(isinstance(text, str) and _TAG.search(text) for text in _texts(X))


def as_mentions(X: MarkedTexts) -> list[Mentions]:
    """The examples, whether their mentions are marked by tags or by offsets."""
    texts = _texts(X)
    offsets: list = [None] * len(texts)
    if isinstance(X, pd.DataFrame) and any(name in X for name in OFFSETS):
        if missing := [name for name in OFFSETS if name not in X]:
            raise ValueError(f"the mentions' offsets lack the columns {missing}")
        offsets = X[OFFSETS].to_numpy(object).tolist()
    examples = []
    for row, (text, places) in enumerate(zip(texts, offsets, strict=True)):
        if not isinstance(text, str):
            raise TypeError(f"row {row} of the texts is a {type(text).__name__}, not a string")
        try:
            examples.append(_from_tags(text) if places is None else _from_offsets(text, places))
        except ValueError as error:
            raise ValueError(f"row {row} of the texts: {error}") from None
    return examples


def _texts(X: MarkedTexts) -> np.ndarray:
    return as_objects(X["text"] if isinstance(X, pd.DataFrame) and "text" in X else X)


def _from_tags(text: str) -> Mentions:
    pieces = _TAG.split(text)
    plain, tags = pieces[::2], [tag.lower() for tag in pieces[1::2]]
    if sorted(tags) != sorted(_TAGS):
        raise ValueError(
            "expected one <e1>...</e1> and one <e2>...</e2>, "
            f"found {' '.join(tags[:8]) or 'no tags'}. Offsets go in the columns {OFFSETS}"
        )
    places, length = {}, 0
    for piece, tag in zip(plain, tags, strict=False):
        length += len(piece)
        places[tag] = length
    return _checked("".join(plain), *(places[tag] for tag in _TAGS))


def _from_offsets(text: str, offsets: list) -> Mentions:
    if _TAG.search(text):
        raise ValueError("the mentions are marked both by tags and by offsets: keep one")
    # A file's offsets arrive as strings, and a column that once had a gap as floats.
    places = [str(offset).strip().removesuffix(".0") for offset in offsets]
    if not all(place.isdecimal() and int(place) <= len(text) for place in places):
        raise ValueError(f"offsets must be whole numbers from 0 to {len(text)}, got {offsets}")
    return _checked(text, *map(int, places))


def _checked(text: str, e1_start: int, e1_end: int, e2_start: int, e2_end: int) -> Mentions:
    mentions = Mentions(text, slice(e1_start, e1_end), slice(e2_start, e2_end))
    for name in ("e1", "e2"):
        if not mentions.part(name):
            raise ValueError(f"the mention {name} is empty, or ends before it starts")
    return mentions


class MentionText(TextTransformer):
    """Texts with two marked mentions to one part of each, for any transformer of plain text.

    Mentions are marked by the tags `<e1>...</e1>` and `<e2>...</e2>`. Or they are given as
    character offsets, each end exclusive, in a DataFrame with the columns `text`, `e1_start`,
    `e1_end`, `e2_start` and `e2_end`.

    Parameters
    ----------
    part : {"e1", "e2", "between", "before", "after", "sentence"}, default="between"
        A mention, the words between, before or after the two, or all the text without its tags.
        The words between come with `_e1_` and `_e2_` at their ends, in the text's order.

    Examples
    --------
    >>> texts = ["The <e2>fire</e2> gave off <e1>black smoke</e1>."]
    >>> MentionText("e1").transform(texts)[0], MentionText("between").transform(texts)[0]
    ('black smoke', '_e2_ gave off _e1_')
    """

    def __init__(self, part: str = "between") -> None:
        self.part = part

    def transform(self, X: MarkedTexts) -> np.ndarray:
        """One string for each example."""
        check_choice("part", self.part, PARTS)
        examples = as_mentions(X)
        spend(work=5 * len(examples))
        return np.array([example.part(self.part) for example in examples], dtype=object)

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """The name of the one column, which lets a pipeline name its features."""
        return np.array([self.part], dtype=object)


def mention_features(space: "KeyedVectors | None" = None) -> FeatureUnion:
    """Features of two marked mentions that need no parser, for the cheap level of a cascade.

    They are a bag of words for each mention, and a bag of the n-grams of up to three words
    between the two.

    Parameters
    ----------
    space : KeyedVectors, optional
        Adds the sum of the word vectors of each of those three parts.

    Returns
    -------
    FeatureUnion
        Not yet fitted. It takes the same examples as `MentionText`.

    Examples
    --------
    >>> features = mention_features().fit(["<e1>Fire</e1> makes <e2>smoke</e2>"])
    >>> features.get_feature_names_out()[:4].tolist()
    ['e1__fire', 'e2__smoke', 'between___e1_', 'between__makes']
    """
    ngrams = {"e1": 1, "e2": 1, "between": 3}
    blocks = [(part, make_pipeline(MentionText(part), BagOfWords(ngrams[part]))) for part in ngrams]
    if space is not None:
        blocks += [
            (f"{part}_vector", make_pipeline(MentionText(part), AdditiveVectors(space)))
            for part in ngrams
        ]
    # The words between say most, and a bag of unit length spreads them thinnest.
    return FeatureUnion(blocks, transformer_weights={"between": 2.0})
