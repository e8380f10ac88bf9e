"""A Gram matrix computed once and then read by row number."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.base import clone

from stratlib._support.compiled import outer_loop
from stratlib._support.costs import price
from stratlib._support.types import Examples
from stratlib.kernels.kernel import Kernel
from stratlib.kernels.prepared import Rows


@dataclass(eq=False, repr=False)
class StoredKernel(Kernel):
    """K(i, j) = matrix[i, j]. Examples are row numbers, and clones share the matrix.

    It lets an experiment fit the same estimators many times at no further kernel cost.

    Parameters
    ----------
    matrix : ndarray
        A square Gram matrix.
    normalize, features
        As in `Kernel`. By default it is not normalised.

    Examples
    --------
    >>> StoredKernel(np.array([[1.0, 0.5], [0.5, 2.0]]))([1], [0, 1])
    array([[0.5, 2. ]])
    """

    matrix: np.ndarray
    _price = price("stored kernel")

    @classmethod
    def of(cls, kernel: Kernel, X: Examples) -> Self:
        """The Gram matrix of X, in the single precision that LIBSVM works in."""
        kernel = clone(kernel)
        return cls(kernel.gram(kernel.fit_prepare(X), dtype=np.float32))

    def __sklearn_clone__(self) -> Self:
        features = clone(self.features, safe=False)
        return type(self)(self.matrix, normalize=self.normalize, features=features)

    def _rows(self, X: Examples) -> Rows:
        rows = np.asarray(X)
        return self._index(rows.reshape(len(rows)))

    def _index(self, rows: Rows) -> np.ndarray:
        if self.matrix.ndim != 2 or self.matrix.shape[0] != self.matrix.shape[1]:
            raise ValueError(f"matrix must be square, got shape {self.matrix.shape}")
        if rows.dtype.kind not in "iu" or ((rows < 0) | (rows >= len(self.matrix))).any():
            raise ValueError(f"examples must be row numbers from 0 to {len(self.matrix) - 1}")
        return rows.astype(np.uint64)

    def _values(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        values = np.empty((len(a), len(b)))
        _look_up(self.matrix, a, b, values)
        return values

    def _self_values(self, a: np.ndarray) -> np.ndarray:
        return self.matrix[a, a].astype(float)


@outer_loop
def _look_up(matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray, values: np.ndarray) -> None:
    for i, row in enumerate(rows):
        for j, column in enumerate(columns):
            values[i, j] = matrix[row, column]
