"""The dependency path between two marked mentions, as a tree."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import regex

from stratlib._support.inputs import check_choice
from stratlib.text.dependency import Parse, Word, build_tree
from stratlib.text.mentions import MarkedTexts, Mentions, as_mentions
from stratlib.text.tokens import tokenize
from stratlib.text.trees import DependencyTrees
from stratlib.tree import Tree

# "U.S.", "Dr." and "3.5" stay whole, since a parser would end a sentence at a loose full stop.
_DOTTED = regex.compile(
    r"(?<![\w.])((?:\p{L}\.){2,}|(?:Mrs?|Ms|Dr|Prof|St|Inc|Corp|Ltd)\.|\d+(?:[.,:]\d+)+)"
)


class MentionTrees(DependencyTrees):
    """Texts with two marked mentions to the tree of the words on the path between them.

    The path runs through the dependency parse, from one mention's head word to the other's. Those
    two get the tags `E1` and `E2` in place of their parts of speech. The parser never sees the
    marks, so a sentence is parsed once however many pairs of its words are examples.

    Parameters
    ----------
    layout : {"lct", "grct"}, default="lct"
        As in `DependencyTrees`. Its "loct" has no tags, and so could not show the mentions.
    parser, language, model, cache
        As in `DependencyTrees`.

    See Also
    --------
    MentionText : How mentions are marked.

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
