"""The partial tree kernel in which words match by their cosine.

Cosines are a third of its work, so they are in single precision, as word vectors are. Each is right
to about 1e-7, and its last digit may depend on the CPU and on the other words of the block.
"""

import warnings
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from stratlib._support.compiled import compiled
from stratlib._support.costs import price
from stratlib._support.inputs import check_number
from stratlib._support.types import Features
from stratlib.kernels.forest import Forest, Nodes
from stratlib.kernels.numbering import distinct, first_of_runs, hash_text, starts
from stratlib.kernels.partial_tree import Cosines, PartialTreeKernel
from stratlib.kernels.prepared import Rows
from stratlib.kernels.tree_kernel import Deltas, Sums, read_nodes
from stratlib.text.vectors import SharesSpace, split_lexeme, word_row

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

_UNTAGGED = ~hash_text("")
_FEWEST_KNOWN = 0.05  # of the distinct words; with fewer, `fit` warns
_MOST_COSINES = 1 << 23  # about 32 MB for each thread
_FEW_WORDS = 8  # up to here, BLAS takes longer to rearrange the other side than to multiply
_PADDING = 32  # a loop over a multiple of this many numbers ends on a whole vector instruction


class _Words(NamedTuple):
    """The distinct words of each group of a forest."""

    start: np.ndarray  # by group
    counts: np.ndarray  # by group
    units: np.ndarray  # their vectors at unit length, copied so that they are read in order
    place: np.ndarray  # by node: its place among the words of its group


class SmoothedPartialTreeKernel(SharesSpace, PartialTreeKernel):
    """The partial tree kernel, with words matching by their cosine (Croce, Moschitti and Basili).

    Words are the labels `lemma::p`, which match only within one tag p, and the other leaves,
    except those that describe such a label by hanging under it. A word with no vector matches
    only itself, and `fit` warns if nearly all are such.

    Parameters
    ----------
    space : gensim.models.KeyedVectors
        The word vectors, under the keys `lemma::p` or `lemma`, in any case.
    lam, mu, terminal_factor : float
        As in `PartialTreeKernel`.
    threshold : float, optional
        Lower cosines count as 0, as in KeLP. The result may then not be a valid kernel.
    normalize, features
        As in `Kernel`. By default it is normalised.

    Examples
    --------
    >>> from gensim.models import KeyedVectors
    >>> space = KeyedVectors(2)
    >>> space.add_vectors(["cat", "dog"], [[1, 0], [3, 4]])
    >>> SmoothedPartialTreeKernel(space)(["(cat::n)"], ["(dog::n)"]).round(3).tolist()
    [[0.6]]
    """

    lexemes_only_: bool = False  # only old files set it: a tree with a lexeme has no other words
    _kept_by_clones = (*SharesSpace._kept_by_clones, "lexemes_only_")
    _block_factor = 2  # larger blocks repeat more words, and so need fewer cosines
    _price = price("smoothed partial tree kernel")

    def __init__(
        self,
        space: "KeyedVectors",
        lam: float = 0.4,
        mu: float = 0.4,
        terminal_factor: float = 1.0,
        threshold: float | None = None,
        *,
        normalize: bool = True,
        features: Features = None,
    ) -> None:
        super().__init__(lam, mu, terminal_factor, normalize=normalize, features=features)
        self.space = space
        self.threshold = threshold

    def _check_parameters(self) -> None:
        super()._check_parameters()
        self._check_space()
        if self.threshold is not None:
            check_number("threshold", self.threshold, above=-np.inf, at_most=1)

    def _check_training(self, rows: Rows) -> None:
        nodes, labels, parent = read_nodes(rows[:: len(rows) // 100 + 1])
        is_word = self._are_words(nodes, self._kinds(labels), parent)
        words = list(dict.fromkeys(labels[position] for position in np.flatnonzero(is_word)))
        if (self._space_rows(words) >= 0).sum() < _FEWEST_KNOWN * len(words):
            warnings.warn(
                f"the word space knows fewer than {_FEWEST_KNOWN:.0%} of the trees' words, so the "
                "kernel is nearly the plain PartialTreeKernel. Its keys must be in the trees' "
                f"language, as lemma or lemma::p; the first are {self.space.index_to_key[:3]}",
                stacklevel=1,
            )

    def _nodes(self, trees: Rows) -> Nodes:
        nodes, labels, parent = read_nodes(trees)
        example, which = distinct(nodes.label)
        labels = [labels[position] for position in example.tolist()]
        kinds = self._kinds(labels)[which]
        is_word = self._are_words(nodes, kinds, parent)

        rows, words = np.full(len(labels), -1), np.bincount(which, is_word).nonzero()[0]
        rows[words] = self._space_rows([labels[number] for number in words.tolist()])
        word = np.where(is_word, rows[which], -1)
        return _add_bodies(nodes._replace(kind=np.where(word >= 0, kinds, nodes.kind), word=word))

    def _kinds(self, labels: list[str]) -> np.ndarray:
        return np.array([_word_kind(label, self.exact_keys_) for label in labels], np.int64)

    def _are_words(self, nodes: Nodes, kinds: np.ndarray, parent: np.ndarray) -> np.ndarray:
        is_lexeme = kinds != _UNTAGGED
        describes = is_lexeme[parent] & (parent >= 0)
        if self.lexemes_only_:
            describes = np.bincount(nodes.tree, is_lexeme)[nodes.tree] > 0
        return is_lexeme | ((nodes.arity == 0) & ~describes)

    def _space_rows(self, words: list[str]) -> np.ndarray:
        """Each word's row in the space; -1 if it has none, or one of zeros."""
        rows = np.array([word_row(self.space, word, self.exact_keys_) for word in words], np.int64)
        known = (rows >= 0).nonzero()[0]
        largest = np.abs(self.space.vectors[rows[known]]).max(axis=1, initial=0)
        for number in known[~np.isfinite(largest)]:
            raise ValueError(f"the vector of {words[number]!r} is not finite")
        rows[known[largest == 0]] = -1
        return rows

    def _plant(self, nodes: Nodes, apart: bool) -> Forest:
        forest = super()._plant(nodes, apart)
        forest.words = _words_among(forest, np.arange(len(forest.word)), self.space.vectors)
        return forest

    def _add_deltas(self, a: Forest, b: Forest, deltas: Deltas, sums: Sums) -> None:
        match = deltas.partner[a.node_start[:-1]]
        widths = b.words.counts[match] * (match >= 0)
        parts = a.words.counts @ widths // _MOST_COSINES + 1  # so that memory is bounded
        for nodes in np.array_split(deltas.nodes, parts) if parts > 1 else [deltas.nodes]:
            words = _words_among(a, np.sort(nodes), self.space.vectors) if parts > 1 else a.words
            tables = starts(words.counts * widths)
            values = np.empty(tables[-1], np.float32)
            _multiply_groups(words, b.words, match, tables, values)
            if self.threshold is not None:
                # A cosine that equals it must pass despite rounding, which is largest near 1.
                values *= values >= self.threshold - 1e-5 * abs(self.threshold) - 1e-8
            start = np.where(a.word >= 0, tables[a.group] + words.place * widths[a.group], -1)
            cosines = Cosines(start, values, b.words.place, b.node_start)
            self._add_subsequences(b, deltas._replace(nodes=nodes), sums, cosines)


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
    bodies = (source[1:] == source[:-1]).nonzero()[0] + 1
    label[bodies] = kind[bodies] = kind[bodies] ^ 1
    word[bodies] = position[bodies] = -1
    arity[bodies - 1] = 1
    return Nodes(label, kind, word, arity, tree, position)


def _words_among(forest: Forest, nodes: np.ndarray, vectors: np.ndarray) -> _Words:
    nodes = nodes[forest.word[nodes] >= 0]
    group, row = forest.group[nodes], forest.word[nodes]
    is_first = first_of_runs(group) | first_of_runs(row)
    counts = np.bincount(group[is_first], minlength=len(forest.keys))
    start, place = starts(counts), np.zeros(len(forest.word), np.uint32)
    place[nodes] = is_first.cumsum() - 1 - start[group]
    units = np.zeros((start[-1], vectors.shape[1] + -vectors.shape[1] % _PADDING), np.float32)
    _fill_units(vectors, row[is_first], units)
    return _Words(start, counts, units, place)


@compiled(fastmath={"contract", "reassoc"})
def _multiply_groups(
    a: _Words, b: _Words, match: np.ndarray, tables: np.ndarray, values: np.ndarray
) -> None:
    """For each group of a, write a table of cosines into `values`, where `tables` says."""
    for g, h in enumerate(match):
        if tables[g] == tables[g + 1]:
            continue
        own, others = a.units[a.start[g] : a.start[g + 1]], b.units[b.start[h] : b.start[h + 1]]
        table, count = values[tables[g] : tables[g + 1]].reshape((len(own), len(others))), len(own)
        if count > _FEW_WORDS:
            np.dot(own, others.T, table)  # SciPy's BLAS; conda's NumPy has MKL, slower on AMD
            continue
        for j in range(len(others)):
            for i in range(0, count, 2):  # two at a time, which share the reading of the other
                partner = i + (i + 1 < count)
                first = second = np.float32(0)
                for k in range(others.shape[1]):
                    first += own[i, k] * others[j, k]
                    second += own[partner, k] * others[j, k]
                table[i, j], table[partner, j] = first, second


@compiled(fastmath={"contract", "reassoc"})
def _fill_units(vectors: np.ndarray, rows: np.ndarray, units: np.ndarray) -> None:
    for i, row in enumerate(rows):
        vector, squares = vectors[row], 0.0
        for k in range(len(vector)):
            squares += np.float64(vector[k]) * vector[k]
        scale = 1 / np.sqrt(squares)
        for k in range(len(vector)):
            units[i, k] = vector[k] * scale
