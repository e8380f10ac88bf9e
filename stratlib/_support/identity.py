"""Which examples are identical: the key of every cached value and every stored answer."""

import ast
import pickle
from collections.abc import Iterable
from functools import cache
from hashlib import blake2b
from io import BytesIO
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from stratlib._support.types import Indexable


def fingerprints(X: Indexable) -> list[bytes]:
    """A digest of each example's whole content. It must not change: users' stores hold it."""
    rows: Iterable = X
    if isinstance(X, pd.DataFrame):
        rows = X.itertuples(index=False, name=None)
    elif sparse.issparse(X):
        matrix = sparse.csr_array(X).sorted_indices()
        cells = np.column_stack([matrix.indices, matrix.data]).ravel()
        rows = np.split(cells, 2 * matrix.indptr[1:-1])[: X.shape[0]]
    return [_digest(row) for row in rows]


def text_fingerprint(document: Any) -> bytes:
    """The key under which version 0.2.0 stored the answer for any object with a `text`."""
    return blake2b(b"document" + _digest(document.text), digest_size=16).digest()


@cache
def type_names(kind: type) -> set[str]:
    """A class and its ancestors, named as in `spacy.Doc`, so that no library need be imported."""
    return {f"{own.__module__.partition('.')[0]}.{own.__name__}" for own in kind.__mro__}


def _digest(value: Any) -> bytes:
    is_plain = not getattr(value, "__dict__", None)  # a subclass may hold more than its items
    if is_plain and isinstance(value, str):
        content = b"text" + value.encode(errors="surrogatepass")
    elif is_plain and isinstance(value, np.ndarray) and not value.dtype.hasobject:
        shape = "" if value.ndim == 1 else str(value.shape)
        content = (shape + value.dtype.str).encode() + value.tobytes()
    elif "stratlib.Tree" in (names := type_names(value.__class__)):
        content = b"tree" + repr((value.labels, value.arities)).encode(errors="surrogatepass")
    elif "nltk.Tree" in names or (is_plain and isinstance(value, tuple | list | np.ndarray)):
        content = b"".join(map(_digest, [value.label() if "nltk.Tree" in names else "", *value]))
    elif is_plain and isinstance(value, dict):
        content = b"dict" + b"".join(sorted(map(_digest, value.items())))
    elif isinstance(value, ast.AST):
        content = b"code" + _digest(ast.dump(value, show_empty=True))
    else:
        _Pickler(file := BytesIO(), protocol=4).dump(value)
        content = file.getvalue()
    return blake2b(content, digest_size=16).digest()


class _Pickler(pickle.Pickler):
    """It also takes a class defined in a function, and leaves a parser's model out of its work."""

    def reducer_override(self, value: Any) -> Any:
        names = type_names(value.__class__)
        if isinstance(value, type) and "<locals>" in value.__qualname__:
            return str, (value.__qualname__,)
        if isinstance(value, PurePath):  # Python's own way differs between versions
            return type(value), value.parts
        if "spacy.Doc" in names:
            return bytes, (_digest([value.to_json(), value.user_data]),)
        if "spacy.Span" in names:
            return list, ([value.doc, value.start, value.end, value.label_],)
        return (list, ([value.doc, value.i],)) if "spacy.Token" in names else NotImplemented
