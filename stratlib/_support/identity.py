"""Telling which examples are the same, whatever kind of object they are."""

import ast
import pickle
from collections.abc import Iterable
from hashlib import blake2b

import numpy as np
import pandas as pd
from scipy import sparse

from stratlib._support.types import Indexable
from stratlib.tree import Tree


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
