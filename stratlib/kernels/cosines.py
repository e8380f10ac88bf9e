"""The cosines between the words of two forests, for the smoothed partial tree kernel.

They are half of that kernel's work, so they are in single precision, as word vectors are. Each is
right to about 1e-7, and its last digit may depend on the CPU and on the other words of the block.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stratlib._support.compiled import compiled
from stratlib.kernels.forest import Forest, Words

_MOST_COSINES = 1 << 23  # about 32 MB for each thread
_FEW_WORDS = 8  # up to here, BLAS takes longer to rearrange the other side than to multiply
_PADDING = 32  # a loop over a multiple of this many numbers ends on a whole vector instruction

_compiled = compiled(fastmath={"contract", "reassoc"})


class Cosines(NamedTuple):
    """For words of a, a row of cosines with the words of their group in b."""

    start: np.ndarray  # by word of a
    values: np.ndarray


NO_COSINES = Cosines(np.empty(0, np.int64), np.empty(0, np.float32))


def with_unit_vectors(forest: Forest, vectors: np.ndarray) -> Forest:
    """The forest with a copy of its words' vectors, which can then be read in order."""
    width = vectors.shape[1] + -vectors.shape[1] % _PADDING
    units = np.zeros((len(forest.words.row), width), np.float32)
    _fill_units(vectors, forest.words.row, units)
    return forest._replace(words=forest.words._replace(units=units))


def cosines_in_parts(
    a: Forest, b: Forest, match: np.ndarray, threshold: float | None
) -> Iterator[tuple[np.ndarray, Cosines]]:
    """Runs of `a.order`, each with the cosines that it needs, to keep memory bounded."""
    parts = _count_pairs(a.words.start, b.words.start, match) // _MOST_COSINES + 1
    length = len(a.order) // parts + 1
    for first in range(0, len(a.order), length):
        nodes = a.order[first : first + length]
        needed, size = _needed_words(a.words, b.words, a.group, nodes, match)
        # NumPy asks the system for large pages, which fill several times faster than numba's.
        cosines = Cosines(np.empty(len(needed), np.int64), np.empty(size, np.float32))
        _fill_groups(a.words, b.words, needed, match, cosines)
        if threshold is not None:
            # A cosine that equals it must pass despite rounding, which is largest near 1.
            _zero_below(cosines.values, float(threshold) - 1e-5 * abs(threshold) - 1e-8)
        yield nodes, cosines


@_compiled
def lengths(vectors: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The length of each of these rows, in double precision; 0 for the row -1."""
    found = np.zeros(len(rows))
    for i, row in enumerate(rows):
        if row >= 0:
            squares = 0.0
            for k in range(vectors.shape[1]):
                squares += np.float64(vectors[row, k]) ** 2
            found[i] = np.sqrt(squares)
    return found


@_compiled
def _fill_units(vectors: np.ndarray, rows: np.ndarray, units: np.ndarray) -> None:
    for i, length in enumerate(lengths(vectors, rows)):
        vector, scale = vectors[rows[i]], 1 / length
        for k in range(len(vector)):
            units[i, k] = vector[k] * scale


@_compiled
def _count_pairs(a_start: np.ndarray, b_start: np.ndarray, match: np.ndarray) -> int:
    pairs = 0
    for g, h in enumerate(match):
        if h >= 0:
            pairs += (a_start[g + 1] - a_start[g]) * (b_start[h + 1] - b_start[h])
    return pairs


@_compiled
def _needed_words(
    a: Words, b: Words, group: np.ndarray, nodes: np.ndarray, match: np.ndarray
) -> tuple[np.ndarray, int]:
    """Which words of a are among these nodes and have a group in b, and their count of cosines."""
    needed, size = np.zeros(len(a.row), np.bool_), 0
    for node in nodes:
        g, h = group[node], match[group[node]]
        word = a.start[g] + a.place[node]
        if h >= 0 and word < a.start[g + 1] and not needed[word]:
            needed[word] = True
            size += b.start[h + 1] - b.start[h]
    return needed, size


@_compiled
def _fill_groups(
    a: Words, b: Words, needed: np.ndarray, match: np.ndarray, cosines: Cosines
) -> None:
    own, filled = np.empty((needed.sum(), a.units.shape[1]), np.float32), 0
    for g, h in enumerate(match):
        count = 0
        for word in range(a.start[g], a.start[g + 1]):
            if needed[word]:
                cosines.start[word] = filled + count * (b.start[h + 1] - b.start[h])
                for k in range(own.shape[1]):
                    own[count, k] = a.units[word, k]
                count += 1
        if count:
            others = b.units[b.start[h] : b.start[h + 1]]
            table = cosines.values[filled : filled + count * len(others)].reshape(count, -1)
            filled += table.size
            if count > _FEW_WORDS:
                np.dot(own[:count], others.T, table)
            else:
                _few_products(own[:count], others, table)


@_compiled
def _few_products(own: np.ndarray, others: np.ndarray, table: np.ndarray) -> None:
    for j in range(len(others)):
        for i in range(0, len(own), 2):  # two at a time, which share the reading of the other
            partner = min(i + 1, len(own) - 1)
            first = second = np.float32(0)
            for k in range(others.shape[1]):
                first += own[i, k] * others[j, k]
                second += own[partner, k] * others[j, k]
            table[i, j], table[partner, j] = first, second


@_compiled
def _zero_below(cosines: np.ndarray, threshold: float) -> None:
    for i in range(len(cosines)):
        cosines[i] = cosines[i] if cosines[i] >= threshold else 0
