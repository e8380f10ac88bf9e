"""Dot products between blocks of vectors, and the Gaussian of their distances."""

from math import factorial, log
from typing import NamedTuple

import numpy as np

from stratlib._support.compiled import compiled

_DENSE_SHARE = 8  # a feature that one example in so many has is added as a whole row


class Entries(NamedTuple):
    """The numbers of sparse vectors. Those for one feature and example add up."""

    feature: np.ndarray
    example: np.ndarray  # rising among the entries of one feature
    value: np.ndarray


class Postings(NamedTuple):
    """A block of sparse vectors, indexed by feature. Its size does not depend on their width."""

    features: np.ndarray  # those that occur, sorted
    entries: Entries  # as they came, with each feature's place in `features`
    start: np.ndarray  # by feature: where its examples and values begin
    example: np.ndarray
    value: np.ndarray
    dense_row: np.ndarray  # by feature: its row in `dense`, or -1
    dense: np.ndarray  # the common features' values for every example


def postings(entries: Entries, size: int) -> Postings:
    """Index the entries of `size` vectors."""
    return _postings(entries, np.argsort(entries.feature, kind="stable"), size)


@compiled()
def _postings(entries: Entries, by_feature: np.ndarray, size: int) -> Postings:
    features, place = np.empty_like(by_feature), np.empty_like(by_feature)
    start = np.zeros(len(by_feature) + 1, np.int64)
    example, value = np.empty(len(by_feature), np.uint32), np.zeros(len(by_feature))
    count = filled = 0
    for entry in by_feature:
        is_new = count == 0 or entries.feature[entry] != features[count - 1]
        count += is_new
        filled += is_new or entries.example[entry] != example[filled - 1]
        features[count - 1], start[count], place[entry] = entries.feature[entry], filled, count - 1
        example[filled - 1] = entries.example[entry]
        value[filled - 1] += entries.value[entry]

    dense_row, common = np.full(count, -1), 0
    for feature in range(count):
        if (start[feature + 1] - start[feature]) * _DENSE_SHARE > size:
            dense_row[feature] = common
            common += 1
    dense = np.zeros((common, size))
    for feature, row in enumerate(dense_row):
        if row >= 0:
            for k in range(start[feature], start[feature + 1]):
                dense[row, example[k]] = value[k]
    entries = Entries(place, entries.example, entries.value)
    example, value = example[:filled], value[:filled]
    return Postings(features[:count], entries, start, example, value, dense_row, dense)


def squared_norms(a: Postings) -> np.ndarray:
    """The dot product of each vector with itself."""
    return np.bincount(a.example, a.value**2, minlength=a.dense.shape[1]).astype(float)


def sparse_products(a: Postings, b: Postings) -> np.ndarray:
    """The dot product of each vector of a with each of b."""
    products = np.zeros((a.dense.shape[1], b.dense.shape[1]))
    _add_products(a, b, np.searchsorted(b.features, a.features), products)
    return products


@compiled(fastmath={"contract"})
def _add_products(a: Postings, b: Postings, nearest: np.ndarray, products: np.ndarray) -> None:
    for entry, feature in enumerate(a.entries.feature):
        other = nearest[feature]
        if other == len(b.features) or b.features[other] != a.features[feature]:
            continue
        i, value, dense_row = a.entries.example[entry], a.entries.value[entry], b.dense_row[other]
        if dense_row >= 0:
            for j in range(products.shape[1]):
                products[i, j] += value * b.dense[dense_row, j]
        else:
            for k in range(np.uint64(b.start[other]), np.uint64(b.start[other + 1])):
                products[i, b.example[k]] += value * b.value[k]


@compiled()
def dense_products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    # This reaches SciPy's BLAS. Beside conda's PyTorch NumPy has MKL, which is slow on AMD.
    return np.dot(left, right.T)


@compiled(fastmath={"contract"})
def gaussians(products: np.ndarray, a: np.ndarray, b: np.ndarray, gamma: float) -> None:
    """Turn each x · y into exp(-gamma |x - y|²), given the squared norms of both sides."""
    for i in range(len(a)):
        for j in range(len(b)):
            products[i, j] = _exp_of_negative(gamma * (2 * products[i, j] - a[i] - b[j]))


_TAYLOR = tuple(1 / factorial(k) for k in range(12, -1, -1))
_ROUNDER = 2.0**52 + 1023  # a sum with it is whole, and ends in the exponent bits of 2 ** n


@compiled(inline="always")
def _exp_of_negative(x: float) -> float:
    """exp(min(x, 0)) as 2 ** n · exp(r). Unlike the library's, it becomes vector instructions."""
    x = 0.0 if x > 0 else x
    rounded = x * (1 / log(2)) + _ROUNDER
    r = x - (rounded - _ROUNDER) * log(2)
    series = 0.0
    for coefficient in _TAYLOR:
        series = series * r + coefficient
    power_of_two = np.int64(np.float64(rounded).view(np.int64) << 52).view(np.float64)
    return 0.0 if x < -708 else series * power_of_two
