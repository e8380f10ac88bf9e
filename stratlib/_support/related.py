"""Which examples are related, and so must never lie on both sides of a fold or a test split."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.utils import check_random_state

from stratlib._support.identity import fingerprints
from stratlib._support.types import Indexable, Labels, Matrix, Seed

type Folds = list[tuple[np.ndarray, np.ndarray]]


def related(X: Indexable, groups: Labels | None = None) -> np.ndarray:
    """A number from 0 for each example, shared by repeats and by the members of a group."""
    copies = repeats(X)
    return copies if groups is None else merged(copies, np.asarray(groups))


def deal_folds(y: Labels, groups: Labels | None, count: int, random_state: Seed) -> np.ndarray:
    """A fold's number for each example. Groups stay whole, and classes are spread evenly.

    Unlike scikit-learn's stratified splitters, it takes classes smaller than `count`.

    Examples
    --------
    >>> deal_folds(["a", "a", "a", "b", "b"], [7, 7, 8, 9, 10], 2, 0).tolist()[:3]
    [0, 0, 1]
    """
    labels = np.unique(np.asarray(y), return_inverse=True)[1]
    group = np.arange(len(labels)) if groups is None else pd.factorize(np.asarray(groups))[0]
    _, first_rows, sizes = np.unique(group, return_index=True, return_counts=True)
    chance = check_random_state(random_state).permutation(len(sizes))
    dealing_order = np.lexsort((chance, -sizes, labels[first_rows]))
    return (np.argsort(dealing_order) % count)[group]


def repeats(X: Indexable) -> np.ndarray:
    """A number from 0 for each example, shared by those that are in effect one.

    Rows with the same texts are, whatever their case, spacing and other columns. So are vectors
    that differ only by rounding, as an encoder's do for one text in two batches.
    """
    if isinstance(X, pd.DataFrame):
        texts = [_holds_texts(name, column) for name, column in X.items()]
        X = (X.loc[:, texts] if any(texts) else X).to_numpy()
    if X.dtype.kind == "f" and X.ndim == 2:
        return _same_but_for_rounding(X)
    if X.dtype.kind in "OU":
        X = np.frompyfunc(_plain, 1, 1)(X)
    return pd.factorize(np.array(fingerprints(X), object))[0]


def _holds_texts(name: object, column: pd.Series) -> bool:
    are_phrases = [isinstance(cell, str) and len(cell.split()) > 2 for cell in column.head(100)]
    return name in ("text", "text_a", "text_b") or 2 * sum(are_phrases) > len(are_phrases)


def _plain(value: object) -> object:
    return " ".join(value.casefold().split()) if isinstance(value, str) else value


def _same_but_for_rounding(vectors: Matrix) -> np.ndarray:
    """Copies lie side by side along any direction, and close together in a few more."""
    directions = np.random.default_rng(0).normal(size=(vectors.shape[1], 4))
    if isinstance(vectors, np.ndarray):
        vectors = np.nan_to_num(vectors, posinf=0, neginf=0)
    sketch = vectors @ directions
    order = np.argsort(sketch[:, 0])
    steps = np.abs(np.diff(sketch[order], axis=0)).max(axis=1, initial=0)
    numbers = np.cumsum([0, *~(steps <= 1e-5 * sketch.std(axis=0).max())])
    return pd.factorize(numbers[np.argsort(order)])[0]


def merged(*groupings: np.ndarray) -> np.ndarray:
    """The groups of rows that any of the groupings links. A missing value links nothing.

    >>> merged(np.array([0, 0, 1, 2]), np.array(["a", "b", "b", None])).tolist()
    [0, 0, 0, 1]
    """
    pairs = []
    for grouping in groupings:
        group = pd.factorize(grouping)[0]
        rows = np.flatnonzero(group >= 0)
        firsts = rows[np.unique(group[rows], return_index=True)[1]]
        pairs.append([rows, firsts[group[rows]]])
    return components(len(groupings[0]), np.hstack(pairs))


def components(count: int, pairs: np.ndarray) -> np.ndarray:
    """A number for each of `count` rows, shared by those that a chain of `pairs` joins."""
    links = sparse.coo_array((np.ones(pairs.shape[1]), tuple(pairs)), (count, count))
    return connected_components(links, directed=False)[1]
