"""Telling which examples are the same, whatever kind of object they are."""

import ast
import pickle
from collections.abc import Iterable
from hashlib import blake2b

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from stratlib.tree import Tree
from stratlib.types import Indexable, Matrix


def fingerprints(X: Indexable) -> list[bytes]:
    """A digest of each example's content."""
    rows: Iterable = X
    if isinstance(X, pd.DataFrame):
        rows = X.itertuples(index=False, name=None)
    elif sparse.issparse(X):
        matrix = sparse.csr_array(X).sorted_indices()
        cuts = matrix.indptr[1:-1]
        rows = np.split(np.column_stack([matrix.indices, matrix.data]), cuts)[: X.shape[0]]
    return [_digest(row) for row in rows]


def _digest(value: object) -> bytes:
    if isinstance(value, str):
        content = b"text" + value.encode(errors="surrogatepass")
    elif isinstance(value, Tree):
        content = b"tree" + repr((value.labels, value.arities)).encode(errors="surrogatepass")
    elif isinstance(value, np.ndarray) and value.dtype != object:
        content = value.dtype.str.encode() + value.tobytes()
    elif isinstance(value, tuple | list | np.ndarray):
        # An NLTK tree is a list with a label.
        label = value.label() if hasattr(value, "label") else ""
        content = b"".join(map(_digest, [label, *value]))
    elif isinstance(value, dict):
        content = b"dict" + b"".join(sorted(map(_digest, value.items())))
    elif isinstance(value, ast.AST):
        content = b"code" + _digest(ast.dump(value))
    elif hasattr(value, "text"):  # a parser's document, whose pickle would hold its model
        content = b"document" + _digest(value.text)
    else:
        content = pickle.dumps(value)
    return blake2b(content, digest_size=16).digest()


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
