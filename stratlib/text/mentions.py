"""Texts with two marked mentions: their parts, and the dependency path between the two."""

import re
from collections.abc import Iterable
from itertools import accumulate, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
import regex
from sklearn.pipeline import FeatureUnion, make_pipeline

from stratlib._support.costs import price, spend
from stratlib._support.inputs import as_objects, check_choice
from stratlib.text.bags import BagOfWords
from stratlib.text.dependency import Parse, Word, build_tree
from stratlib.text.tokens import StringTransformer, tokenize
from stratlib.text.trees import DependencyTrees
from stratlib.text.vectors import AdditiveVectors
from stratlib.tree import Tree

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

type MarkedTexts = pd.DataFrame | Iterable[str]

OFFSETS = ["e1_start", "e1_end", "e2_start", "e2_end"]
PARTS = ("e1", "e2", "between", "before", "after", "sentence")
_TAGS = ["<e1>", "</e1>", "<e2>", "</e2>"]
_TAG = re.compile(r"(</?e[12]>)", re.IGNORECASE)
# "U.S.", "Dr." and "3.5" stay whole, since a parser would end a sentence at a loose full stop.
_DOTTED = regex.compile(
    r"(?<![\w.])((?:\p{L}\.){2,}|(?:Mrs?|Ms|Dr|Prof|St|Inc|Corp|Ltd)\.|\d+(?:[.,:]\d+)+)"
)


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
    return any(isinstance(text, str) and _TAG.search(text) for text in as_objects(X))


def as_mentions(X: MarkedTexts) -> list[Mentions]:
    """The examples, whether their mentions are marked by tags or by offsets."""
    texts = as_objects(X)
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


def _from_tags(text: str) -> Mentions:
    pieces = _TAG.split(text)
    plain, tags = pieces[::2], [tag.lower() for tag in pieces[1::2]]
    if sorted(tags) != sorted(_TAGS):
        raise ValueError(
            "expected one <e1>...</e1> and one <e2>...</e2>, "
            f"found {' '.join(tags[:8]) or 'no tags'}. Offsets go in the columns {OFFSETS}"
        )
    places = dict(zip(tags, accumulate(map(len, plain)), strict=False))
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


class MentionText(StringTransformer):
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
        spend(work=price("part of mentions", len(examples)))
        return np.array([example.part(self.part) for example in examples], dtype=object)


def mention_features(space: "KeyedVectors | None" = None) -> FeatureUnion:
    """Features of two marked mentions that need no parser, for the cheap level of a cascade.

    They are a bag of words for each mention, and a bag of the n-grams of up to three words
    between the two. The examples are those of `MentionText`.

    Parameters
    ----------
    space : KeyedVectors, optional
        Adds the sum of the word vectors of each of those three parts.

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


class MentionTrees(DependencyTrees):
    """Texts with two marked mentions to the tree of the words on the path between them.

    The path runs through the dependency parse, from one mention's head word to the other's. Those
    two get the tags `E1` and `E2` in place of their parts of speech. The parser never sees the
    marks, so a sentence is parsed once however many pairs of its words are examples. They are
    marked as for `MentionText`.

    Parameters
    ----------
    layout : {"lct", "grct"}, default="lct"
        As in `DependencyTrees`. Its "loct" has no tags, and so could not show the mentions.
    parser, language, model, cache
        As in `DependencyTrees`.

    Examples
    --------
    >>> texts = ["The <e1>fire</e1> in the cellar caused thick <e2>smoke</e2>."]
    >>> print(MentionTrees(cache=False).transform(texts)[0])
    (cause::v (fire::n E1 nsubj) (smoke::n E2 dobj) VBD root)
    """

    def __init__(
        self,
        layout: str = "lct",
        parser: str = "spacy",
        language: str = "en",
        model: str | Path | None = None,
        cache: bool = True,
    ) -> None:
        super().__init__(layout, parser, language, model, cache)

    def transform(self, X: MarkedTexts) -> np.ndarray:
        """One `Tree` for each example."""
        check_choice("layout", self.layout, ("lct", "grct"))
        examples = [_tokens(mentions) for mentions in as_mentions(X)]
        parses = self.parses([tokens for tokens, _, _ in examples])
        trees = (
            path_tree(parse, e1, e2, self.layout)
            for parse, (_, e1, e2) in zip(parses, examples, strict=True)
        )
        return np.fromiter(trees, object)


def _tokens(mentions: Mentions) -> tuple[list[str], range, range]:
    """The tokens, cut at the mentions' edges too, and the numbers from 1 of each mention's."""
    text, e1, e2 = mentions
    tokens: list[str] = []
    number_at = {0: 1}
    for start, end in pairwise(sorted({0, e1.start, e1.stop, e2.start, e2.stop, len(text)})):
        for place, piece in enumerate(_DOTTED.split(text[start:end])):
            tokens += [piece] if place % 2 else tokenize(piece, lowercase=False)
        number_at[end] = len(tokens) + 1
    first, second = (range(number_at[span.start], number_at[span.stop]) for span in (e1, e2))
    return tokens, first, second


def path_tree(parse: Parse, e1: range, e2: range, layout: str) -> Tree:
    """The path between two runs of words, which are numbered from 1 across the sentences."""
    words = _one_sentence(parse)
    # A mention's head is its word nearest the root: of several, the last.
    up1, up2 = (min((_ancestry(words, n) for n in reversed(span)), key=len) for span in (e1, e2))
    shared = set(up1) & set(up2)
    top = next(number for number in up1 if number in shared)
    path = sorted({top} | (set(up1) ^ set(up2)))
    renumbered = {number: place for place, number in enumerate(path, 1)}
    kept = []
    for number in path:
        lexeme, tag, head, relation = words[number]
        marks = "E1" * (number == up1[0]) + "E2" * (number == up2[0])
        head, relation = (0, "root") if number == top else (renumbered[head], relation)
        kept.append((lexeme, marks or tag, head, relation))
    return build_tree([kept], layout)


def _one_sentence(parse: Parse) -> dict[int, Word]:
    """The words by number. Each root hangs from the one before, so that a path always exists."""
    words: dict[int, Word] = {}
    last_root = 0
    for sentence in parse:
        before = len(words)
        for number, (lexeme, tag, head, relation) in enumerate(sentence, before + 1):
            if head:
                words[number] = lexeme, tag, before + head, relation
            else:
                words[number] = lexeme, tag, last_root, "next"
                last_root = number
    return words


def _ancestry(words: dict[int, Word], number: int) -> list[int]:
    """A word, its head, and so on up to the root."""
    line = []
    while number:
        line.append(number)
        number = words[number][2]
    return line
