"""What every kernel shares: its inputs, normalisation, blockwise evaluation and algebra."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass, field
from itertools import accumulate, combinations_with_replacement, pairwise, product
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from stratlib._support.compiled import outer_loop
from stratlib._support.costs import price, spend
from stratlib._support.inputs import check_number
from stratlib._support.memory import one_call
from stratlib._support.parallel import has_cluster, on_processes, on_threads, single_threaded_blas
from stratlib._support.types import Examples, Features, Labels
from stratlib.kernels.features import (
    apply_features,
    fit_features,
    for_stream,
    grow_features,
    is_fitted,
    is_stateless,
)
from stratlib.kernels.prepared import Block, Prepared, Rows, count_rows, join_rows, take_rows


@dataclass(eq=False, repr=False)
class Kernel(BaseEstimator):
    """A similarity between examples. `k(X, Y)` is the Gram matrix.

    Kernels add and multiply, with each other and with numbers.

    Parameters
    ----------
    normalize : bool
        Whether to divide K(x, y) by the square root of K(x, x) K(y, y).
    features : transformer or str, optional
        What turns examples into the kernel's input, or the name of a column; `on` sets it.

    Notes
    -----
    To write a kernel, subclass this one and define three methods. Each may return a list.

    - `_rows(X)` checks the examples, and gives one item for each.
    - `_values(a, b)` gives a new matrix of K, not normalised, between two arrays of such items.
    - `_self_values(a)` gives K(x, x), not normalised, for each item.

    A constructor of its own also takes and keeps `normalize` and `features`. A cascade takes such
    a kernel to be costly. `stratlib.save` refuses it, since a model file holds no code: use
    `pickle`, or fit the learner and make it a level as `Pretrained(learner)`, which `save` leaves
    out and `load` is given again.

    Examples
    --------
    >>> from stratlib.kernels import LinearKernel, SubsetTreeKernel
    >>> from stratlib.text import BagOfWords
    >>> kernel = LinearKernel().on(BagOfWords()) + 2 * SubsetTreeKernel()
    >>> kernel(["(N cat)"]).round(2)
    array([[3.]])
    >>> class SharedWords(Kernel):
    ...     def _rows(self, X):
    ...         return [set(text.split()) for text in X]
    ...     def _values(self, a, b):
    ...         return [[len(x & y) for y in b] for x in a]
    ...     def _self_values(self, a):
    ...         return [len(x) for x in a]
    >>> SharedWords(normalize=True)(["a cat"], ["a dog", "a cat"]).round(2)
    array([[0.5, 1. ]])
    """

    normalize: bool = field(default=False, kw_only=True)
    features: Features = field(default=None, kw_only=True)
    features_: Features = field(init=False)
    _price = price("unknown kernel")  # to compare two full blocks

    def _rows(self, X: Examples) -> Rows:
        """Check the examples, and give one row per example."""
        raise NotImplementedError

    def _check_parameters(self) -> None:
        """Refuse a parameter that is out of its range."""

    def _check_training(self, rows: Rows) -> None:
        """Say so if the kernel does not suit the examples that it is fitted on."""

    def _loads(self, rows: Rows) -> np.ndarray:
        """The share of a block that each example fills."""
        return np.full(count_rows(rows), 1 / 512)

    def _index(self, rows: Rows) -> Any:
        """Whatever is worth computing once for a block of rows."""
        return rows

    def _values(self, a: Any, b: Any) -> np.ndarray:
        """A new matrix of the values, not normalised, between two indexed blocks."""
        raise NotImplementedError

    def _self_values(self, a: Any) -> np.ndarray:
        """K(x, x), not normalised, for each example of an indexed block."""
        raise NotImplementedError

    @one_call()
    def __call__(self, X: Examples, Y: Examples | None = None) -> np.ndarray:
        """The Gram matrix, with a row for each of X and a column for each of Y, by default X.

        A transformer that has not been fitted is fitted on Y alone, as on a training set.
        """
        if Y is None:
            kernel, A = self._fitted_on(X)
            return kernel.gram(A)
        kernel, B = self._fitted_on(Y)
        A = kernel.prepare(X)
        if _widths(A.rows) != _widths(B.rows):
            raise ValueError(f"vectors differ in length: {_widths(A.rows)} and {_widths(B.rows)}")
        return kernel.gram(A, B)

    @one_call()
    def diag(self, X: Examples | Prepared) -> np.ndarray:
        """K(x, x) for each example."""
        kernel, A = (self, X) if isinstance(X, Prepared) else self._fitted_on(X)
        return np.concatenate([np.empty(0), *map(kernel._diagonal, kernel._blocks(A))])

    def on(self, features: Features) -> Self:
        """This kernel on a transformer's output, or on the DataFrame's column of that name."""
        if not (isinstance(features, str) or hasattr(features, "transform")):
            raise TypeError(f".on() takes a transformer or a column's name, got {features!r}")
        if "features" not in self.get_params(deep=False):  # then a clone would lose them
            raise TypeError(f".on() needs {type(self).__name__} to have a parameter `features`")
        kernel = copy(self)
        kernel.__dict__.pop("features_", None)
        kernel.features = features if self.features is None else (features, self.features)
        return kernel

    def __add__(self, other: Kernel | int) -> Kernel:
        if isinstance(other, Kernel):
            return SumKernel(self, other)
        return self if other == 0 else NotImplemented  # the built-in sum starts from 0

    def __mul__(self, other: Kernel | float) -> Kernel:
        if isinstance(other, Real):
            check_number("a kernel's factor", other, at_least=0)
            return ScaledKernel(self, float(other))
        return ProductKernel(self, other) if isinstance(other, Kernel) else NotImplemented

    __radd__, __rmul__ = __add__, __mul__
    __array_ufunc__ = None  # so that numpy's numbers multiply a kernel as Python's do

    def fit(self, X: Examples, y: Labels | None = None) -> Self:
        """Fit the transformers given to `on`."""
        self.fit_prepare(X, y)
        return self

    @one_call()
    def fit_prepare(self, X: Examples, y: Labels | None = None, grow: bool = False) -> Prepared:
        """`fit`, then `prepare`. With `grow`, vocabularies fitted before are extended."""
        return Prepared(self._read(X, y, "grow" if grow else "fit"))

    @one_call()
    def prepare(self, X: Examples) -> Prepared:
        """Transform and check examples once, for any number of calls to `gram` and `dot`."""
        return Prepared(self._read(X, None, "apply"))

    @single_threaded_blas()
    def gram(self, A: Prepared, B: Prepared | None = None, dtype: type = float) -> np.ndarray:
        """The Gram matrix of prepared examples."""
        gram: np.ndarray = np.empty((len(A), len(A if B is None else B)), dtype)

        def write(rows: slice, columns: slice, values: np.ndarray) -> None:
            gram[rows, columns] = values
            if B is None:
                _mirror(values, gram, rows.start, columns.start)

        list(self.tiles(write, A, B))
        return gram

    @single_threaded_blas()
    def dot(self, A: Prepared, B: Prepared, weights: np.ndarray) -> np.ndarray:
        """`gram(A, B) @ weights`, without holding the Gram matrix."""
        sums = np.zeros((len(A), weights.shape[1]))
        for rows, part in self.tiles(lambda i, j, values: (i, values @ weights[j]), A, B):
            sums[rows] += part
        return sums

    def tiles[T](
        self, use: Callable[[slice, slice, np.ndarray], T], A: Prepared, B: Prepared | None
    ) -> Iterator[T]:
        """Yield `use(rows, columns, values)` for each piece of the Gram matrix.

        Without B, the pieces are those on and above the diagonal. `use` runs in the thread that
        made the piece, while that is still in its cache.
        """
        left = right = self._blocks(A)
        if B is None:
            pairs = list(combinations_with_replacement(range(len(left)), 2))
            count = len(A) * (len(A) + 1) // 2
        else:
            right = self._blocks(B)
            pairs, count = list(product(range(len(left)), range(len(right)))), len(A) * len(B)
        work = sum(self._work(left[i], right[j]) for i, j in pairs)
        spend(kernel_values=count, kernel_evaluations=count if self._computes else 0, work=work)
        shared = self, _placed(left), _placed(right)
        if work < 5e3:  # less than it takes to start threads
            return (use(*_tile(shared, pair)) for pair in pairs)
        if has_cluster():
            return (use(*tile) for tile in on_processes(_tile, shared, pairs, "kernel blocks"))
        return on_threads(lambda pair: use(*_tile(shared, pair)), pairs, "kernel blocks")

    def for_stream(self) -> Self:
        """A copy whose fitted transformers stay so. One that a stream cannot fit is refused."""
        kernel = self._copy()
        for own in kernel._family():
            own.features = for_stream(own.features, is_last=not own._parts_transform())
        return kernel

    def _copy(self) -> Self:
        """A copy of this kernel and of its parts, which shares all else with them."""
        kernel = copy(self)
        for name, part in self._named_parts().items():
            setattr(kernel, name, part._copy())
        return kernel

    def _named_parts(self) -> dict[str, Kernel]:
        return {name: part for name, part in vars(self).items() if isinstance(part, Kernel)}

    def _family(self) -> list[Kernel]:
        """This kernel, and all that it is made of."""
        return [self, *(own for part in self._named_parts().values() for own in part._family())]

    def _parts_transform(self) -> bool:
        return any(part.features is not None for part in self._family()[1:])

    def _is_stateless(self) -> bool:
        return all(is_stateless(kernel.features) for kernel in self._family())

    @property
    def _computes(self) -> bool:
        """False if every value was kept from an earlier fit."""
        parts = self._named_parts().values()
        return not parts or any(part._computes for part in parts)

    def _settings(self) -> list:
        """All that the values depend on, given the rows."""
        settings: list = [type(self)]
        for name, value in vars(self).items():
            if isinstance(value, Kernel):
                settings += value._settings()
            elif not name.startswith(("features", "_")):
                settings.append(value)
        return settings

    def _fitted_on(self, X: Examples) -> tuple[Kernel, Prepared]:
        """This kernel or, if a transformer has yet to be fitted, a copy; and X prepared."""
        if all(hasattr(own, "features_") or is_fitted(own.features) for own in self._family()):
            return self, self.prepare(X)
        kernel = self._copy()
        return kernel, Prepared(kernel._read(X, None, "complete"))

    def _read(self, X: Examples, y: Labels | None, mode: str) -> Rows:
        """X as rows. Transformers `apply`, `fit`, `grow`, or `complete` what is not yet fitted."""
        fits = mode == "fit" or (mode != "apply" and not hasattr(self, "features_"))
        if fits:
            self.features_, X = fit_features(self.features, X, y, refit=mode != "complete")
        elif mode == "grow" and not self._parts_transform():
            X = grow_features(self.features_, X)
        else:
            X = apply_features(getattr(self, "features_", self.features), X)
        rows = self._read_parts(X, y, mode)
        if fits:
            self._check_training(rows)
        return rows

    def _read_parts(self, X: Examples, y: Labels | None, mode: str) -> Rows:
        self._check_parameters()
        rows = self._rows(X)
        if sparse.issparse(rows):
            return rows.tocsr()
        return np.asarray(rows) if hasattr(rows, "shape") else np.fromiter(rows, object)

    def _blocks(self, prepared: Prepared) -> list[Block]:
        prepared.index_for(self._settings())
        blocks: list[Block] = []
        for piece in prepared.pieces:
            for block in [piece] if isinstance(piece, Block) else self._split(piece):
                # A stream arrives in small blocks. Joining those of like size keeps them few.
                joined, load = [block.rows], block.load
                while blocks and blocks[-1].load <= min(2 * load, 1 - load):
                    load += blocks[-1].load
                    joined.insert(0, blocks.pop().rows)
                blocks.append(self._block(join_rows(joined)) if len(joined) > 1 else block)
        prepared.pieces = list(blocks) or prepared.pieces
        return blocks

    def _split(self, rows: Rows) -> list[Block]:
        filled = self._loads(rows).cumsum()
        if not len(filled) or filled[-1] < 1:
            return [self._block(rows)] if len(filled) else []
        cuts = np.searchsorted(filled, np.linspace(0, filled[-1], int(filled[-1]) + 2)[1:-1])
        edges = sorted({0, *cuts.tolist(), len(filled)})
        pieces = [take_rows(rows, slice(*span)) for span in pairwise(edges)]
        return list(on_threads(self._block, pieces, "preparing"))

    def _block(self, rows: Rows) -> Block:
        block = Block(rows, float(self._loads(rows).sum()), self._index(rows))
        if self.normalize:
            norms = np.sqrt(self._finite(self._self_values(block.index)))
            block.scale = np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)
        return block

    def _between(self, a: Block, b: Block) -> np.ndarray:
        values = np.ascontiguousarray(self._values(a.index, b.index), float)
        if a.scale is None or b.scale is None:
            return self._finite(values)
        _scale(values, a.scale, b.scale)
        return values

    def _diagonal(self, block: Block) -> np.ndarray:
        if block.scale is None:
            return self._finite(self._self_values(block.index))
        return (block.scale > 0).astype(float)

    def _work(self, a: Block, b: Block) -> float:
        return self._price * a.load * b.load

    def _finite(self, values: np.ndarray) -> np.ndarray:
        values = np.asarray(values, float)
        if not np.isfinite(values).all():
            raise OverflowError(
                f"{type(self).__name__} exceeds the range of floating point on these examples: "
                "lower its decay (lam, mu) or its degree, or scale the inputs down"
            )
        return values


class Combined(Kernel):
    """Rows and indexes are tuples with one entry for each part."""

    _operation: ClassVar[np.ufunc]

    @property
    def parts(self) -> tuple[Kernel, ...]:
        return tuple(self._named_parts().values())

    def _combine(self, *values: np.ndarray) -> np.ndarray:
        return self._operation(values[0], values[1], out=values[0])

    def _read_parts(self, X: Examples, y: Labels | None, mode: str) -> Rows:
        return tuple(part._read(X, y, mode) for part in self.parts)

    def _loads(self, rows: Rows) -> np.ndarray:
        loads = [part._loads(own) for part, own in zip(self.parts, rows, strict=True)]
        return np.max(loads, axis=0)

    def _index(self, rows: Rows) -> tuple[Block, ...]:
        return tuple(part._block(own) for part, own in zip(self.parts, rows, strict=True))

    def _values(self, a: tuple[Block, ...], b: tuple[Block, ...]) -> np.ndarray:
        return self._combine(*map(Kernel._between, self.parts, a, b, strict=True))

    def _self_values(self, a: tuple[Block, ...]) -> np.ndarray:
        return self._combine(*map(Kernel._diagonal, self.parts, a, strict=True))

    def _work(self, a: Block, b: Block) -> float:
        return sum(part._work(a.index[i], b.index[i]) for i, part in enumerate(self.parts))


@dataclass(eq=False, repr=False)
class SumKernel(Combined):
    """`k1 + k2`. Its parts' parameters are `k1__NAME` and `k2__NAME`."""

    k1: Kernel
    k2: Kernel
    _operation = np.add


@dataclass(eq=False, repr=False)
class ProductKernel(Combined):
    """`k1 * k2`. Its parts' parameters are `k1__NAME` and `k2__NAME`."""

    k1: Kernel
    k2: Kernel
    _operation = np.multiply


@dataclass(eq=False, repr=False)
class ScaledKernel(Combined):
    """`factor * kernel`."""

    kernel: Kernel
    factor: float

    def _combine(self, *values: np.ndarray) -> np.ndarray:
        check_number("factor", self.factor, at_least=0)
        return np.multiply(values[0], self.factor, out=values[0])


def _placed(blocks: list[Block]) -> list[tuple[slice, Block]]:
    """Each block with the span of its examples."""
    spans = pairwise(accumulate(map(len, blocks), initial=0))
    return [(slice(*span), block) for span, block in zip(spans, blocks, strict=True)]


def _tile(shared: tuple, pair: tuple[int, int]) -> tuple[slice, slice, np.ndarray]:
    kernel, left, right = shared
    (rows, a), (columns, b) = left[pair[0]], right[pair[1]]
    return rows, columns, kernel._between(a, b)


def _widths(rows: Rows) -> list[int]:
    return sum(map(_widths, rows), []) if isinstance(rows, tuple) else list(rows.shape[1:])


@outer_loop
def _scale(values: np.ndarray, by_row: np.ndarray, by_column: np.ndarray) -> None:
    """Multiply each value by its row's factor and by its column's."""
    for i in range(len(by_row)):
        for j in range(len(by_column)):
            values[i, j] = values[i, j] * by_row[i] * by_column[j]


@outer_loop
def _mirror(values: np.ndarray, gram: np.ndarray, top: int, left: int) -> None:
    """Copy the part of a tile that is above the diagonal to below it, so that both round alike."""
    for j in range(values.shape[1]):
        row = gram[left + j, top:]
        for i in range(min(len(values), left + j - top)):
            row[i] = values[i, j]
