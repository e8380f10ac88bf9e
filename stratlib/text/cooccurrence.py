"""From numbered tokens to vectors: count contexts, weigh them by PMI, reduce by SVD."""

from collections.abc import Iterable

import numpy as np
from scipy import linalg, sparse

from stratlib._support.compiled import outer_loop
from stratlib._support.parallel import on_threads, progress


def count_contexts(
    blocks: Iterable[np.ndarray], shape: tuple[int, int], window: int
) -> sparse.csr_array:
    """Words by contexts. A neighbour at distance d counts 1 / d."""
    counts = sparse.csr_array(shape, dtype=np.float32)
    for tokens in blocks:
        counts += sparse.csr_array(_count_block(tokens, *shape, window), shape)
    return counts


def weigh(counts: sparse.csr_array, frequencies: np.ndarray) -> sparse.csr_array:
    """Turn counts n, in place, into max(0, PMI) * n / (n + 1) * (the word's frequency)^(1/8).

    PMI overrates a pair seen once, hence the second factor. The third only scales rows: it makes
    the SVD fit well-attested words first.
    """
    values, row_sizes = counts.data, np.diff(counts.indptr)
    by_word, by_context = counts.sum(axis=1), counts.sum(axis=0)
    ratios = values * by_word.sum()
    ratios /= np.repeat(by_word, row_sizes)
    ratios /= by_context[counts.indices]
    values /= values + 1
    values *= np.log(np.maximum(ratios, 1, out=ratios), out=ratios)
    values *= np.repeat(frequencies.astype(np.float32) ** 0.125, row_sizes)
    counts.eliminate_zeros()
    return counts


def reduce(matrix: sparse.csr_array, dimensions: int) -> np.ndarray:
    """U S^(1/4) of the truncated SVD, by seeded subspace iteration (Halko et al. 2011).

    Unlike scikit-learn's version, it multiplies on several threads and orthogonalises only on
    the short side.
    """
    rank = min(dimensions + 30, *matrix.shape)
    basis = np.random.default_rng(0).standard_normal((matrix.shape[1], rank), np.float32)
    for _ in progress(range(3), "reducing"):
        basis = _multiply(matrix.T, _multiply(matrix, basis))
        basis = linalg.qr(basis, mode="economic", check_finite=False)[0]
    projected = _multiply(matrix, basis)
    squares, rotation = linalg.eigh(linalg.blas.ssyrk(1, projected.T), lower=False)
    # A small corpus may have fewer directions than were asked for; the rest stay zero.
    top = np.flatnonzero(squares > 1e-6 * squares[-1])[::-1][:dimensions]
    scaled = np.zeros((rank, dimensions), np.float32)
    scaled[:, : len(top)] = rotation[:, top] * squares[top] ** (1 / 8 - 1 / 2)
    return linalg.blas.sgemm(1, scaled.T, projected.T).T


def _multiply(matrix: sparse.sparray, dense: np.ndarray) -> np.ndarray:
    columns = np.array_split(dense, min(4, dense.shape[1]), axis=1)
    return np.hstack(list(on_threads(matrix.__matmul__, columns, "multiplying")))


def _count_block(
    tokens: np.ndarray, words: int, contexts: int, window: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Weighted counts of each word's neighbours, as the three arrays of a CSR matrix.

    `tokens` holds ranks by frequency, and -1 at both ends of every sentence. Ranks below
    `words` get a row and those below `contexts` a column.
    """
    # Visiting the tokens word by word lets one dense row do the counting, with no sort or hash.
    places = np.flatnonzero((tokens >= 0) & (tokens < words)).astype(np.int32)
    marks = np.ones(len(places), bool), (tokens[places], places)
    by_word = sparse.csr_array(marks, (words, len(tokens)))
    room = np.minimum(np.diff(by_word.indptr).astype(int) * 2 * window, contexts).sum()
    counts = np.empty(room, np.float32), np.empty(room, np.int32), np.zeros(words + 1, np.int32)
    _add_neighbours(tokens, by_word.indices, by_word.indptr, window, np.zeros(contexts), counts)
    return counts


@outer_loop
def _add_neighbours(
    tokens: np.ndarray,
    places: np.ndarray,
    first: np.ndarray,
    window: int,
    row: np.ndarray,
    counts: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> None:
    (values, columns, starts), size = counts, 0
    for word in range(len(first) - 1):
        for occurrence in range(first[word], first[word + 1]):
            for side in (-1, 1):
                for distance in range(1, window + 1):
                    context = tokens[places[occurrence] + side * distance]
                    if context < 0:
                        break
                    if context < len(row):
                        if row[context] == 0:
                            columns[size] = context
                            size += 1
                        row[context] += 1 / distance
        for entry in range(starts[word], size):
            values[entry] = row[columns[entry]]
            row[columns[entry]] = 0
        starts[word + 1] = size
