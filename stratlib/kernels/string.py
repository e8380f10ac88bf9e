"""Kernels on sequences: the characters of a string, or the tokens of a list of strings."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.utils.validation import check_is_fitted

from stratlib._support.compiled import outer_loop
from stratlib._support.costs import price
from stratlib._support.inputs import as_objects, as_texts, check_number
from stratlib._support.types import Examples
from stratlib.kernels.kernel import Kernel
from stratlib.kernels.numbering import hash_text, mix
from stratlib.kernels.prepared import Block, Rows
from stratlib.kernels.subsequences import Bundles, best_lanes, bundle, subsequence_sums
from stratlib.kernels.vector import LinearKernel, Postings, postings

# Within these limits no subsequence count overflows, and a thread needs about 40 MB at most.
MAX_N, MAX_SYMBOLS = 32, 20_000


def _token_code(token: str) -> int:
    """A number that is never negative, and is the same for a character as a token or in a text."""
    return ord(token) if len(token) == 1 else hash_text(token) % 2**63


def _encode(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """Every example's symbols end to end, as numbers that need no vocabulary, and their counts."""
    codes = [
        np.frombuffer(row.encode("utf-32-le", "surrogatepass"), "<u4")
        if isinstance(row, str)
        else np.fromiter(map(_token_code, row), np.int64)
        for row in rows
    ]
    return np.concatenate(codes, dtype=np.int64), _sizes(rows)


def _sizes(rows: Rows) -> np.ndarray:
    return np.fromiter(map(len, rows), np.int64, len(rows))


@dataclass(eq=False, repr=False)
class _StringKernel(Kernel):
    n: int | Sequence[int] = 3
    normalize: bool = field(default=True, kw_only=True)
    _block_symbols: ClassVar[int]
    _block_strings: ClassVar[int]

    def _weight_by_length(self) -> dict[int, float]:
        lengths = np.ravel(self.n).tolist()
        for length in lengths:
            check_number("n", length, at_most=MAX_N, kind=Integral)
        if not lengths or len(set(lengths)) < len(lengths):
            raise ValueError(f"n must be a length, or several different ones; got {self.n!r}")
        weights = self.weights  # type: ignore[attr-defined]
        weights = [1.0] * len(lengths) if weights is None else weights
        if np.shape(weights) != (len(lengths),):
            raise ValueError(f"weights must list one number for each n in {lengths}: {weights!r}")
        for weight in weights:
            check_number("each of the weights", weight)
        return dict(zip(map(int, lengths), map(float, weights), strict=True))

    def _rows(self, X: Examples) -> Rows:
        self._weight_by_length()
        examples = as_objects(X)
        for row, example in enumerate(examples):
            if isinstance(example, str):
                continue
            listed = isinstance(example, list | tuple | np.ndarray)
            if not (listed and all(isinstance(token, str) for token in example)):
                raise TypeError(f"row {row} is neither a string nor a list of strings")
            examples[row] = tuple(map(str, example))
        return examples

    def _loads(self, rows: Rows) -> np.ndarray:
        return np.maximum(_sizes(rows) / self._block_symbols, 1 / self._block_strings)


@dataclass(eq=False, repr=False)
class SubsequenceKernel(_StringKernel):
    """Counts shared subsequences, an occurrence weighing lam ** span (Lodhi et al. 2002).

    An example is a string, whose symbols are characters, or a list of tokens. It has at most
    20,000 symbols; one shorter than every n has the value 0 with everything. A pair takes time
    in proportion to n · len(s) · len(t).

    Parameters
    ----------
    n : int or sequence of int, default=3
        The length of the subsequences, up to 32. Several lengths are summed in one pass.
    lam : float, default=0.5
        The decay λ, above 0 and at most 1.
    weights : sequence of float, optional
        A factor for each length, applied before normalising. By default all are 1.
    normalize, features
        As in `Kernel`. By default it is normalised.

    Examples
    --------
    >>> SubsequenceKernel(2, lam=0.5, normalize=False)(["car"], ["cat", "car"]).tolist()
    [[0.0625, 0.140625]]
    """

    lam: float = 0.5
    weights: Sequence[float] | None = None
    _block_symbols, _block_strings = 1 << 16, 128  # so that even 300 sentences use two threads

    def _rows(self, X: Examples) -> Rows:
        check_number("lam", self.lam, at_most=1)
        rows = super()._rows(X)
        for row in np.flatnonzero(_sizes(rows) > MAX_SYMBOLS):
            raise ValueError(
                f"row {row} has {len(rows[row]):,} symbols; the limit is {MAX_SYMBOLS:,}. "
                "Shorten it, give it as a list of tokens, or use NGramKernel"
            )
        return rows

    def _index(self, rows: Rows) -> Bundles:
        return bundle(*_encode(rows), best_lanes(self._weight_by_length()))

    def _sums(
        self, a: Bundles, b: Bundles, first: int | np.ndarray, last: int | np.ndarray
    ) -> np.ndarray:
        """Each bundle of b against a's strings from `first` to before `last`, longest first."""
        weights, lam = self._weight_by_length(), float(self.lam)
        # Normalising cancels the shortest length's power of λ, which might underflow.
        cancelled = min(weights) if self.normalize else 0
        factors = tuple(
            weights[n] * lam ** (2 * (n - cancelled)) if n in weights else None
            for n in range(1, max(weights) + 1)
        )
        spans = np.empty((len(b.firsts), 2), np.int64)
        spans[:, 0], spans[:, 1] = first, np.minimum(last, len(a.order))
        return subsequence_sums(a, b, spans, lam, factors)[:, : len(b.order)]

    def _values(self, a: Bundles, b: Bundles) -> np.ndarray:
        if a is b:
            upper = np.triu(self._sums(a, a, 0, a.firsts + len(a.lanes)))
            values = upper + np.triu(upper, 1).T
        elif len(a.symbols) * b.columns.size <= len(b.symbols) * a.columns.size:
            values = self._sums(a, b, 0, len(a.order))
        else:  # a's bundles waste fewer lanes
            values = self._sums(b, a, 0, len(b.order)).T
        return values[np.argsort(a.order)][:, np.argsort(b.order)]

    def _self_values(self, a: Bundles) -> np.ndarray:
        return self._sums(a, a, a.firsts, a.firsts + len(a.lanes)).diagonal()[np.argsort(a.order)]

    def _work(self, a: Block, b: Block) -> float:
        cells = int(np.max(self.n)) * len(a.index.symbols) * len(b.index.symbols)
        return price("subsequence kernel", cells)


@dataclass(eq=False, repr=False)
class NGramKernel(_StringKernel):
    """The dot product of counts of contiguous n-grams, also called the spectrum kernel.

    Examples are strings or lists of tokens, of any length.

    Parameters
    ----------
    n, weights, normalize, features
        As in `SubsequenceKernel`.

    Examples
    --------
    >>> NGramKernel(2, normalize=False)(["banana"], ["ananas"]).tolist()
    [[8.0]]
    """

    weights: Sequence[float] | None = None
    _block_symbols, _block_strings = 1 << 18, 1024
    _price = price("n-gram kernel")

    def _index(self, rows: Rows) -> Postings:
        weights, (symbols, sizes) = self._weight_by_length(), _encode(rows)
        owner = np.repeat(np.arange(len(rows)), sizes)
        hashes, found = np.ones(len(symbols), np.int64), []
        for n in range(1, max(weights) + 1):
            hashes = hashes[: len(symbols[n - 1 :])]  # of the n-gram that starts at each symbol
            _extend(hashes, symbols[n - 1 :])
            if n in weights:
                within_one_example = owner[: len(hashes)] == owner[n - 1 :]
                starts = np.flatnonzero(within_one_example)
                found.append((hashes[starts], owner[starts], np.full(len(starts), weights[n])))
        hashes, owners, values = map(np.concatenate, zip(*found, strict=True))
        return postings(hashes, owners, np.sqrt(values), len(rows))

    def _values(self, a: Postings, b: Postings) -> np.ndarray:
        return a.products(b)

    def _self_values(self, a: Postings) -> np.ndarray:
        return a.squared_norms()


@outer_loop
def _extend(hashes: np.ndarray, symbols: np.ndarray) -> None:
    for i, symbol in enumerate(symbols):
        hashes[i] = mix(hashes[i], symbol)


class WeightedWords(TransformerMixin, BaseEstimator):
    """Texts to sparse rows of log(1 + tf) · log(N / df), over the lowercased words seen in `fit`.

    `TfidfVectorizer` cannot give this weighting: it adds 1 to both logarithms.
    """

    counter_: CountVectorizer
    idf_: np.ndarray

    def fit(self, X: Examples, y: object = None) -> Self:
        self.counter_ = CountVectorizer(token_pattern=r"\w+")
        counts = self.counter_.fit_transform(as_texts(X))
        self.idf_ = np.log(counts.shape[0] / np.bincount(counts.indices))
        return self

    def transform(self, X: Examples) -> sparse.csr_array:
        check_is_fitted(self)
        return sparse.csr_array(self.counter_.transform(as_texts(X)).log1p().multiply(self.idf_))


def word_kernel() -> LinearKernel:
    """The cosine between texts' `WeightedWords`, the baseline of Lodhi et al. (2002)."""
    return LinearKernel(normalize=True, features=WeightedWords())
