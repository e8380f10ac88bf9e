"""What the compiled loops of all tree kernels share. `forest` explains groups, lanes and cells.

A kernel takes the nodes of a forest a, children first. It fills each node's row with the deltas
against the lanes of its group in a forest b, and adds that row to the result.

numba's cache does not notice edits here in the modules that call these functions: after one,
delete `__pycache__`.
"""

from typing import NamedTuple

import numpy as np

from stratlib._support.compiled import compiled
from stratlib.kernels.forest import Forest, matching_groups

# These keep no reference counts, which threads would contend for at every slice of a shared array.
outer_loop = compiled(_nrt=False, fastmath={"contract"})
inner_loop = compiled(_nrt=False, fastmath={"contract"}, forceinline=True)


class Sums(NamedTuple):
    """The sums of deltas between two forests, and the rows from which they are made."""

    result: np.ndarray
    rows: np.ndarray  # by use in a: its row of the result
    columns: np.ndarray  # by use in b
    match: np.ndarray  # for each group of a, the group of b or -1
    delta_start: np.ndarray  # by group of a
    deltas: np.ndarray
    by_column: np.ndarray  # room for one row of the result


def empty_sums(
    a: Forest, b: Forest, rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]
) -> Sums:
    match = matching_groups(a.groups, b.groups)
    start = _delta_starts(match, a.slots, b.node_start)
    deltas, by_column = np.empty(start[-1]), np.empty(shape[1])
    return Sums(np.zeros(shape), rows, columns, match, start, deltas, by_column)


@compiled()
def _delta_starts(match: np.ndarray, slots: np.ndarray, node_start: np.ndarray) -> np.ndarray:
    start = np.zeros(len(match) + 1, np.int64)
    for g, h in enumerate(match):
        lanes = node_start[h + 1] - node_start[h] if h >= 0 else 0
        start[g + 1] = start[g] + slots[g] * lanes
    return start


@compiled(inline="always")
def children_of(a: Forest, node: int) -> np.ndarray:
    return a.child[a.child_start[node] : a.child_start[node + 1]]


@compiled(inline="always")
def row_of(a: Forest, b: Forest, sums: Sums, node: int) -> np.ndarray:
    """The deltas between a node of a and the lanes of its group in b."""
    g = a.group[node]
    width = b.node_start[sums.match[g] + 1] - b.node_start[sums.match[g]]
    start = sums.delta_start[g] + a.slot[node] * width
    return sums.deltas[start : start + width]


@inner_loop
def add_row(a: Forest, b: Forest, sums: Sums, node: int, row: np.ndarray) -> None:
    """Add a node's deltas to the result, once for each pair of uses."""
    h = sums.match[a.group[node]]
    low, high = b.uses.start[b.node_start[h]], b.uses.start[b.node_start[h + 1]]
    lanes, columns = b.uses.lane[low:high], sums.columns[low:high]
    own, by_column = sums.rows[a.uses.start[node] : a.uses.start[node + 1]], sums.by_column
    # A node that is used often is scattered once and then added with vector instructions,
    # which take a fifth of the time for each number.
    if 5 * (len(own) - 1) * len(lanes) > (len(own) + 1) * len(by_column):
        by_column[:] = 0.0
        _scatter(row, lanes, columns, by_column)
        for use in own:
            totals = sums.result[use]
            for column in range(len(totals)):
                totals[column] += by_column[column]
    else:
        for use in own:
            _scatter(row, lanes, columns, sums.result[use])


@inner_loop
def _scatter(row: np.ndarray, lanes: np.ndarray, columns: np.ndarray, totals: np.ndarray) -> None:
    for use in range(len(lanes)):
        totals[columns[use]] += row[lanes[use]]
