"""The four tree kernels. Each sums Δ(a, b) over the nodes a of one tree and b of the other."""

import re
from functools import lru_cache
from hashlib import blake2b
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from stratlib.inputs import as_objects, check_number
from stratlib.kernels.base import Kernel
from stratlib.kernels.forest import Forest, Nodes, plant
from stratlib.kernels.prepared import Prepared, Rows
from stratlib.kernels.tree_loops import Rule, sum_deltas
from stratlib.text.vectors import SharesSpace, word_row
from stratlib.tree import Tree

MAX_NODES = 30_000  # about 10,000 words; the work for a pair can grow with the square of this
_BLOCK_NODES, _BLOCK_TREES = 14_000, 1024
_LEXEME = re.compile(r"(?:LEX##)?(.+::(.))", re.DOTALL)
_NO_VECTORS = np.empty((0, 0), np.float32)


class _Trees(NamedTuple):
    count: int  # type: ignore[assignment]
    nodes: Nodes
    forest: Forest


@lru_cache(maxsize=1 << 17)
def _hash(label: str, role: bytes = b"label") -> int:
    digest = blake2b(label.encode(errors="surrogatepass"), digest_size=8, person=role).digest()
    return int.from_bytes(digest, signed=True)


class _TreeKernel(Kernel):
    _price = 4e3

    def _rule(self) -> Rule:
        raise NotImplementedError

    def _smoothing(self) -> tuple[np.ndarray, float]:
        """The word vectors, and the cosine below which words count as unrelated."""
        return _NO_VECTORS, -1.0

    def _find_words(self, nodes: Nodes, labels: list[str], which: np.ndarray) -> Nodes:
        return nodes

    def _rows(self, X: Any) -> Rows:
        self._rule()
        trees = as_objects(X, "trees")
        for row, tree in enumerate(trees):
            if isinstance(tree, str):
                try:
                    trees[row] = tree = Tree.parse(tree)
                except ValueError as error:
                    hint = "" if "(" in tree else "; for raw text use .on(DependencyTrees())"
                    raise ValueError(f"row {row} is not a tree: {error}{hint}") from None
            if not isinstance(tree, Tree):
                raise TypeError(f"row {row} is a {type(tree).__name__}, not a Tree or brackets")
            if tree.size > MAX_NODES:
                raise ValueError(f"row {row} has {tree.size:,} nodes; the limit is {MAX_NODES:,}")
        return trees

    def _loads(self, rows: Rows) -> np.ndarray:
        return np.maximum(np.array([tree.size for tree in rows]) / _BLOCK_NODES, 1 / _BLOCK_TREES)

    def _index(self, rows: Rows) -> _Trees:
        labels = list(chain.from_iterable(tree.labels for tree in rows))
        numbers = {label: number for number, label in enumerate(dict.fromkeys(labels))}
        which = np.fromiter(map(numbers.__getitem__, labels), np.int64, len(labels))
        hashes = np.fromiter(map(_hash, numbers), np.int64, len(numbers))[which]
        arity = np.fromiter(chain.from_iterable(tree.arities for tree in rows), np.int64)
        owner = np.repeat(np.arange(len(rows)), [tree.size for tree in rows])
        _check_shapes(arity, owner)
        nodes = Nodes(hashes, hashes, np.full(len(labels), -1), arity, owner)
        nodes = self._find_words(nodes, list(numbers), which)
        return _Trees(len(rows), nodes, plant(nodes, not self._rule().partial, apart=False))

    def _sum(self, a: Forest, b: Forest, *targets: Any) -> np.ndarray:
        return sum_deltas(a, b, self._rule(), *self._smoothing(), *targets)

    def _values(self, a: _Trees, b: _Trees) -> np.ndarray:
        if 4 * b.count < a.count:  # the loops are vectorised along the second forest
            return self._values(b, a).T
        shape = (a.count, b.count)
        return self._sum(a.forest, b.forest, a.forest.use_tree, b.forest.use_tree, shape)

    def _self_values(self, a: _Trees) -> np.ndarray:
        alone = plant(a.nodes, not self._rule().partial, apart=True)
        columns = np.zeros_like(alone.use_tree)
        return self._sum(alone, alone, alone.use_tree, columns, (a.count, 1))[:, 0]

    def by_node(self, example: Prepared, others: Prepared) -> np.ndarray:
        """K(example, other) split by the example's nodes: preorder rows, a column per other."""
        (a,) = self._blocks(example)
        forest, parts = a.index.forest, []
        for b in self._blocks(others):
            targets = forest.use_position, b.index.forest.use_tree, (a.rows[0].size, len(b))
            part = self._sum(forest, b.index.forest, *targets)
            parts.append(part if a.scale is None else part * a.scale * b.scale)
        return np.hstack(parts)


def _check_shapes(arity: np.ndarray, owner: np.ndarray) -> None:
    """The compiled loops index by these arities unchecked."""
    if len(arity) == len(owner) > 0 and arity.min() >= 0:
        unfilled = np.cumsum(arity - 1) + owner + 1
        if np.array_equal(unfilled == 0, np.diff(owner, append=-1) != 0) and unfilled.min() == 0:
            return
    raise ValueError("a tree's arities do not describe one tree in preorder")


class SubsetTreeKernel(_TreeKernel):
    """Counts shared fragments that keep all of a node's children or none (Collins and Duffy).

    Δ = λ Π (1 + Δ(a_i, b_i)) for equal productions. With `leaves`, as in KeLP, each pair of
    equal leaves adds λ.
    """

    _sigma = 1.0

    def __init__(
        self,
        lam: float = 0.4,
        leaves: bool = False,
        *,
        normalize: bool = True,
        features: Any = None,
    ) -> None:
        self.lam = lam
        self.leaves = leaves
        self.normalize = normalize
        self.features = features

    def _rule(self) -> Rule:
        check_number("lam", self.lam)
        return Rule(False, float(self.lam), float(self.lam * bool(self.leaves)), sigma=self._sigma)


class SubtreeKernel(SubsetTreeKernel):
    """Counts shared complete subtrees: Δ = λ Π Δ(a_i, b_i) for equal productions."""

    _sigma = 0.0


class PartialTreeKernel(_TreeKernel):
    """Counts shared fragments that keep any subsequence of a node's children (Moschitti).

    `mu` decays with each node of a fragment, `lam` with each child skipped, and
    `terminal_factor` weighs matches with a leaf.
    """

    def __init__(
        self,
        lam: float = 0.4,
        mu: float = 0.4,
        terminal_factor: float = 1.0,
        *,
        normalize: bool = True,
        features: Any = None,
    ) -> None:
        self.lam = lam
        self.mu = mu
        self.terminal_factor = terminal_factor
        self.normalize = normalize
        self.features = features

    def _rule(self) -> Rule:
        check_number("lam", self.lam)
        check_number("mu", self.mu)
        check_number("terminal_factor, unless 0,", self.terminal_factor or 1)
        leaf = self.mu * self.lam**2 * self.terminal_factor
        return Rule(True, float(self.lam), float(leaf), float(self.mu))


class SmoothedPartialTreeKernel(SharesSpace, PartialTreeKernel):
    """The partial tree kernel, with words matching by their cosine (Croce, Moschitti and Basili).

    Words are the labels `lemma::p`, and match only within one tag letter p. In a tree with no
    such label, the leaves are the words. A word with no vector matches only itself. A
    `threshold` sets lower cosines to 0, as KeLP does; the result may then not be a valid kernel.
    """

    _price = 1e4

    def __init__(
        self,
        space: Any,
        lam: float = 0.4,
        mu: float = 0.4,
        terminal_factor: float = 1.0,
        threshold: float | None = None,
        *,
        normalize: bool = True,
        features: Any = None,
    ) -> None:
        super().__init__(lam, mu, terminal_factor, normalize=normalize, features=features)
        self.space = space
        self.threshold = threshold

    def _smoothing(self) -> tuple[np.ndarray, float]:
        self._check_space()
        threshold = -1.0 if self.threshold is None else self.threshold
        check_number("threshold", threshold, above=-np.inf, at_most=1)
        return self.space.vectors, float(threshold)

    def _find_words(self, nodes: Nodes, labels: list[str], which: np.ndarray) -> Nodes:
        vectors, _ = self._smoothing()
        rows, kinds = np.full(len(labels), -1), np.full(len(labels), _hash("", b"tag"))
        is_lexeme = np.zeros(len(labels), bool)
        for number, lexeme in enumerate(map(_LEXEME.fullmatch, labels)):
            if lexeme:
                is_lexeme[number] = True
                rows[number] = word_row(self.space, lexeme[1])
                kinds[number] = _hash(lexeme[2], b"tag")
        has_lexemes = np.bincount(nodes.tree, is_lexeme[which]) > 0
        is_plain_word = ~has_lexemes[nodes.tree] & (nodes.arity == 0)
        for number in set(which[is_plain_word].tolist()):
            row = word_row(self.space, labels[number])
            rows[number] = row if row >= 0 else word_row(self.space, labels[number].lower())
        known = np.flatnonzero(rows >= 0)
        largest = np.abs(vectors[rows[known]]).max(axis=1, initial=0)
        if not np.isfinite(largest).all():
            raise ValueError(f"the vector of {labels[known[largest.argmax()]]!r} is not finite")
        rows[known[largest == 0]] = -1
        word = np.where(is_lexeme[which] | is_plain_word, rows[which], -1)
        return nodes._replace(word=word, kind=np.where(word >= 0, kinds[which], nodes.kind))
