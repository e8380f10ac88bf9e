"""Inputs for the benchmarks that no kernel was tuned to."""

from collections.abc import Sequence
from itertools import batched

import numpy as np
import pandas as pd

from stratlib.datasets import corpus_folder
from stratlib.tree import Tree


def real_sentences(size: int) -> pd.DataFrame:
    """Distinct sentences, in a fixed random order, of which there are about 120,000.

    Those of film reviews are labelled `pos` or `neg` by their review's verdict, and those of the
    Brown corpus `fiction` or `fact`.
    """
    rows = []
    for path in sorted(corpus_folder("brown").glob("c[a-r][0-9][0-9]")):
        label = "fiction" if path.name[1] >= "k" else "fact"
        for line in path.read_text("latin-1").splitlines():
            rows.append((" ".join(word.rpartition("/")[0] for word in line.split()), label))
    for path in sorted(corpus_folder("movie_reviews").glob("*/*.txt")):
        rows += [(line, path.parent.name) for line in path.read_text("latin-1").splitlines()]
    table = pd.DataFrame(rows, columns=["text", "label"]).drop_duplicates("text")
    return table[table.text.str.len() > 1].sample(size, random_state=0, ignore_index=True)


def strings_of(length: int, size: int) -> list[str]:
    """Running English text, cut into strings of one length."""
    text = " ".join(real_sentences(size * length // 50 + 10).text)
    return ["".join(piece) for piece in batched(text[: size * length], length)]


def flat_trees(words: Sequence[str], width: int, size: int) -> list[Tree]:
    """Trees `(S (N word) (N word) ...)`, in which every word is as likely as any other."""
    drawn = np.random.default_rng(0).integers(len(words), size=(size, width))
    return [Tree("S", [Tree("N", [words[number]]) for number in row]) for row in drawn]


def chains(depth: int, size: int) -> list[Tree]:
    """Trees in which each node but the last has one child, labelled A or B at random."""
    labels = np.random.default_rng(0).choice(["A", "B"], (size, depth)).tolist()
    return [Tree.from_preorder(own, [1] * (depth - 1) + [0]) for own in labels]


def with_mentions(texts: Sequence[str], size: int) -> list[str]:
    """Texts drawn at random, each with two of its words marked as the mentions of a relation."""
    random, marked = np.random.default_rng(0), []
    usable = [words for words in map(str.split, texts) if len(words) > 1]
    for number in random.integers(len(usable), size=size):
        words = list(usable[number])
        for tag, place in zip(("e1", "e2"), random.permutation(len(words)), strict=False):
            words[place] = f"<{tag}>{words[place]}</{tag}>"
        marked.append(" ".join(words))
    return marked


def random_pairs(texts: Sequence[str], size: int) -> list[tuple[str, str]]:
    """Pairs of texts drawn at random."""
    drawn = np.random.default_rng(0).integers(len(texts), size=(size, 2))
    return [(texts[first], texts[second]) for first, second in drawn]


def recombined(trees: Sequence[Tree], size: int) -> list[Tree]:
    """New trees of the usual size: the root and first children of one, and the last of another."""
    made = []
    for first, second in np.random.default_rng(0).integers(len(trees), size=(size, 2)):
        left, right = trees[first].children, trees[second].children
        made.append(Tree(trees[first].label, [*left[: len(left) // 2], *right[len(right) // 2 :]]))
    return made
