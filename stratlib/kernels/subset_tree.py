"""Tree kernels whose fragments keep all of a node's children or none."""

import numpy as np

from stratlib._support.inputs import check_number
from stratlib._support.types import Features
from stratlib.kernels.forest import Forest
from stratlib.kernels.tree import TreeKernel
from stratlib.kernels.tree_loops import Sums, add_row, children_of, inner_loop, outer_loop, row_of


class SubsetTreeKernel(TreeKernel):
    """Counts shared fragments that keep all of a node's children or none (Collins and Duffy).

    Two nodes with equal productions score Δ = λ Π (1 + Δ(a_i, b_i)) over their children.

    Parameters
    ----------
    lam : float, default=0.4
        The decay λ, by which each production of a fragment multiplies its weight.
    leaves : bool, default=False
        Whether each pair of equal leaves adds λ, as in KeLP.
    normalize : bool, default=True
        Whether to divide K(x, y) by the square root of K(x, x) K(y, y).
    features : transformer or str, optional
        What turns examples into trees; see `Kernel.on`.

    Examples
    --------
    >>> kernel = SubsetTreeKernel(lam=1, normalize=False)
    >>> kernel(["(NP (D a) (N dog))"], ["(NP (D a) (N cat))"]).tolist()
    [[3.0]]
    """

    _by_production = True
    _sigma = 1.0
    _price = 1.3e3

    def __init__(
        self,
        lam: float = 0.4,
        leaves: bool = False,
        *,
        normalize: bool = True,
        features: Features = None,
    ) -> None:
        self.lam = lam
        self.leaves = leaves
        self.normalize = normalize
        self.features = features

    def _check_parameters(self) -> None:
        check_number("lam", self.lam)

    def _add_deltas(self, a: Forest, b: Forest, sums: Sums) -> None:
        _add_deltas(a, b, sums, float(self.lam), self._sigma, bool(self.leaves))


class SubtreeKernel(SubsetTreeKernel):
    """Counts shared complete subtrees, which reach down to the leaves.

    Two nodes with equal productions score Δ = λ Π Δ(a_i, b_i) over their children. The
    parameters are those of `SubsetTreeKernel`.

    Examples
    --------
    >>> kernel = SubtreeKernel(lam=1, normalize=False)
    >>> kernel(["(NP (D a) (N dog))"], ["(NP (D a) (N cat))"]).tolist()
    [[1.0]]
    """

    _sigma = 0.0


@outer_loop
def _add_deltas(a: Forest, b: Forest, sums: Sums, lam: float, sigma: float, leaves: bool) -> None:
    for node in a.order:
        h = sums.match[a.group[node]]
        if h < 0:
            continue
        row, children = row_of(a, b, sums, node), children_of(a, node)
        row[:] = lam
        for place, child in enumerate(children):
            column = b.cells.column_start[h] + place
            _multiply(a, b, sums, child, b.cells.child[b.cells.start[column] :], sigma, row)
        if leaves or len(children):
            add_row(a, b, sums, node, row)


@inner_loop
def _multiply(
    a: Forest, b: Forest, sums: Sums, child: int, others: np.ndarray, sigma: float, row: np.ndarray
) -> None:
    """Multiply each lane by σ + Δ(child, the lane's child in `others`), or by 1 for two leaves."""
    child_group = sums.match[a.group[child]]
    if child_group < 0:
        for lane in range(len(row)):
            row[lane] *= sigma
        return
    deltas, first = row_of(a, b, sums, child), b.node_start[child_group]
    is_leaf = len(children_of(a, child)) == 0
    for lane in range(len(row)):
        other = np.uint64(others[lane] - first)  # wraps round if below the group
        if other >= np.uint64(len(deltas)):
            row[lane] *= sigma
        elif not is_leaf:
            row[lane] *= sigma + deltas[other]
