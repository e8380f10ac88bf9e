"""The tree kernel whose fragments keep any subsequence of a node's children."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stratlib._support.compiled import inner_loop, outer_loop
from stratlib._support.costs import price
from stratlib._support.inputs import check_number
from stratlib.kernels.forest import Edges, Forest
from stratlib.kernels.tree_kernel import Deltas, Sums, TreeKernel, add_row, row_of


class Cosines(NamedTuple):
    """For the nodes of a that are words, a row of cosines with the words of their group in b."""

    start: np.ndarray  # by node of a; -1 if it is no word
    values: np.ndarray
    place: np.ndarray  # by node of b: its place in such a row
    node_start: np.ndarray  # by group of b


_NO_COSINES = Cosines(*(np.empty(0, kind) for kind in (np.int64, np.float32, np.uint32, np.int64)))


@dataclass(eq=False, repr=False)
class PartialTreeKernel(TreeKernel):
    """Counts shared fragments that keep any subsequence of a node's children (Moschitti).

    Parameters
    ----------
    lam : float, default=0.4
        The decay λ, by which each skipped child multiplies a fragment's weight.
    mu : float, default=0.4
        The decay μ, by which each node of a fragment multiplies its weight.
    terminal_factor : float, default=1.0
        The weight of matches with a leaf.
    normalize, features
        As in `Kernel`. By default it is normalised.

    Examples
    --------
    The shared fragments are `S`, `a`, `c`, `(S a)`, `(S c)` and `(S a c)`:

    >>> PartialTreeKernel(lam=1, mu=1, normalize=False)(["(S a b c)"], ["(S a c)"]).tolist()
    [[6.0]]
    """

    lam: float = 0.4
    mu: float = 0.4
    terminal_factor: float = 1.0
    _by_production = False
    _price = price("partial tree kernel")

    def _check_parameters(self) -> None:
        check_number("lam", self.lam)
        check_number("mu", self.mu)
        check_number("terminal_factor", self.terminal_factor, at_least=0)

    def _add_deltas(self, a: Forest, b: Forest, deltas: Deltas, sums: Sums) -> None:
        self._add_subsequences(b, deltas, sums, _NO_COSINES)

    def _add_subsequences(self, b: Forest, deltas: Deltas, sums: Sums, cosines: Cosines) -> None:
        lam, mu, cells = float(self.lam), float(self.mu), len(b.children.node)
        leaf = mu * lam**2 * float(self.terminal_factor)
        chains = _Chains(lam, mu, leaf, np.empty(cells), np.empty(cells))
        _add_deltas(deltas, sums, b.edges, chains, cosines)


class _Chains(NamedTuple):
    """The parameters of `_subsequences`, and its room for one group's cells."""

    lam: float
    mu: float
    leaf: float  # the delta of a pair with a leaf
    C: np.ndarray
    P: np.ndarray


@outer_loop
def _add_deltas(
    deltas: Deltas, sums: Sums, edges: Edges, chains: _Chains, cosines: Cosines
) -> None:
    child_start, child = deltas.children
    for node in deltas.nodes:
        h, row = deltas.partner[node], row_of(deltas, node)
        children = child[child_start[node] : child_start[node + 1]]
        if len(cosines.start) and cosines.start[node] >= 0:
            # Δ is the cosine of the two words, times Δ of their bodies.
            similarity = cosines.values[cosines.start[node] :]
            words, below = cosines.place[cosines.node_start[h] :], row_of(deltas, children[0])
            bodies = edges.child_lane[edges.start[edges.run_start[h]] :]
            for lane in range(len(row)):
                row[lane] = similarity[words[lane]] * below[bodies[lane]]
        else:
            _subsequences(deltas, edges, chains, children, h, row)
        add_row(sums, node, h, row)


@inner_loop
def _subsequences(
    deltas: Deltas, edges: Edges, chains: _Chains, children: np.ndarray, h: int, row: np.ndarray
) -> None:
    """Δ = μ (λ² + Σ S), where S[i, j] sums the subsequences that end in the children i and j:

        S[i, j] = Δ(a_i, b_j) (1 + P[i - 1, j - 1])
        C[i, j] = λ C[i - 1, j] + S[i, j]
        P[i, j] = λ P[i, j - 1] + C[i, j]

    S is zero unless the two children are of one group, so only those edges are visited. C is held
    divided by `scale`, so that a child with no match costs one multiplication for all the lanes.
    No term is subtracted, so no precision is lost.
    """
    lam, mu, leaf, C, P = chains
    column_starts = edges.cell_start[edges.column_start[h] : edges.column_start[h + 1] + 1]
    cells = column_starts[-1] - column_starts[0]
    parents = column_starts[1] - column_starts[0] if cells and len(children) else 0
    row[:parents], row[parents:] = mu * lam**2, leaf

    started, scale = False, 1.0
    for place, child in enumerate(children):
        low, high = _find_run(edges, h, deltas.partner[child])
        scale_above = scale
        if started:
            if low < high:
                _sum_across(column_starts, edges.cell[high - 1], lam, C, P)
            scale *= lam
            if not 1e-9 < scale < 1e9:
                for cell in range(cells):
                    C[cell] *= scale
                scale = 1.0
        if low == high:
            continue
        more = place + 1 < len(children) and cells > parents
        if more and not started:
            C[:cells], P[:parents] = 0.0, 0.0
        below, unscale = row_of(deltas, child), 1 / scale
        for edge in range(np.uint64(low), np.uint64(high)):
            S = below[edges.child_lane[edge]]
            if started:
                S *= 1 + scale_above * P[edges.cell[edge]]
            if more:
                C[edges.cell[edge]] += S * unscale
            row[edges.lane[edge]] += mu * S
        started = more


@inner_loop
def _find_run(edges: Edges, parent_group: int, child_group: int) -> tuple[int, int]:
    low, high = edges.run_start[parent_group], edges.run_start[parent_group + 1]
    while low < high:
        middle = (low + high) // 2
        if edges.run_group[middle] == child_group:
            return edges.start[middle], edges.start[middle + 1]
        low, high = (middle + 1, high) if edges.run_group[middle] < child_group else (low, middle)
    return 0, 0


@inner_loop
def _sum_across(
    column_starts: np.ndarray, last_cell: int, lam: float, C: np.ndarray, P: np.ndarray
) -> None:
    """P from C, as far as `last_cell`. A cell of column j gets P[i - 1, j - 1]."""
    first = column_starts[0]
    for j in range(1, len(column_starts) - 1):
        left, own = column_starts[j - 1] - first, column_starts[j] - first
        if own > last_cell:
            break
        cells, P_left, C_left = P[own : column_starts[j + 1] - first], P[left:], C[left:]
        for lane in range(len(cells)):
            cells[lane] = lam * P_left[lane] + C_left[lane]
