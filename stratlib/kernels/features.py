"""Applying, fitting and growing the transformers that kernels and learners read through."""

from typing import Any

import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline


def apply_features(features: Any, X: Any) -> Any:
    """`features` is None, the name of a column, or a fitted transformer."""
    if features is None:
        return X
    if isinstance(features, tuple):
        return apply_features(features[1], apply_features(features[0], X))
    if not isinstance(features, str):
        return features.transform(X)
    if not isinstance(X, pd.DataFrame):
        raise TypeError(f".on({features!r}) needs a DataFrame, got a {type(X).__name__}")
    if features not in X:
        raise ValueError(f"there is no column {features!r} among {list(X.columns)}")
    return X[features]


def fit_features(features: Any, X: Any, y: Any) -> tuple[Any, Any]:
    """A fitted copy of `features`, and X as it transforms it."""
    if features is None or isinstance(features, str):
        return features, apply_features(features, X)
    if isinstance(features, tuple):
        first, X = fit_features(features[0], X, y)
        second, X = fit_features(features[1], X, y)
        return (first, second), X
    fitted = clone(features)
    return fitted, fitted.fit_transform(X, y)


def grow_features(fitted: Any, X: Any) -> Any:
    """Transform X after adding its words to every vocabulary that can grow.

    Nothing else is updated: a scaler that moved would change what stored examples mean.
    """
    if isinstance(fitted, tuple | Pipeline):
        for step in fitted if isinstance(fitted, tuple) else [step for _, step in fitted.steps]:
            X = X if step == "passthrough" else grow_features(step, X)
        return X
    if hasattr(fitted, "vocabulary_") and hasattr(fitted, "partial_fit"):
        fitted.partial_fit(X)
    return apply_features(fitted, X)
