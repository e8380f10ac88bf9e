"""The compiled loops of all four tree kernels. `forest` explains groups, lanes and cells.

Each node of one forest gets a row of deltas against the lanes of its group in the other.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from stratlib.kernels.forest import Forest

# Without reference counts, which threads would contend for on every slice of a shared array.
_inner = njit(nogil=True, cache=True, _nrt=False, forceinline=True)  # type: ignore[call-overload]


class Rule(NamedTuple):
    """How a pair of nodes scores."""

    partial: bool  # subsequences of children match, not only whole productions
    lam: float
    leaf: float  # the delta of a pair with a leaf
    mu: float = 1.0
    sigma: float = 1.0


class _Work(NamedTuple):
    match: np.ndarray  # for each group of a, the group of b or -1
    delta_start: np.ndarray  # by group of a
    deltas: np.ndarray
    cosine_start: np.ndarray  # by group of a
    cosines: np.ndarray
    before: np.ndarray  # by cell: P[i - 1, j - 1]
    fresh: np.ndarray  # by cell: S[i, j - 1]
    carry: np.ndarray  # by lane: S[i, :j] summed with decay
    by_column: np.ndarray


def sum_deltas(
    a: Forest,
    b: Forest,
    rule: Rule,
    vectors: np.ndarray,
    threshold: float,
    rows: np.ndarray,
    columns: np.ndarray,
    shape: tuple[int, int],
) -> np.ndarray:
    """Add the delta of each pair of uses of nodes to the result at (its row, its column)."""
    match = np.minimum(np.searchsorted(b.key, a.key), len(b.key) - 1)
    match[b.key[match] != a.key] = -1
    delta_start, cosine_start = _offsets(match, a.slots, a.word_start, b.node_start, b.word_start)
    cosines = np.empty(cosine_start[-1])
    if len(cosines):
        words = (a.word_start, a.word_row, b.word_start, b.word_row)
        _fill_cosines(match, *words, vectors, threshold, cosine_start, cosines)
    before, fresh = np.zeros((2, len(b.child) + 1))
    deltas, carry, by_column = np.empty(delta_start[-1]), np.empty(len(b.group)), np.empty(shape[1])
    work = _Work(match, delta_start, deltas, cosine_start, cosines, before, fresh, carry, by_column)
    result = np.zeros(shape)
    _all_nodes(a, b, rule, work, rows, columns, result)
    return result


@njit(nogil=True, cache=True)
def _offsets(
    match: np.ndarray,
    slots: np.ndarray,
    a_words: np.ndarray,
    b_nodes: np.ndarray,
    b_words: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    deltas, cosines = np.zeros(len(match) + 1, np.int64), np.zeros(len(match) + 1, np.int64)
    for g, h in enumerate(match):
        deltas[g + 1], cosines[g + 1] = deltas[g], cosines[g]
        if h >= 0:
            deltas[g + 1] += slots[g] * (b_nodes[h + 1] - b_nodes[h])
            cosines[g + 1] += (a_words[g + 1] - a_words[g]) * (b_words[h + 1] - b_words[h])
    return deltas, cosines


@njit(nogil=True, cache=True, fastmath=True)
def _unit_vectors(vectors: np.ndarray, rows: np.ndarray) -> np.ndarray:
    units = np.empty((len(rows), vectors.shape[1]))
    for i, row in enumerate(rows):
        squares = 0.0
        for k in range(vectors.shape[1]):
            squares += np.float64(vectors[row, k]) ** 2
        scale = 1 / np.sqrt(squares)
        for k in range(vectors.shape[1]):
            units[i, k] = vectors[row, k] * scale
    return units


@njit(nogil=True, cache=True)
def _fill_cosines(
    match: np.ndarray,
    a_start: np.ndarray,
    a_rows: np.ndarray,
    b_start: np.ndarray,
    b_rows: np.ndarray,
    vectors: np.ndarray,
    threshold: float,
    start: np.ndarray,
    cosines: np.ndarray,
) -> None:
    for g, h in enumerate(match):
        if start[g] < start[g + 1]:
            left = _unit_vectors(vectors, a_rows[a_start[g] : a_start[g + 1]])
            right = _unit_vectors(vectors, b_rows[b_start[h] : b_start[h + 1]])
            np.dot(left, right.T, cosines[start[g] : start[g + 1]].reshape(len(left), len(right)))
    if threshold > -1:
        for i in range(len(cosines)):
            # A word's cosine with itself must pass a threshold of 1 despite rounding.
            cosines[i] = cosines[i] if cosines[i] >= threshold - 1e-12 else 0.0


@njit(inline="always")
def _row(a: Forest, b: Forest, work: _Work, node: int) -> np.ndarray:
    """The deltas between a node of a and the lanes of its group in b."""
    g = a.group[node]
    width = b.node_start[work.match[g] + 1] - b.node_start[work.match[g]]
    start = work.delta_start[g] + a.slot[node] * width
    return work.deltas[start : start + width]


@_inner
def _whole_productions(
    a: Forest, b: Forest, rule: Rule, work: _Work, node: int, h: int, row: np.ndarray
) -> None:
    """Δ = λ Π (σ + Δ(a_i, b_i))."""
    children = a.child[a.child_start[node] : a.child_start[node + 1]]
    row[:] = rule.lam if len(children) else rule.leaf
    for place, child in enumerate(children):
        child_group = work.match[a.group[child]]
        if child_group < 0:
            for lane in range(len(row)):
                row[lane] *= rule.sigma
            continue
        deltas, first = _row(a, b, work, child), b.node_start[child_group]
        others = b.cell_child[b.cell_start[b.column_start[h] + place] :]
        is_leaf = a.child_start[child] == a.child_start[child + 1]
        for lane in range(len(row)):
            other = np.uint64(others[lane] - first)  # wraps round if below the group
            if other >= np.uint64(len(deltas)):
                row[lane] *= rule.sigma
            elif not is_leaf:
                row[lane] *= rule.sigma + deltas[other]


@_inner
def _edges(b: Forest, parent_group: int, child_group: int) -> tuple[int, int]:
    low, high = b.run_start[parent_group], b.run_start[parent_group + 1]
    while low < high:
        middle = (low + high) // 2
        if b.run_group[middle] == child_group:
            return b.edge_start[middle], b.edge_start[middle + 1]
        low, high = (middle + 1, high) if b.run_group[middle] < child_group else (low, middle)
    return 0, 0


@_inner
def _advance(b: Forest, lam: float, work: _Work, h: int, started: bool) -> None:
    """From row i - 1 of P to row i, using up row i of S. No term is subtracted."""
    second = b.column_start[h] + 1
    for column in range(second, b.column_start[h + 1]):
        before = work.before[b.cell_start[column] : b.cell_start[column + 1]]
        fresh, carry = work.fresh[b.cell_start[column] :], work.carry
        for lane in range(len(before)):
            along = fresh[lane] + (lam * carry[lane] if column > second else 0.0)
            before[lane] = along + (lam * before[lane] if started else 0.0)
            carry[lane], fresh[lane] = along, 0.0


@_inner
def _subsequences(
    a: Forest, b: Forest, rule: Rule, work: _Work, node: int, h: int, row: np.ndarray
) -> None:
    """Δ = μ (λ² + Σ S), where S[i, j] = Δ(a_i, b_j) (1 + P[i - 1, j - 1]).

    S is zero unless the two children are of one group, so only those edges are visited.
    """
    children = a.child[a.child_start[node] : a.child_start[node + 1]]
    column = b.column_start[h]
    parents = 0
    if len(children) and column < b.column_start[h + 1]:
        parents = b.cell_start[column + 1] - b.cell_start[column]
    row[:parents] = rule.mu * rule.lam**2
    row[parents:] = rule.leaf
    started = False
    for place, child in enumerate(children):
        low, high = _edges(b, h, work.match[a.group[child]])
        more = place + 1 < len(children)
        if low < high:
            deltas = _row(a, b, work, child)
            for edge in range(np.uint64(low), np.uint64(high)):
                term = deltas[b.edge_child_lane[edge]]
                if started:
                    term *= 1 + work.before[b.edge_cell[edge]]
                if more:
                    work.fresh[b.edge_next_cell[edge]] = term
                row[b.edge_lane[edge]] += rule.mu * term
        if more and (started or low < high):
            _advance(b, rule.lam, work, h, started)
            started = True


@_inner
def _smooth(a: Forest, b: Forest, work: _Work, node: int, h: int, row: np.ndarray) -> None:
    count = b.word_start[h + 1] - b.word_start[h]
    if count:
        cosines = work.cosines[work.cosine_start[a.group[node]] + a.word[node] * count :]
        words = b.word[b.node_start[h] :]
        for lane in range(len(row)):
            row[lane] *= cosines[words[lane]]


@_inner
def _scatter(row: np.ndarray, lanes: np.ndarray, columns: np.ndarray, sums: np.ndarray) -> None:
    for use in range(len(lanes)):
        sums[columns[use]] += row[lanes[use]]


@njit(nogil=True, cache=True, _nrt=False)  # type: ignore[call-overload]
def _all_nodes(
    a: Forest,
    b: Forest,
    rule: Rule,
    work: _Work,
    rows: np.ndarray,
    columns: np.ndarray,
    result: np.ndarray,
) -> None:
    by_column = work.by_column
    for node in a.order:
        h = work.match[a.group[node]]
        if h < 0:
            continue
        row = _row(a, b, work, node)
        if rule.partial:
            _subsequences(a, b, rule, work, node, h, row)
            _smooth(a, b, work, node, h, row)
        else:
            _whole_productions(a, b, rule, work, node, h, row)
        if rule.leaf == 0 and a.child_start[node] == a.child_start[node + 1]:
            continue
        low, high = b.use_start[b.node_start[h]], b.use_start[b.node_start[h + 1]]
        lanes, targets = b.use_lane[low:high], columns[low:high]
        own = rows[a.use_start[node] : a.use_start[node + 1]]
        # A node used often is scattered once and then added with vector instructions.
        if 5 * (len(own) - 1) * len(lanes) > (len(own) + 1) * len(by_column):
            by_column[:] = 0.0
            _scatter(row, lanes, targets, by_column)
            for use in own:
                sums = result[use]
                for column in range(len(sums)):
                    sums[column] += by_column[column]
        else:
            for use in own:
                _scatter(row, lanes, targets, result[use])
