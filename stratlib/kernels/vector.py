"""Kernels on dense or sparse vectors."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from scipy import sparse
from sklearn.utils import check_array
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from stratlib.inputs import check_number
from stratlib.kernels.base import Kernel
from stratlib.kernels.prepared import Rows, widen


class _Vectors(NamedTuple):
    matrix: Any
    squared_norms: np.ndarray


def as_vectors(X: Any) -> Any:
    """A finite float matrix, CSR if sparse. A column that holds one vector per row will do."""
    if getattr(X, "ndim", 0) == 1 and X.dtype == object and len(X):
        X = list(X)
        X = sparse.vstack(X) if sparse.issparse(X[0]) else X
    first = next(iter(X), None) if isinstance(X, list) or getattr(X, "ndim", 0) == 1 else None
    if isinstance(first, str):
        raise ValueError("expected vectors, got texts: put BagOfWords() or AdditiveVectors first")
    if isinstance(first, dict):
        raise ValueError("expected vectors, got dicts: put scikit-learn's DictVectorizer() first")
    return check_array(
        X, accept_sparse="csr", dtype=np.float64, ensure_min_samples=0, ensure_min_features=0
    )


@njit(nogil=True, cache=True)
def _dense_products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    # This reaches SciPy's BLAS. Beside conda's PyTorch NumPy has MKL, which is slow on AMD.
    return np.dot(left, right.T)


class _VectorKernel(Kernel):
    def _of_products(self, products: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """The kernel, from dot products and the squared norms of both sides; may overwrite."""
        raise NotImplementedError

    def _rows(self, X: Any) -> Rows:
        return as_vectors(X)

    def _index(self, rows: Rows) -> _Vectors:
        return _Vectors(rows, row_norms(rows, squared=True))

    def _values(self, a: _Vectors, b: _Vectors) -> np.ndarray:
        left, right = a.matrix, b.matrix
        if sparse.issparse(left) and sparse.issparse(right):
            width = max(left.shape[1], right.shape[1])
            left, right = widen(left, width), widen(right, width)
        if sparse.issparse(left) or sparse.issparse(right):
            products = safe_sparse_dot(left, right.T, dense_output=True)
        else:
            products = _dense_products(*(np.require(m, float, ["C", "W"]) for m in (left, right)))
        return self._of_products(products, a.squared_norms[:, None], b.squared_norms)

    def _self_values(self, a: _Vectors) -> np.ndarray:
        return self._of_products(a.squared_norms.copy(), a.squared_norms, a.squared_norms)


class LinearKernel(_VectorKernel):
    """K(x, y) = x · y."""

    def __init__(self, *, normalize: bool = False, features: Any = None) -> None:
        self.normalize = normalize
        self.features = features

    def _of_products(self, products: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return products


class PolynomialKernel(_VectorKernel):
    """K(x, y) = (gamma x · y + coef0) ** degree."""

    def __init__(
        self,
        degree: int = 2,
        gamma: float = 1.0,
        coef0: float = 1.0,
        *,
        normalize: bool = False,
        features: Any = None,
    ) -> None:
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.normalize = normalize
        self.features = features

    def _of_products(self, products: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        check_number("degree", self.degree, kind=Integral)
        check_number("gamma", self.gamma)
        check_number("coef0, unless 0,", self.coef0 or 1)
        return (self.gamma * products + self.coef0) ** self.degree


class RBFKernel(_VectorKernel):
    """K(x, y) = exp(-gamma |x - y|²). The default suits vectors of unit length."""

    def __init__(
        self, gamma: float = 1.0, *, normalize: bool = False, features: Any = None
    ) -> None:
        self.gamma = gamma
        self.normalize = normalize
        self.features = features

    def _of_products(self, products: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        check_number("gamma", self.gamma)
        products *= 2 * self.gamma
        products -= self.gamma * a
        products -= self.gamma * b
        return np.exp(np.minimum(products, 0, out=products), out=products)
