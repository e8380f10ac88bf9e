"""What the library accepts, for signatures and editors."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Literal, Protocol

import numpy as np
import pandas as pd
from scipy import sparse

type Matrix = np.ndarray | sparse.sparray | sparse.spmatrix
"""One vector for each example, dense or sparse."""

type Texts = Iterable[str] | pd.DataFrame
"""A list, array or Series of strings, or a DataFrame with one column or a `text` column."""

type Examples = Iterable | Matrix | pd.DataFrame
"""Texts, trees, vectors or the rows of a DataFrame, in any container."""

type Indexable = Matrix | pd.DataFrame
"""Examples after `stratlib._support.inputs.as_examples`, which can be taken by position."""

type Labels = Iterable
"""One value for each example: a label, a target, a weight or a group."""

type ClassWeight = Literal["balanced"] | Mapping[Hashable, float] | None
type Seed = int | np.random.RandomState | None


class Transformer(Protocol):
    """A scikit-learn transformer."""

    def transform(self, X: Any, /) -> Any: ...


class Classifier(Protocol):
    """A scikit-learn classifier."""

    def fit(self, X: Any, y: Any, /) -> Any: ...

    def predict(self, X: Any, /) -> Any: ...


type Features = Transformer | str | tuple[Features, Features] | None
"""What a kernel or learner reads through: a transformer, a column's name, or two in turn."""
