"""The compiled loops of the vector kernels, against NumPy and scikit-learn."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

from stratlib.kernels import LinearKernel, RBFKernel


@given(st.integers(1, 40), st.integers(1, 40), st.integers(0, 99))
def test_sparse_products_of_rare_and_common_features(rows, columns, seed):
    random = np.random.default_rng(seed)
    shares = np.geomspace(0.01, 1, 12)
    X, Y = (
        random.normal(size=(n, 12)) * (random.random((n, 12)) < shares) for n in (rows, columns)
    )
    assert_allclose(LinearKernel()(sparse.csr_array(X), sparse.csr_array(Y)), X @ Y.T, atol=1e-12)
    assert_allclose(RBFKernel(0.3)(sparse.csr_array(X), Y), rbf_kernel(X, Y, 0.3))


def test_repeated_and_unsorted_entries_add_up():
    X = sparse.csr_array(([1.0, 5, 2, 4], [7, 0, 7, 7], [0, 3, 3, 4]), (3, 2**40))
    assert_allclose(LinearKernel()(X), [[34, 0, 12], [0, 0, 0], [12, 0, 16]])
    assert_allclose(LinearKernel().diag(X), [34, 0, 16])


def test_the_gaussian_is_exact_down_to_underflow():
    distances = np.linspace(0, 30, 3001)
    values = RBFKernel()([[0.0]], distances[:, None])[0]
    assert_allclose(values, np.exp(-(distances**2)), rtol=1e-12, atol=1e-307)
    assert RBFKernel(1e300)([[0.0]], [[0.0], [1e10]]).tolist() == [[1, 0]]


def test_norms_past_floating_point_are_an_error():
    with pytest.raises(OverflowError, match="scale the inputs"):
        RBFKernel()([[1e200], [2e200]])
