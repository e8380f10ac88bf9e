"""What tree kernels share. Each sums Δ(a, b) over the nodes a of one tree and b of the other."""

from functools import reduce
from operator import iadd
from typing import ClassVar, NamedTuple

import numpy as np

from stratlib._support.compiled import compiled, uninterrupted
from stratlib._support.inputs import as_objects
from stratlib._support.types import Examples
from stratlib.kernels.base import Kernel
from stratlib.kernels.forest import Forest, Nodes, plant
from stratlib.kernels.hashing import hash_texts
from stratlib.kernels.prepared import Prepared, Rows
from stratlib.kernels.tree_loops import Sums, empty_sums
from stratlib.tree import Tree

MAX_NODES = 30_000  # about 10,000 words; the work for a pair can grow with the square of this
_BLOCK_NODES, _BLOCK_TREES = 14_000, 1024


class _Trees(NamedTuple):
    size: int
    nodes: Nodes
    forest: Forest


class TreeKernel(Kernel):
    """The base of the tree kernels.

    A subclass defines `_check_parameters` and `_add_deltas`; `subset_tree` is a whole example.
    """

    _by_production: ClassVar[bool]  # nodes match only if their children's labels are equal too
    _block_factor: ClassVar[int] = 1

    def _check_parameters(self) -> None:
        raise NotImplementedError

    def _add_deltas(self, a: Forest, b: Forest, sums: Sums) -> None:
        """Fill the row of each node of a that has a match in b, and add it to the sums."""
        raise NotImplementedError

    def _mark_words(self, nodes: Nodes, labels: list[str]) -> Nodes:
        """The nodes as the kernel compares them, given the label of each."""
        return nodes

    def _plant(self, nodes: Nodes, apart: bool) -> Forest:
        return plant(nodes, self._by_production, apart)

    def _rows(self, X: Examples) -> Rows:
        self._check_parameters()
        trees = as_objects(X, "trees")
        for row, tree in enumerate(trees):
            try:
                trees[row] = tree = Tree.convert(tree)
            except (TypeError, ValueError) as error:
                is_text = isinstance(tree, str) and "(" not in tree
                hint = "; for raw text use .on(DependencyTrees())" if is_text else ""
                raise type(error)(f"row {row} is not a tree: {error}{hint}") from None
            if tree.size > MAX_NODES:
                raise ValueError(f"row {row} has {tree.size:,} nodes; the limit is {MAX_NODES:,}")
        return trees

    def _loads(self, rows: Rows) -> np.ndarray:
        return np.maximum(_sizes(rows) / _BLOCK_NODES, 1 / _BLOCK_TREES) / self._block_factor

    def _index(self, rows: Rows) -> _Trees:
        sizes = _sizes(rows)
        arity = np.fromiter(_joined([tree.arities for tree in rows]), np.int64)
        if not _are_trees(arity, sizes):
            raise ValueError("a tree's arities do not describe one tree in preorder")
        labels = _joined([tree.labels for tree in rows])
        hashes = hash_texts(labels)
        owner, position = np.arange(len(rows)).repeat(sizes), np.arange(len(arity))
        nodes = Nodes(hashes, hashes, np.full(len(arity), -1), arity, owner, position)
        nodes = self._mark_words(nodes, labels)
        return _Trees(len(rows), nodes, self._plant(nodes, apart=False))

    def _sum(
        self, a: Forest, b: Forest, rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]
    ) -> np.ndarray:
        """Add the delta of each pair of uses of nodes at (its row, its column)."""
        sums = empty_sums(a, b, rows, columns, shape)
        self._add_deltas(a, b, sums)
        return sums.result

    def _values(self, a: _Trees, b: _Trees) -> np.ndarray:
        if 4 * b.size < a.size:  # the loops are vectorised along the second forest
            return self._values(b, a).T
        rows, columns = a.forest.uses.tree, b.forest.uses.tree
        return self._sum(a.forest, b.forest, rows, columns, (a.size, b.size))

    def _self_values(self, a: _Trees) -> np.ndarray:
        apart = a.forest if a.size == 1 else self._plant(a.nodes, apart=True)
        rows = apart.uses.tree
        return self._sum(apart, apart, rows, np.zeros_like(rows), (a.size, 1))[:, 0]

    @uninterrupted()
    def by_node(self, example: Prepared, others: Prepared) -> np.ndarray:
        """Split the kernel's values by the nodes of one example.

        Parameters
        ----------
        example : Prepared
            One tree, from `prepare`.
        others : Prepared
            The trees to compare it with.

        Returns
        -------
        ndarray
            A row for each node of the example, in preorder, and a column for each other tree.
            A column sums to K(example, other).
        """
        (a,) = self._blocks(example)
        forest, parts = a.index.forest, []
        for b in self._blocks(others):
            other, shape = b.index.forest, (a.rows[0].size, len(b))
            part = self._sum(forest, other, forest.uses.position, other.uses.tree, shape)
            parts.append(part if a.scale is None else part * a.scale * b.scale)
        return np.hstack(parts)


def _joined[T](parts: list[tuple[T, ...]]) -> list[T]:
    return reduce(iadd, parts, [])  # twice as fast as itertools.chain


def _sizes(trees: Rows) -> np.ndarray:
    return np.array([len(tree.labels) for tree in trees], np.int64)


@compiled()
def _are_trees(arity: np.ndarray, sizes: np.ndarray) -> bool:
    """The compiled loops index by these arities unchecked."""
    if sizes.sum() != len(arity):
        return False
    end = 0
    for size in sizes:
        awaited = 1  # nodes that are announced and have yet to come
        end += size
        for children in arity[end - size : end]:
            if awaited == 0 or not 0 <= children < size:
                return False
            awaited += children - 1
        if awaited:
            return False
    return True
