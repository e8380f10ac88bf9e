"""Applying, fitting and growing the transformers that kernels and learners read through."""

from typing import Any

import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from stratlib._support.types import Examples, Features, Labels


def apply_features(features: Features, X: Examples) -> Examples:
    """X through fitted features."""
    if features is None:
        return X
    if isinstance(features, tuple):
        return apply_features(features[1], apply_features(features[0], X))
    if not isinstance(features, str):
        return features.transform(X)
    if not isinstance(X, pd.DataFrame):
        raise TypeError(f".on({features!r}) needs a DataFrame, got a {type(X).__name__}")
    if features in X:
        return X[features]
    alike = [name for name in X.columns if str(name).casefold() == features.casefold()]
    if len(alike) != 1:
        raise ValueError(f"there is no column {features!r} among {list(X.columns)}")
    return X[alike[0]]


def fit_features(
    features: Features, X: Examples, y: Labels | None, refit: bool = True
) -> tuple[Features, Examples]:
    """A fitted copy of `features`, and X through it. Without `refit`, what is fitted stays so."""
    is_fixed = features is None or isinstance(features, str | FrozenEstimator)
    if is_fixed or (not refit and is_fitted(features)):
        return features, apply_features(features, X)
    if isinstance(features, tuple):
        first, X = fit_features(features[0], X, y, refit)
        second, X = fit_features(features[1], X, y, refit)
        return (first, second), X
    fitted = clone(features)
    return fitted, fitted.fit_transform(X, y)


def grow_features(fitted: Any, X: Examples) -> Examples:
    """Transform X after adding its words to the last step's vocabulary, if that can grow.

    Nothing else is updated: a scaler that moved would change what stored examples mean.
    """
    if isinstance(fitted, tuple):
        return grow_features(fitted[1], apply_features(fitted[0], X))
    if isinstance(fitted, Pipeline) and _grows(fitted[-1]):
        for step in _steps(fitted)[:-1]:
            X = X if step == "passthrough" else apply_features(step, X)
        return grow_features(fitted[-1], X)
    return fitted.partial_fit_transform(X) if _grows(fitted) else apply_features(fitted, X)


def for_stream(features: Any, is_last: bool = True) -> Features:
    """The features with each fitted transformer frozen, since a first batch is too little to fit.

    Only the last step may grow: a later one, or a neighbour in a union, would see columns move.
    """
    if isinstance(features, tuple):
        return for_stream(features[0], False), for_stream(features[1], is_last)
    if isinstance(features, Pipeline):
        last, steps = features.steps[-1][0], features.steps
        return Pipeline([(name, for_stream(own, is_last and name == last)) for name, own in steps])
    if is_stateless(features) or (is_last and _grows(features)):
        return features
    if is_fitted(features):
        return FrozenEstimator(features)
    raise ValueError(
        f"{type(features).__name__} would be fitted on the first batch alone, and here it cannot "
        "grow with the stream. Fit it beforehand on a sample of the texts, or use "
        "HashingVectorizer(), or one BagOfWords() as the last step and outside any union"
    )


def is_fitted(features: Features) -> bool:
    try:
        for transformer in _transformers(features):
            check_is_fitted(transformer)
    except NotFittedError:
        return False
    return True


def is_stateless(features: Features) -> bool:
    """Whether an example's features are the same whatever they are fitted on."""
    return all(
        isinstance(transformer, FrozenEstimator)
        or (isinstance(transformer, BaseEstimator) and not get_tags(transformer).requires_fit)
        for transformer in _transformers(features)
    )


def _grows(step: object) -> bool:
    if isinstance(step, Pipeline):
        return _grows(step[-1])
    return hasattr(type(step), "partial_fit_transform")


def _steps(features: Pipeline | FeatureUnion) -> list:
    named = features.steps if isinstance(features, Pipeline) else features.transformer_list
    return [step for _, step in named]


def _transformers(features: object) -> list:
    if isinstance(features, Pipeline | FeatureUnion):
        features = tuple(_steps(features))
    if isinstance(features, tuple):
        return [transformer for step in features for transformer in _transformers(step)]
    return [features] if hasattr(features, "fit") else []
