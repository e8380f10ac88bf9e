"""Kernels on dense or sparse vectors."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils import check_array
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from stratlib._support.inputs import check_number
from stratlib._support.types import Examples, Features, Matrix
from stratlib.kernels.base import Kernel
from stratlib.kernels.prepared import Block, Rows
from stratlib.kernels.vector_loops import (
    Entries,
    Postings,
    dense_products,
    gaussians,
    postings,
    sparse_products,
    squared_norms,
)


class _Vectors(NamedTuple):
    matrix: Matrix
    squared_norms: np.ndarray
    postings: Postings | None  # of a sparse matrix


def as_vectors(X: Any) -> Matrix:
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


class _VectorKernel(Kernel):
    def _check_parameters(self) -> None:
        pass

    def _of_products(self, products: np.ndarray) -> np.ndarray:
        """The kernel's values from dot products, which it may overwrite."""
        return products

    def _rows(self, X: Examples) -> Rows:
        self._check_parameters()
        return as_vectors(X)

    def _index(self, rows: Rows) -> _Vectors:
        if not sparse.issparse(rows):
            return _Vectors(np.require(rows, float, ["C", "W"]), row_norms(rows, True), None)
        examples = np.arange(rows.shape[0]).repeat(np.diff(rows.indptr))
        entries = Entries(rows.indices.astype(np.int64), examples, rows.data.astype(float))
        index = postings(entries, rows.shape[0])
        return _Vectors(rows, squared_norms(index), index)

    def _values(self, a: _Vectors, b: _Vectors) -> np.ndarray:
        return self._of_products(_products(a, b))

    def _self_values(self, a: _Vectors) -> np.ndarray:
        return self._of_products(a.squared_norms.copy())

    def _work(self, a: Block, b: Block) -> float:
        entries = (a.rows.size + b.rows.size) / (len(a) + len(b))  # in a vector, zeros aside
        each_entry = 2.5e-4 if sparse.issparse(a.rows) else 5e-5
        return len(a) * len(b) * (2.5e-3 + each_entry * entries)


def _products(a: _Vectors, b: _Vectors) -> np.ndarray:
    if a.postings and b.postings:
        return sparse_products(a.postings, b.postings)
    if a.postings or b.postings:
        return safe_sparse_dot(a.matrix, b.matrix.T, dense_output=True)
    return dense_products(a.matrix, b.matrix)


class LinearKernel(_VectorKernel):
    """The dot product of dense or sparse vectors, K(x, y) = x · y.

    Parameters
    ----------
    normalize : bool, default=False
        Whether to divide K(x, y) by the square root of K(x, x) K(y, y).
    features : transformer or str, optional
        What turns examples into vectors; see `Kernel.on`.

    Examples
    --------
    >>> LinearKernel()([[1, 2]], [[3, 4]]).tolist()
    [[11.0]]
    """

    def __init__(self, *, normalize: bool = False, features: Features = None) -> None:
        self.normalize = normalize
        self.features = features


class PolynomialKernel(_VectorKernel):
    """K(x, y) = (gamma x · y + coef0) ** degree.

    Parameters
    ----------
    degree : int, default=2
        The most features that one term multiplies together.
    gamma : float, default=1.0
        The dot product's factor, above 0.
    coef0 : float, default=1.0
        The weight of the lower degrees, at least 0.
    normalize : bool, default=False
        Whether to divide K(x, y) by the square root of K(x, x) K(y, y).
    features : transformer or str, optional
        What turns examples into vectors; see `Kernel.on`.

    Examples
    --------
    >>> PolynomialKernel(2)([[1, 2]], [[3, 4]]).tolist()
    [[144.0]]
    """

    def __init__(
        self,
        degree: int = 2,
        gamma: float = 1.0,
        coef0: float = 1.0,
        *,
        normalize: bool = False,
        features: Features = None,
    ) -> None:
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.normalize = normalize
        self.features = features

    def _check_parameters(self) -> None:
        check_number("degree", self.degree, kind=Integral)
        check_number("gamma", self.gamma)
        check_number("coef0", self.coef0, at_least=0)

    def _of_products(self, products: np.ndarray) -> np.ndarray:
        return (self.gamma * products + self.coef0) ** self.degree


class RBFKernel(_VectorKernel):
    """The Gaussian kernel, K(x, y) = exp(-gamma |x - y|²).

    Parameters
    ----------
    gamma : float, default=1.0
        How fast similarity falls with distance. The default suits vectors of unit length.
    normalize : bool, default=False
        Whether to divide K(x, y) by the square root of K(x, x) K(y, y).
    features : transformer or str, optional
        What turns examples into vectors; see `Kernel.on`.

    Examples
    --------
    >>> RBFKernel()([[1, 0]], [[1, 0], [0, 1]]).round(3).tolist()
    [[1.0, 0.135]]
    """

    def __init__(
        self, gamma: float = 1.0, *, normalize: bool = False, features: Features = None
    ) -> None:
        self.gamma = gamma
        self.normalize = normalize
        self.features = features

    def _check_parameters(self) -> None:
        check_number("gamma", self.gamma)

    def _values(self, a: _Vectors, b: _Vectors) -> np.ndarray:
        values = _products(a, b)
        gaussians(values, a.squared_norms, b.squared_norms, float(self.gamma))
        return values

    def _self_values(self, a: _Vectors) -> np.ndarray:
        return np.ones_like(a.squared_norms)
