"""Tree kernels whose fragments keep all of a node's children or none."""

from dataclasses import dataclass

import numpy as np

from stratlib._support.compiled import outer_loop
from stratlib._support.costs import price
from stratlib._support.inputs import check_number
from stratlib.kernels.forest import Children, Forest
from stratlib.kernels.tree_kernel import Deltas, Sums, TreeKernel, add_row, row_of


@dataclass(eq=False, repr=False)
class SubsetTreeKernel(TreeKernel):
    """Counts shared fragments that keep all of a node's children or none (Collins and Duffy).

    Two nodes with equal productions score Δ = λ Π (1 + Δ(a_i, b_i)) over their children.

    Parameters
    ----------
    lam : float, default=0.4
        The decay λ, by which each production of a fragment multiplies its weight.
    leaves : bool, default=False
        Whether each pair of equal leaves adds λ, as in KeLP.
    normalize, features
        As in `Kernel`. By default it is normalised.

    Examples
    --------
    >>> kernel = SubsetTreeKernel(lam=1, normalize=False)
    >>> kernel(["(NP (D a) (N dog))"], ["(NP (D a) (N cat))"]).tolist()
    [[3.0]]
    """

    lam: float = 0.4
    leaves: bool = False
    _by_production = True
    _sigma = 1.0
    _price = price("subset tree kernel")

    def _check_parameters(self) -> None:
        check_number("lam", self.lam)

    def _add_deltas(self, a: Forest, b: Forest, deltas: Deltas, sums: Sums) -> None:
        parameters = float(self.lam), self._sigma, bool(self.leaves)
        _add_deltas(deltas, sums, b.node_start, b.children, parameters)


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
def _add_deltas(
    deltas: Deltas, sums: Sums, node_start: np.ndarray, others: Children, parameters: tuple
) -> None:
    """Each child multiplies a lane by σ + Δ(child, the lane's child), or by 1 for two leaves."""
    (lam, sigma, leaves), own = parameters, deltas.children
    for node in deltas.nodes:
        h, row = deltas.partner[node], row_of(deltas, node)
        arity = own.start[node + 1] - own.start[node]  # that of every lane, too
        row[:] = lam
        for place in range(arity):
            child = own.node[own.start[node] + place]
            if deltas.partner[child] < 0:
                for lane in range(len(row)):
                    row[lane] *= sigma
                continue
            below, first = row_of(deltas, child), node_start[deltas.partner[child]]
            is_leaf = own.start[child] == own.start[child + 1]
            column = others.node[others.start[node_start[h]] + place :: arity]
            for lane in range(len(row)):
                other = np.uint64(column[lane] - first)  # wraps round if below the group
                if other >= np.uint64(len(below)):
                    row[lane] *= sigma
                elif not is_leaf:
                    row[lane] *= sigma + below[other]
        if leaves or arity:
            add_row(sums, node, h, row)
