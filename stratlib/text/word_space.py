"""Word vectors from co-occurrence counts, positive PMI and a truncated SVD."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from numbers import Integral
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, TYPE_CHECKING

import numpy as np

from stratlib._support.inputs import check_number
from stratlib._support.parallel import progress
from stratlib._support.source import read_lines
from stratlib.text.tokens import tokenize

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

_BLOCK_TOKENS = 20_000_000


def build_word_space(
    sentences: Iterable[Sequence[str]] | str | Path,
    window: int = 3,
    dimensions: int = 250,
    min_count: int = 3,
    max_words: int = 100_000,
    max_contexts: int = 30_000,
) -> "KeyedVectors":
    """Unit vectors for the commonest words, in that order, from one pass over lists of tokens.

    Counts of neighbouring words are weighted by positive PMI, and reduced by a truncated SVD.

    Parameters
    ----------
    sentences : iterable of lists of str, or a path
        Lists of tokens; or a UTF-8 file, or a folder of them, with a sentence or a paragraph on
        each line.
    window : int, default=3
        How many tokens away a neighbour may be.
    dimensions : int, default=250
        The length of a vector.
    min_count : int, default=3
        How often a word must occur to be kept.
    max_words, max_contexts : int
        How many of the commonest words get a vector, and how many serve as contexts.

    Examples
    --------
    >>> lines = ["cats chase mice", "dogs chase mice", "buses need fuel", "cars need fuel"]
    >>> space = build_word_space(map(str.split, lines), dimensions=4, min_count=1)
    >>> space.most_similar("cats")[0][0]
    'dogs'
    """
    from stratlib.text.cooccurrence import count_contexts, reduce, weigh  # loads numba

    check_number("window", window, kind=Integral)
    check_number("dimensions", dimensions, kind=Integral)
    check_number("min_count", min_count, kind=Integral)
    check_number("max_words", max_words, kind=Integral)
    check_number("max_contexts", max_contexts, kind=Integral)
    if isinstance(sentences, str | Path):
        sentences = map(tokenize, read_lines(sentences))
    with TemporaryFile() as spool:
        words, frequencies, blocks = _spool(sentences, spool)
        order = np.argsort(-frequencies[1:], kind="stable") + 1
        kept = order[frequencies[order] >= min_count][:max_words]
        if not len(kept):
            raise ValueError(f"no word of the corpus occurs min_count={min_count} times")
        ranks = np.full(len(words), len(kept), np.int32)
        ranks[0], ranks[kept] = -1, np.arange(len(kept))
        spool.seek(0)
        tokens = (ranks[np.fromfile(spool, np.int32, size)] for size in blocks)
        counts = count_contexts(tokens, (len(kept), min(len(kept), max_contexts)), window)
    if not weigh(counts, frequencies[kept]).nnz:
        raise ValueError("no two words occur together more than by chance: the corpus is too small")
    vectors = reduce(counts, dimensions)
    lengths = np.linalg.norm(vectors, axis=1)
    placed = lengths > 0
    return as_space([words[word] for word in kept[placed]], vectors[placed] / lengths[placed, None])


def as_space(words: list[str], vectors: np.ndarray) -> "KeyedVectors":
    """Distinct words and their vectors as gensim's type."""
    from gensim.models import KeyedVectors

    space = KeyedVectors(vectors.shape[1])
    space.index_to_key, space.vectors = words, vectors
    space.key_to_index = {word: row for row, word in enumerate(words)}
    return space


def _spool(
    sentences: Iterable[Sequence[str]], spool: IO[bytes]
) -> tuple[list[str], np.ndarray, list[int]]:
    """Write the tokens as numbers, since the vocabulary is known only at the end.

    Returns the words by number, their frequencies, and the sizes of blocks of whole sentences.
    Number 0 is the edge of a sentence.
    """
    numbers: dict[str, int] = defaultdict(count(1).__next__, {"": 0})
    number_of = numbers.__getitem__
    frequencies = np.zeros(0, np.int64)
    blocks: list[int] = []
    remaining = iter(progress(sentences, "reading sentences"))
    while True:
        block = [0]
        for sentence in remaining:
            if isinstance(sentence, str):
                raise TypeError("a sentence must be a list of tokens, not a string: tokenize it")
            block += map(number_of, sentence)
            block.append(0)
            if len(block) >= _BLOCK_TOKENS:
                break
        if len(block) == 1:
            return list(numbers), frequencies, blocks
        (tokens := np.array(block, np.int32)).tofile(spool)
        blocks.append(len(block))
        earlier, frequencies = frequencies, np.bincount(tokens, minlength=len(numbers))
        frequencies[: len(earlier)] += earlier
