"""Kernels on dense or sparse vectors."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils import check_array
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from stratlib._support.compiled import outer_loop
from stratlib._support.costs import price
from stratlib._support.inputs import check_number
from stratlib._support.types import Examples, Matrix
from stratlib.kernels.kernel import Kernel
from stratlib.kernels.numbering import first_of_runs
from stratlib.kernels.prepared import Block, Rows

_DENSE_SHARE = 8  # a feature that one example in so many has is added as a whole row


class Postings(NamedTuple):
    """A block of sparse vectors, indexed by feature. Its size does not depend on their width."""

    features: np.ndarray  # those that occur, sorted
    entries: tuple  # as they came: each one's place in `features`, its example and its value
    start: np.ndarray  # by feature: where its examples and values begin
    example: np.ndarray
    value: np.ndarray
    dense_row: np.ndarray  # by feature: its row in `dense`, or -1
    dense: np.ndarray  # the common features' values for every example

    def squared_norms(self) -> np.ndarray:
        return np.bincount(self.example, self.value**2, self.dense.shape[1]).astype(float)

    def products(self, other: Postings) -> np.ndarray:
        """The dot product of each vector with each of the other block."""
        products = np.zeros((self.dense.shape[1], other.dense.shape[1]))
        _add_products(self, other, other.features.searchsorted(self.features), products)
        return products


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
    def _of_products(self, products: np.ndarray) -> np.ndarray:
        """The kernel's values from dot products, which it may overwrite."""
        return products

    def _rows(self, X: Examples) -> Rows:
        return as_vectors(X)

    def _index(self, rows: Rows) -> _Vectors:
        if not sparse.issparse(rows):
            return _Vectors(rows, row_norms(rows, True), None)
        examples = np.arange(rows.shape[0]).repeat(np.diff(rows.indptr))
        index = postings(rows.indices.astype(int), examples, rows.data.astype(float), rows.shape[0])
        return _Vectors(rows, index.squared_norms(), index)

    def _values(self, a: _Vectors, b: _Vectors) -> np.ndarray:
        return self._of_products(_products(a, b))

    def _self_values(self, a: _Vectors) -> np.ndarray:
        return self._of_products(a.squared_norms.copy())

    def _work(self, a: Block, b: Block) -> float:
        entries = (a.rows.size + b.rows.size) / (len(a) + len(b))  # in a vector, zeros aside
        job, pairs = "sparse vectors" if a.index.postings else "dense vectors", len(a) * len(b)
        return price(job, pairs, pairs * entries)


def _products(a: _Vectors, b: _Vectors) -> np.ndarray:
    if a.postings and b.postings:
        return a.postings.products(b.postings)
    return safe_sparse_dot(a.matrix, b.matrix.T, dense_output=True)


class LinearKernel(_VectorKernel):
    """The dot product of dense or sparse vectors, K(x, y) = x · y.

    The parameters are those of `Kernel`. By default it is not normalised.

    Examples
    --------
    >>> LinearKernel()([[1, 2]], [[3, 4]]).tolist()
    [[11.0]]
    """


@dataclass(eq=False, repr=False)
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
    normalize, features
        As in `Kernel`. By default it is not normalised.

    Examples
    --------
    >>> PolynomialKernel(2)([[1, 2]], [[3, 4]]).tolist()
    [[144.0]]
    """

    degree: int = 2
    gamma: float = 1.0
    coef0: float = 1.0

    def _check_parameters(self) -> None:
        check_number("degree", self.degree, kind=Integral)
        check_number("gamma", self.gamma)
        check_number("coef0", self.coef0, at_least=0)

    def _of_products(self, products: np.ndarray) -> np.ndarray:
        return (self.gamma * products + self.coef0) ** self.degree


@dataclass(eq=False, repr=False)
class RBFKernel(_VectorKernel):
    """The Gaussian kernel, K(x, y) = exp(-gamma |x - y|²).

    Parameters
    ----------
    gamma : float, default=1.0
        How fast similarity falls with distance. The default suits vectors of unit length.
    normalize, features
        As in `Kernel`. By default it is not normalised.

    Examples
    --------
    >>> RBFKernel()([[1, 0]], [[1, 0], [0, 1]]).round(3).tolist()
    [[1.0, 0.135]]
    """

    gamma: float = 1.0

    def _check_parameters(self) -> None:
        check_number("gamma", self.gamma)

    def _values(self, a: _Vectors, b: _Vectors) -> np.ndarray:
        values = _products(a, b)
        _exponents(values, a.squared_norms, b.squared_norms, float(self.gamma))
        return np.exp(values, out=values)

    def _self_values(self, a: _Vectors) -> np.ndarray:
        return np.ones_like(a.squared_norms)


def postings(features: np.ndarray, examples: np.ndarray, values: np.ndarray, size: int) -> Postings:
    """Index the entries of `size` vectors. A feature's examples must rise; repeats add up."""
    order = np.argsort(features, kind="stable")
    feature, example = features[order], examples[order]
    is_new, place = first_of_runs(feature), np.empty_like(order)
    place[order] = is_new.cumsum() - 1
    first = np.flatnonzero(is_new | first_of_runs(example))  # of each feature in each example
    example, value = example[first].astype(np.uint32), np.add.reduceat(values[order], first)
    start = np.append(np.flatnonzero(is_new[first]), len(first))

    counts = np.diff(start)
    is_common = counts * _DENSE_SHARE > size
    dense_row = np.where(is_common, is_common.cumsum() - 1, -1)
    dense, row = np.zeros((is_common.sum(), size)), dense_row.repeat(counts)
    dense[row[row >= 0], example[row >= 0]] = value[row >= 0]
    entries = place, examples, values
    return Postings(feature[is_new], entries, start, example, value, dense_row, dense)


@outer_loop
def _add_products(a: Postings, b: Postings, nearest: np.ndarray, products: np.ndarray) -> None:
    features, examples, values = a.entries
    for entry, feature in enumerate(features):
        other = nearest[feature]
        if other == len(b.features) or b.features[other] != a.features[feature]:
            continue
        i, value, dense_row = examples[entry], values[entry], b.dense_row[other]
        if dense_row >= 0:
            for j in range(products.shape[1]):
                products[i, j] += value * b.dense[dense_row, j]
        else:
            for k in range(np.uint64(b.start[other]), np.uint64(b.start[other + 1])):
                products[i, b.example[k]] += value * b.value[k]


@outer_loop
def _exponents(products: np.ndarray, a: np.ndarray, b: np.ndarray, gamma: float) -> None:
    """Turn each x · y into -gamma |x - y|², given the squared norms of both sides."""
    for i in range(len(a)):
        for j in range(len(b)):
            exponent = gamma * (2 * products[i, j] - a[i] - b[j])
            products[i, j] = 0.0 if exponent > 0 else exponent  # by rounding
