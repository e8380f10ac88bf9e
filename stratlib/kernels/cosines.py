"""The cosines between the words of two forests, for the smoothed partial tree kernel."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stratlib.compiled import compiled
from stratlib.kernels.forest import Forest, Words

_MOST_COSINES = 1 << 23  # 64 MB for each thread
_FEW_WORDS = 8  # below this, copying the other side's vectors for BLAS costs more than it saves

_compiled = compiled(fastmath={"contract", "reassoc"})


class Cosines(NamedTuple):
    """For words of a, a row of cosines with the words of their group in b."""

    start: np.ndarray  # by word of a
    values: np.ndarray


NO_COSINES = Cosines(np.empty(0, np.int64), np.empty(0))


def cosines_in_parts(
    a: Forest, b: Forest, match: np.ndarray, vectors: np.ndarray, threshold: float
) -> Iterator[tuple[np.ndarray, Cosines]]:
    """Runs of `a.order`, each with the cosines that it needs, to keep memory bounded."""
    parts = _count_pairs(a.words.start, b.words.start, match) // _MOST_COSINES + 1
    length = len(a.order) // parts + 1
    for first in range(0, len(a.order), length):
        nodes = a.order[first : first + length]
        yield nodes, _cosines(a.words, b.words, a.group, nodes, match, vectors, threshold)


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
def _count_pairs(a_start: np.ndarray, b_start: np.ndarray, match: np.ndarray) -> int:
    pairs = 0
    for g, h in enumerate(match):
        if h >= 0:
            pairs += (a_start[g + 1] - a_start[g]) * (b_start[h + 1] - b_start[h])
    return pairs


@_compiled
def _cosines(
    a: Words,
    b: Words,
    group: np.ndarray,
    nodes: np.ndarray,
    match: np.ndarray,
    vectors: np.ndarray,
    threshold: float,
) -> Cosines:
    needed, size = np.zeros(len(a.row), np.bool_), 0
    for node in nodes:
        g, h = group[node], match[group[node]]
        word = a.start[g] + a.place[node]
        if h >= 0 and word < a.start[g + 1] and not needed[word]:
            needed[word] = True
            size += b.start[h + 1] - b.start[h]

    cosines = Cosines(np.empty(len(a.row), np.int64), np.empty(size))
    rows, filled = np.empty_like(a.row), 0
    for g, h in enumerate(match):
        count = 0
        for word in range(a.start[g], a.start[g + 1]):
            if needed[word]:
                cosines.start[word] = filled + count * (b.start[h + 1] - b.start[h])
                rows[count] = a.row[word]
                count += 1
        if count:
            others = b.row[b.start[h] : b.start[h + 1]]
            table = cosines.values[filled : filled + count * len(others)]
            _fill(vectors, rows[:count], others, table.reshape(count, len(others)))
            filled += len(table)

    if threshold > -1:
        for i, cosine in enumerate(cosines.values):
            # A word's cosine with itself must pass a threshold of 1 despite rounding.
            cosines.values[i] = cosine if cosine >= threshold - 1e-12 else 0.0
    return cosines


@_compiled
def _fill(vectors: np.ndarray, rows: np.ndarray, others: np.ndarray, table: np.ndarray) -> None:
    left = _unit_vectors(vectors, rows)
    if len(rows) >= _FEW_WORDS:
        np.dot(left, _unit_vectors(vectors, others).T, table)
        return
    for j, other in enumerate(others):
        for i in range(0, len(rows), 2):  # two at a time, which share the reading of the other
            partner = min(i + 1, len(rows) - 1)
            first = second = squares = 0.0
            for k in range(vectors.shape[1]):
                value = np.float64(vectors[other, k])
                first += left[i, k] * value
                second += left[partner, k] * value
                squares += value * value
            scale = 1 / np.sqrt(squares)
            table[i, j], table[partner, j] = first * scale, second * scale


@_compiled
def _unit_vectors(vectors: np.ndarray, rows: np.ndarray) -> np.ndarray:
    units = np.empty((len(rows), vectors.shape[1]))
    for i, length in enumerate(lengths(vectors, rows)):
        vector, scale = vectors[rows[i]], 1 / length
        for k in range(len(vector)):
            units[i, k] = vector[k] * scale
    return units
