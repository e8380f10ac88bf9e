"""A Gram matrix computed once and then read by row number."""

from typing import Any, Self

import numpy as np
from numba import njit
from sklearn.base import clone

from stratlib.kernels.base import Kernel
from stratlib.kernels.prepared import Rows


class StoredKernel(Kernel):
    """K(i, j) = matrix[i, j]. Examples are row numbers, and clones share the matrix.

    It lets an experiment fit the same estimators many times at no further kernel cost.
    """

    def __init__(
        self, matrix: np.ndarray, *, normalize: bool = False, features: Any = None
    ) -> None:
        self.matrix = matrix
        self.normalize = normalize
        self.features = features

    @classmethod
    def of(cls, kernel: Kernel, X: Any) -> Self:
        """The Gram matrix of X, in the single precision that LIBSVM works in."""
        kernel = clone(kernel)
        return cls(kernel.gram(kernel.fit_prepare(X), dtype=np.float32))

    def __sklearn_clone__(self) -> Self:
        features = clone(self.features, safe=False)
        return type(self)(self.matrix, normalize=self.normalize, features=features)

    def _rows(self, X: Any) -> Rows:
        if self.matrix.ndim != 2 or self.matrix.shape[0] != self.matrix.shape[1]:
            raise ValueError(f"matrix must be square, got shape {self.matrix.shape}")
        rows = np.asarray(X).reshape(len(X))
        if rows.dtype.kind not in "iu" or ((rows < 0) | (rows >= len(self.matrix))).any():
            raise ValueError(f"examples must be row numbers from 0 to {len(self.matrix) - 1}")
        return rows.astype(np.uint64)

    def _values(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return _look_up(self.matrix, a, b)

    def _self_values(self, a: np.ndarray) -> np.ndarray:
        return self.matrix[a, a].astype(float)


@njit(nogil=True, cache=True)
def _look_up(matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    values = np.empty((len(rows), len(columns)))
    for i, row in enumerate(rows):
        for j, column in enumerate(columns):
            values[i, j] = matrix[row, column]
    return values
