"""What tree kernels share. Each sums Δ(a, b) over the nodes a of one tree and b of the other.

A kernel takes the nodes of a forest a, children first. It fills each node's row with the deltas
against the lanes of its group in a forest b, and adds that row to the result. `forest` explains
groups, lanes and cells.
"""

from dataclasses import dataclass, field
from functools import reduce
from operator import iadd
from typing import ClassVar, NamedTuple

import numpy as np

from stratlib._support.compiled import compiled, inner_loop, outer_loop
from stratlib._support.inputs import as_objects
from stratlib._support.types import Examples
from stratlib.kernels.forest import Children, Forest, Nodes
from stratlib.kernels.kernel import Kernel
from stratlib.kernels.numbering import hash_texts, starts
from stratlib.kernels.prepared import Prepared, Rows
from stratlib.tree import Tree

MAX_NODES = 30_000  # about 10,000 words; the work for a pair can grow with the square of this
_BLOCK_NODES, _BLOCK_TREES = 14_000, 1024
_FEW_NODES = 1200  # comparing all their trees is quicker than laying them out again, apart


class _Trees(NamedTuple):
    size: int
    nodes: Nodes
    forest: Forest


class Deltas(NamedTuple):
    """The nodes of a that have a match in b, each with room for its row of deltas."""

    nodes: np.ndarray  # children first
    children: Children
    partner: np.ndarray  # by node of a: the group of b, or -1
    start: np.ndarray  # by node of a: where its row begins in `values`
    widths: np.ndarray  # by group of b
    values: np.ndarray


class Sums(NamedTuple):
    """The result, and the places in it for the uses of each node."""

    result: np.ndarray
    row_start: np.ndarray  # by node of a
    rows: np.ndarray
    column_start: np.ndarray  # by group of b
    columns: np.ndarray
    lanes: np.ndarray  # beside `columns`
    by_column: np.ndarray  # room for one row of the result


@dataclass(eq=False, repr=False)
class TreeKernel(Kernel):
    """The base of the tree kernels. `subset_tree` is a whole example of a subclass."""

    normalize: bool = field(default=True, kw_only=True)
    _by_production: ClassVar[bool]  # nodes match only if their children's labels are equal too
    _block_factor: ClassVar[int] = 1

    def _add_deltas(self, a: Forest, b: Forest, deltas: Deltas, sums: Sums) -> None:
        """Fill the row of each of `deltas.nodes`, and add it to the sums."""
        raise NotImplementedError

    def _nodes(self, trees: Rows) -> Nodes:
        """The nodes as the kernel compares them."""
        return read_nodes(trees)[0]

    def _plant(self, nodes: Nodes, apart: bool) -> Forest:
        return Forest(nodes, self._by_production, apart)

    def _rows(self, X: Examples) -> Rows:
        trees = as_objects(X, "trees")
        for row in [row for row, tree in enumerate(trees) if not isinstance(tree, Tree)]:
            try:
                trees[row] = Tree.convert(trees[row])
            except (TypeError, ValueError) as error:
                is_text = isinstance(trees[row], str) and "(" not in trees[row]
                hint = "; for raw text use .on(DependencyTrees())" if is_text else ""
                raise type(error)(f"row {row} is not a tree: {error}{hint}") from None
        for row in np.flatnonzero(_sizes(trees) > MAX_NODES).tolist():
            raise ValueError(f"row {row} has {trees[row].size:,} nodes; the limit is {MAX_NODES:,}")
        return trees

    def _loads(self, rows: Rows) -> np.ndarray:
        return np.maximum(_sizes(rows) / _BLOCK_NODES, 1 / _BLOCK_TREES) / self._block_factor

    def _index(self, rows: Rows) -> _Trees:
        nodes = self._nodes(rows)
        return _Trees(len(rows), nodes, self._plant(nodes, apart=False))

    def _sum(
        self, a: Forest, b: Forest, rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]
    ) -> np.ndarray:
        """Add the delta of each pair of uses of nodes at (its row, its column)."""
        match = a.matching_groups(b)
        partner, width = match[a.group], b.widths[match] * (match >= 0)
        room = starts(a.slots * width)
        start = room[a.group] + a.slot * width[a.group]
        nodes = a.order[partner[a.order] >= 0]
        deltas = Deltas(nodes, a.children, partner, start, b.widths, np.empty(room[-1]))
        places = a.uses.start, rows, b.uses.start[b.node_start], columns, b.uses.lane
        sums = Sums(np.zeros(shape), *places, np.empty(shape[1]))
        self._add_deltas(a, b, deltas, sums)
        return sums.result

    def _values(self, a: _Trees, b: _Trees) -> np.ndarray:
        if 4 * b.size < a.size:  # the loops are vectorised along the second forest
            return self._values(b, a).T
        rows, columns = a.forest.uses.tree, b.forest.uses.tree
        return self._sum(a.forest, b.forest, rows, columns, (a.size, b.size))

    def _self_values(self, a: _Trees) -> np.ndarray:
        if a.size == 1 or len(a.nodes.label) < _FEW_NODES:
            return self._values(a, a).diagonal().copy()
        apart = self._plant(a.nodes, apart=True)
        rows = apart.uses.tree
        return self._sum(apart, apart, rows, np.zeros_like(rows), (a.size, 1))[:, 0]

    def by_node(self, example: Prepared, others: Prepared) -> np.ndarray:
        """Split the kernel's values between one prepared tree and others by that tree's nodes.

        There is a row for each node, in preorder, and a column for each other tree. A column sums
        to K(example, other).
        """
        (a,) = self._blocks(example)
        forest, parts = a.index.forest, []
        for b in self._blocks(others):
            other, shape = b.index.forest, (a.rows[0].size, len(b))
            part = self._sum(forest, other, forest.uses.position, other.uses.tree, shape)
            parts.append(part if a.scale is None else part * a.scale * b.scale)
        return np.hstack(parts)


def read_nodes(trees: Rows) -> tuple[Nodes, list[str], np.ndarray]:
    """The nodes of some trees, with each one's label, and its parent's position or -1."""
    sizes, labels = _sizes(trees), _joined([tree.labels for tree in trees])
    arity = np.fromiter(_joined([tree.arities for tree in trees]), np.int64)
    owner, parent = np.arange(len(trees)).repeat(sizes), np.empty_like(arity)
    if len(arity) != len(labels) or not _find_parents(arity.copy(), sizes, parent):
        raise ValueError("a tree's arities do not describe one tree in preorder")
    hashes, position = hash_texts(labels), np.arange(len(arity))
    return Nodes(hashes, hashes, np.full(len(arity), -1), arity, owner, position), labels, parent


def _joined[T](parts: list[tuple[T, ...]]) -> list[T]:
    return reduce(iadd, parts, [])  # twice as fast as itertools.chain


def _sizes(trees: Rows) -> np.ndarray:
    return np.array([len(tree.labels) for tree in trees], np.int64)


@outer_loop
def _find_parents(awaited: np.ndarray, sizes: np.ndarray, parent: np.ndarray) -> bool:
    """Count the arities down. False if they are not those of trees, which other loops rely on."""
    root = 0
    for size in sizes:
        above = -1
        for node in range(root, root + size):
            if above < 0 and node > root:
                return False
            parent[node], above = above, node
            while above >= 0 and awaited[above] == 0:
                above = parent[above]
                awaited[above] -= above >= 0
        if above >= 0 or size == 0:
            return False
        root += size
    return True


@compiled(inline="always")  # an inner loop cannot return an array
def row_of(deltas: Deltas, node: int) -> np.ndarray:
    """The deltas between a node of a and the lanes of its group in b."""
    start = deltas.start[node]
    return deltas.values[start : start + deltas.widths[deltas.partner[node]]]


@inner_loop
def add_row(sums: Sums, node: int, partner: int, row: np.ndarray) -> None:
    """Add a node's deltas to the result, once for each pair of uses."""
    low, high = sums.column_start[partner], sums.column_start[partner + 1]
    own, by_column = sums.rows[sums.row_start[node] : sums.row_start[node + 1]], sums.by_column
    # A node that is used often is scattered once and then added with vector instructions,
    # which take a fifth of the time for each number.
    if 5 * (len(own) - 1) * (high - low) > (len(own) + 1) * len(by_column):
        for column in range(len(by_column)):
            by_column[column] = 0.0
        for use in range(np.uint64(low), np.uint64(high)):
            by_column[sums.columns[use]] += row[sums.lanes[use]]
        for i in own:
            for column in range(len(by_column)):
                sums.result[i, column] += by_column[column]
    else:
        for i in own:
            for use in range(np.uint64(low), np.uint64(high)):
                sums.result[i, sums.columns[use]] += row[sums.lanes[use]]
