"""Examples and labels in the forms that users bring: lists, arrays, Series and DataFrames."""

import re
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_scalar, column_or_1d, validate_data

from stratlib._support.types import Examples, Indexable, Labels, Texts

_TAG = re.compile(r"</[eE][12]>")
_SECOND_TEXT = re.compile(r"text_?(b|2|pair)", re.IGNORECASE)
_FOR_MENTIONS = (
    "use mention_features() or MentionTrees, or MentionText('sentence') first to drop the marks"
)
_FOR_PAIRS = "use pair_features(), PairTrees or PairKernel, or choose one text with PairText"


def as_objects(X: Examples, what: str = "texts") -> np.ndarray:
    """One Python object per example, in a flat array. A missing one is an error."""
    if isinstance(X, str | bytes) or not hasattr(X, "__iter__"):
        raise TypeError(f"expected a list of {what}, got a single {type(X).__name__}")
    if isinstance(X, pd.DataFrame):
        if X.shape[1] > 1 and what == "texts" and "text" in X:
            X = X[["text"]]
        if X.shape[1] != 1:
            raise ValueError(f"expected one column of {what}, got {list(X.columns)}: choose one")
        X = X.iloc[:, 0]
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.shape[1] == 1:
        X = X[:, 0]
    objects = np.fromiter(X.tolist() if isinstance(X, np.ndarray | pd.Series) else X, object)
    missing = np.flatnonzero(pd.isna(objects))
    if len(missing):
        raise ValueError(f"row {missing[0]} of the {what} is missing (None or NaN)")
    return objects


def as_texts(X: Texts) -> list[str]:
    """The examples as strings. Of a DataFrame, the only column or the one named `text`."""
    check_plain_columns(X)
    texts = as_objects(X).tolist()
    check_plain_texts(texts)
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise TypeError(f"row {row} of the texts is a {type(text).__name__}, not a string")
    return texts


def check_plain_columns(X: object) -> None:
    """Refuse a DataFrame whose second text, or whose offsets, would be ignored."""
    if isinstance(X, pd.DataFrame) and X.shape[1] > 1:
        if "e1_start" in X:
            raise ValueError(
                f"this transformer would ignore the mentions' offsets: {_FOR_MENTIONS}"
            )
        for name in filter(_SECOND_TEXT.fullmatch, map(str, X.columns)):
            raise ValueError(f"the column {name!r} makes these examples pairs: {_FOR_PAIRS}")


def check_plain_texts(examples: Sequence) -> None:
    """Refuse tags that would be read as words, and pairs that would pass for two tokens each."""
    for row, text in enumerate(examples):
        if isinstance(text, str) and "</" in text and _TAG.search(text):
            raise ValueError(
                f"row {row} of the texts has marked mentions, whose tags this transformer would "
                f"read as words: {_FOR_MENTIONS}"
            )
    all_twos = all(isinstance(example, tuple | list) and len(example) == 2 for example in examples)
    if all_twos and any(" " in str(member) for pair in examples for member in pair):
        raise ValueError(f"these examples are pairs of texts: {_FOR_PAIRS}")


def as_examples(X: Examples) -> Indexable:
    """The examples in a form that `take` can index, and otherwise unchanged."""
    if isinstance(X, sparse.sparray | sparse.spmatrix):
        return X.tocsr()
    if isinstance(X, pd.DataFrame) or (isinstance(X, np.ndarray) and X.dtype.kind in "biufc"):
        return X
    if getattr(X, "ndim", 1) > 1 or (hasattr(X, "__array__") and not hasattr(X, "__iter__")):
        return np.asarray(X)
    objects = as_objects(X, "examples")
    first = objects[0] if len(objects) else ""
    if isinstance(first, list | tuple | np.ndarray) and len(first):
        first = first[0]
    if isinstance(first, Real) and len({np.shape(row) for row in objects}) == 1:
        return np.array(objects.tolist())
    return objects


def take(X: Indexable, rows: np.ndarray | slice) -> Indexable:
    """Examples by position."""
    return X.iloc[rows] if isinstance(X, pd.DataFrame) else X[rows]


def as_labels(y: Labels | None, count: int) -> np.ndarray:
    """The labels of `count` examples, in their own type."""
    if y is None:
        raise ValueError("this estimator requires y to be passed, but the target y is None")
    # NumPy would turn a NaN in a list of strings into "nan".
    missing = np.flatnonzero(pd.isna(np.asarray(y, dtype=None if hasattr(y, "dtype") else object)))
    if len(missing):
        raise ValueError(f"row {missing[0]} of the labels is missing (None or NaN)")
    labels = np.asarray(y)
    if labels.ndim == 2 and labels.shape[1] > 1:
        raise ValueError("y should be a 1d array: only KernelSVC takes several labels an example")
    labels = column_or_1d(labels, warn=True)
    if labels.dtype == object and len(labels) and isinstance(labels[0], Real | np.bool_):
        labels = np.array(labels.tolist())
    if len(labels) != count:
        raise ValueError(f"inconsistent numbers of samples: {count} examples, {len(labels)} labels")
    if labels.dtype.kind not in "Ubiu":
        check_classification_targets(labels)
    return labels


def as_weights(
    sample_weight: Labels | None, count: int, may_vanish: bool = False
) -> np.ndarray | None:
    """A weight for each of `count` examples, if any were given."""
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, float)
    if weights.shape != (count,):
        raise ValueError(f"sample_weight has the shape {weights.shape}, for {count} examples")
    for row in np.flatnonzero(~np.isfinite(weights) | (weights < 0)):
        raise ValueError(f"row {row} of sample_weight is {weights[row]}: it must be 0 or more")
    if count and not weights.any() and not may_vanish:
        raise ValueError("every sample weight is zero")
    return weights


def count_characters(X: Indexable) -> int:
    """The length of all the strings among the examples."""
    cells = X.to_numpy().ravel() if isinstance(X, pd.DataFrame) else X
    return sum(len(cell) for cell in cells if isinstance(cell, str))


def check_number(
    name: str,
    value: object,
    above: float = 0,
    at_most: float = np.inf,
    kind: type = Real,
    at_least: float | None = None,
) -> None:
    """Refuse a parameter outside (above, at_most], or with `at_least` [at_least, at_most]."""
    if not isinstance(value, kind) or not np.isfinite(np.asarray(value, float)):
        noun = "a number" if kind is Real else "a whole number"
        raise ValueError(f"{name} must be {noun}, got {value!r}")
    lowest, closed = (above, "right") if at_least is None else (at_least, "both")
    check_scalar(value, name, kind, min_val=lowest, max_val=at_most, include_boundaries=closed)


def check_choice(name: str, value: object, choices: tuple) -> None:
    """Refuse a parameter that is not among the choices, by name."""
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}")


def classes_of(y: np.ndarray) -> np.ndarray:
    """The sorted classes, of which there must be two or more."""
    classes = np.unique(y)
    if len(classes) < 2:
        found = f"one class, {classes.tolist()[0]!r}" if len(classes) else "no examples"
        raise ValueError(f"training needs at least two classes, got {found}")
    return classes


def stream_classes(estimator: BaseEstimator, y: np.ndarray, classes: Any) -> np.ndarray:
    """The classes of a stream, which its first batch or `classes` fixes."""
    known = getattr(estimator, "classes_", None)
    advice = "name every class with classes= in the first call to partial_fit"
    if known is None:
        known = np.unique(y if classes is None else as_labels(list(classes), len(classes)))
        if len(known) < 2:
            raise ValueError(f"only one class is known: {advice}")
    elif classes is not None and set(classes) != set(known):
        raise ValueError(f"classes={list(classes)} differs from the first call's {known.tolist()}")
    for row in np.flatnonzero(~np.isin(y, known)):
        raise ValueError(f"row {row} has the new label {y.tolist()[row]!r}: {advice}")
    return known


def check_width(estimator: BaseEstimator, X: Indexable, reset: bool) -> None:
    """Record or check the number of features, if the examples are vectors."""
    dtypes = X.dtypes if isinstance(X, pd.DataFrame) else [X.dtype]
    if all(dtype.kind in "biufc" for dtype in dtypes) and X.ndim == 2:
        if not X.shape[1]:
            check_array(X, accept_sparse=True)
        validate_data(estimator, X, reset=reset, skip_check_array=True)


def forget_fit(estimator: BaseEstimator) -> None:
    for name in [name for name in vars(estimator) if name.endswith("_")]:
        delattr(estimator, name)
