"""Sums, products and multiples of kernels, which are kernels too."""

import numpy as np

from stratlib._support.inputs import check_number
from stratlib._support.types import Examples, Features, Labels
from stratlib.kernels.base import Kernel
from stratlib.kernels.prepared import Block, Rows


class _Combined(Kernel):
    """Rows and indexes are tuples with one entry for each part."""

    @property
    def parts(self) -> tuple[Kernel, ...]:
        return tuple(self._named_parts().values())

    def _combine(self, *values: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _read_parts(self, X: Examples, y: Labels | None, mode: str) -> Rows:
        return tuple(part._read(X, y, mode) for part in self.parts)

    def _loads(self, rows: Rows) -> np.ndarray:
        loads = [part._loads(own) for part, own in zip(self.parts, rows, strict=True)]
        return np.max(loads, axis=0)

    def _index(self, rows: Rows) -> tuple[Block, ...]:
        return tuple(part._block(own) for part, own in zip(self.parts, rows, strict=True))

    def _values(self, a: tuple[Block, ...], b: tuple[Block, ...]) -> np.ndarray:
        return self._combine(*map(Kernel._between, self.parts, a, b))

    def _self_values(self, a: tuple[Block, ...]) -> np.ndarray:
        return self._combine(*map(Kernel._diagonal, self.parts, a))

    def _work(self, a: Block, b: Block) -> float:
        return sum(part._work(a.index[i], b.index[i]) for i, part in enumerate(self.parts))


class _Pair(_Combined):
    def __init__(
        self, k1: Kernel, k2: Kernel, *, normalize: bool = False, features: Features = None
    ) -> None:
        self.k1 = k1
        self.k2 = k2
        self.normalize = normalize
        self.features = features


class SumKernel(_Pair):
    """`k1 + k2`. Its parts' parameters are `k1__NAME` and `k2__NAME`."""

    def _combine(self, *values: np.ndarray) -> np.ndarray:
        return np.add(values[0], values[1], out=values[0])


class ProductKernel(_Pair):
    """`k1 * k2`. Its parts' parameters are `k1__NAME` and `k2__NAME`."""

    def _combine(self, *values: np.ndarray) -> np.ndarray:
        return np.multiply(values[0], values[1], out=values[0])


class ScaledKernel(_Combined):
    """`factor * kernel`."""

    def __init__(
        self, kernel: Kernel, factor: float, *, normalize: bool = False, features: Features = None
    ) -> None:
        self.kernel = kernel
        self.factor = factor
        self.normalize = normalize
        self.features = features

    def _combine(self, *values: np.ndarray) -> np.ndarray:
        check_number("factor", self.factor, at_least=0)
        return np.multiply(values[0], self.factor, out=values[0])
