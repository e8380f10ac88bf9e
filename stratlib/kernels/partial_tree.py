"""Tree kernels whose fragments keep any subsequence of a node's children."""

from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from stratlib._support.inputs import check_number
from stratlib._support.types import Features
from stratlib.kernels.cosines import (
    NO_COSINES,
    Cosines,
    cosines_in_parts,
    lengths,
    with_unit_vectors,
)
from stratlib.kernels.forest import Edges, Forest, Nodes
from stratlib.kernels.hashing import hash_text
from stratlib.kernels.tree import TreeKernel
from stratlib.kernels.tree_loops import Sums, add_row, children_of, inner_loop, outer_loop, row_of
from stratlib.text.vectors import SharesSpace, split_lexeme, word_row

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

_UNTAGGED = ~hash_text("")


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
    normalize : bool, default=True
        Whether to divide K(x, y) by the square root of K(x, x) K(y, y).
    features : transformer or str, optional
        What turns examples into trees; see `Kernel.on`.

    Examples
    --------
    The shared fragments are `S`, `a`, `c`, `(S a)`, `(S c)` and `(S a c)`:

    >>> PartialTreeKernel(lam=1, mu=1, normalize=False)(["(S a b c)"], ["(S a c)"]).tolist()
    [[6.0]]
    """

    _by_production = False
    _price = 4.5e3

    def __init__(
        self,
        lam: float = 0.4,
        mu: float = 0.4,
        terminal_factor: float = 1.0,
        *,
        normalize: bool = True,
        features: Features = None,
    ) -> None:
        self.lam = lam
        self.mu = mu
        self.terminal_factor = terminal_factor
        self.normalize = normalize
        self.features = features

    def _check_parameters(self) -> None:
        check_number("lam", self.lam)
        check_number("mu", self.mu)
        check_number("terminal_factor", self.terminal_factor, at_least=0)

    def _add_deltas(self, a: Forest, b: Forest, sums: Sums) -> None:
        _add_deltas(a, b, sums, self._chains(b), a.order, NO_COSINES)

    def _chains(self, b: Forest) -> "_Chains":
        lam, mu, cells = float(self.lam), float(self.mu), len(b.cells.child)
        leaf = mu * lam**2 * float(self.terminal_factor)
        return _Chains(lam, mu, leaf, np.empty(cells), np.empty(cells))


class SmoothedPartialTreeKernel(SharesSpace, PartialTreeKernel):
    """The partial tree kernel, with words matching by their cosine (Croce, Moschitti and Basili).

    Words are the labels `lemma::p`, and match only within one tag p. In a tree with no
    such label, the leaves are the words. A word with no vector matches only itself.

    Parameters
    ----------
    space : gensim.models.KeyedVectors
        The word vectors, under the keys `lemma::p` or `lemma`.
    lam, mu, terminal_factor : float
        As in `PartialTreeKernel`.
    threshold : float, optional
        Lower cosines count as 0, as in KeLP. The result may then not be a valid kernel.
    exact_keys : bool, default=False
        Try no other case of the space's keys, and take only labels with a tag of one letter for
        lexemes. By default `hund::nn` finds `Hund`.
    normalize : bool, default=True
        Whether to divide K(x, y) by the square root of K(x, x) K(y, y).
    features : transformer or str, optional
        What turns examples into trees; see `Kernel.on`.

    Examples
    --------
    >>> from gensim.models import KeyedVectors
    >>> space = KeyedVectors(2)
    >>> space.add_vectors(["cat", "dog"], [[1, 0], [3, 4]])
    >>> SmoothedPartialTreeKernel(space)(["(cat::n)"], ["(dog::n)"]).round(3).tolist()
    [[0.6]]
    """

    _block_factor = 2  # larger blocks repeat more words, and so need fewer cosines
    _price = 6e4

    def __init__(
        self,
        space: "KeyedVectors",
        lam: float = 0.4,
        mu: float = 0.4,
        terminal_factor: float = 1.0,
        threshold: float | None = None,
        *,
        exact_keys: bool = False,
        normalize: bool = True,
        features: Features = None,
    ) -> None:
        super().__init__(lam, mu, terminal_factor, normalize=normalize, features=features)
        self.space = space
        self.threshold = threshold
        self.exact_keys = exact_keys

    def _check_parameters(self) -> None:
        super()._check_parameters()
        self._check_space()
        if self.threshold is not None:
            check_number("threshold", self.threshold, above=-np.inf, at_most=1)

    def _add_deltas(self, a: Forest, b: Forest, sums: Sums) -> None:
        chains = self._chains(b)
        for nodes, cosines in cosines_in_parts(a, b, sums.match, self.threshold):
            _add_deltas(a, b, sums, chains, nodes, cosines)

    def _plant(self, nodes: Nodes, apart: bool) -> Forest:
        return with_unit_vectors(super()._plant(nodes, apart), self.space.vectors)

    def _mark_words(self, nodes: Nodes, labels: list[str]) -> Nodes:
        _, first, which = np.unique(nodes.label, return_index=True, return_inverse=True)
        labels = [labels[position] for position in first.tolist()]
        kinds = np.array([_word_kind(label, self.exact_keys) for label in labels], np.int64)[which]
        is_lexeme = kinds != _UNTAGGED
        has_lexemes = np.bincount(nodes.tree, is_lexeme) > 0
        is_word = np.where(has_lexemes[nodes.tree], is_lexeme, nodes.arity == 0)

        rows = np.full(len(labels), -1)
        words = np.flatnonzero(np.bincount(which, is_word)).tolist()
        rows[words] = [word_row(self.space, labels[number], self.exact_keys) for number in words]
        length = lengths(self.space.vectors, rows)
        for number in np.flatnonzero(~np.isfinite(length)):
            raise ValueError(f"the vector of {labels[number]!r} is not finite")

        has_vector = is_word & (length > 0)[which]
        kind, word = np.where(has_vector, kinds, nodes.kind), np.where(has_vector, rows[which], -1)
        return _add_bodies(nodes._replace(kind=kind, word=word))


@lru_cache(maxsize=1 << 17)
def _word_kind(label: str, exact_keys: bool) -> int:
    """A hash that the words with one tag share, and that no label has."""
    lexeme = split_lexeme(label, exact_keys)
    return ~hash_text(lexeme[1]) if lexeme else _UNTAGGED


def _add_bodies(nodes: Nodes) -> Nodes:
    """Hang each word's children under a new node, its body, which is the word's only child.

    Δ between two words is their cosine times Δ between their bodies. Many words have the same
    body, and so share that work.
    """
    source = nodes.position.repeat(1 + (nodes.word >= 0))
    label, kind, word, arity, tree, position = (field[source] for field in nodes)
    bodies = np.flatnonzero(source[1:] == source[:-1]) + 1
    label[bodies] = kind[bodies] = kind[bodies] ^ 1
    word[bodies] = position[bodies] = -1
    arity[bodies - 1] = 1
    return Nodes(label, kind, word, arity, tree, position)


class _Chains(NamedTuple):
    """The parameters of `_subsequences`, and its room for one group's cells."""

    lam: float
    mu: float
    leaf: float  # the delta of a pair with a leaf
    C: np.ndarray
    P: np.ndarray


@outer_loop
def _add_deltas(
    a: Forest, b: Forest, sums: Sums, chains: _Chains, nodes: np.ndarray, cosines: Cosines
) -> None:
    for node in nodes:
        h = sums.match[a.group[node]]
        if h < 0:
            continue
        row = row_of(a, b, sums, node)
        if b.words.start[h] < b.words.start[h + 1]:
            _similar_words(a, b, sums, cosines, node, h, row)
        else:
            _subsequences(a, b, sums, chains, node, h, row)
        add_row(a, b, sums, node, row)


@inner_loop
def _similar_words(
    a: Forest, b: Forest, sums: Sums, cosines: Cosines, node: int, h: int, row: np.ndarray
) -> None:
    """Δ = the cosine of the two words, times Δ of their bodies."""
    word = a.words.start[a.group[node]] + a.words.place[node]
    similarity, words = cosines.values[cosines.start[word] :], b.words.place[b.node_start[h] :]
    deltas = row_of(a, b, sums, children_of(a, node)[0])
    bodies = b.edges.child_lane[b.edges.start[b.edges.run_start[h]] :]
    for lane in range(len(row)):
        row[lane] = similarity[words[lane]] * deltas[bodies[lane]]


@inner_loop
def _subsequences(
    a: Forest, b: Forest, sums: Sums, chains: _Chains, node: int, h: int, row: np.ndarray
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
    children, edges = children_of(a, node), b.edges
    column_starts = b.cells.start[b.cells.column_start[h] : b.cells.column_start[h + 1] + 1]
    cells = column_starts[-1] - column_starts[0]
    parents = column_starts[1] - column_starts[0] if cells and len(children) else 0
    row[:parents], row[parents:] = mu * lam**2, leaf

    started, scale = False, 1.0
    for place, child in enumerate(children):
        low, high = _find_run(edges, h, sums.match[a.group[child]])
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
        deltas, unscale = row_of(a, b, sums, child), 1 / scale
        for edge in range(np.uint64(low), np.uint64(high)):
            S = deltas[edges.child_lane[edge]]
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
